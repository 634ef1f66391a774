import type { JSX } from 'preact';
import { counted, formatBytes, formatDuration, shown } from '../format/figures';
import { maxOf, sumOf } from '../format/collections';
import type { JobReport } from '../jobs/report';
import { Bar, Section, useLimit } from './parts';

/** A script's statements in order. One in a loop lists each of its runs. */
export function Statements({
  report: { statements, children },
  onOpen,
}: {
  report: JobReport;
  onOpen: (child: number) => void;
}): JSX.Element {
  const longestMs = maxOf(children.map(({ totals }) => totals.elapsedMs)) ?? 1;
  // The limit is on runs, the earliest first.
  const [limit, more] = useLimit(children.length);
  const begun = statements.filter(({ runs: [first = 0] }) => first < limit);
  return (
    <Section title="Statements" name="statements">
      <ol>
        {begun.map(({ line, text, runs }) => (
          <li key={runs[0]}>
            <p>
              {line !== undefined && <small>Line {line} </small>}
              <code title={text}>{text}</code>
              {runs.length > 1 && (
                <small>
                  {' '}
                  {counted(runs.length, 'run')},{' '}
                  {shown(sumOf(runs.map((run) => children[run]?.totals.elapsedMs)), formatDuration)}
                </small>
              )}
            </p>
            {runs
              .filter((run) => run < limit)
              .map((run, index) => {
                const { elapsedMs, spilledBytes } = children[run]?.totals ?? {};
                return (
                  <button
                    key={run}
                    class="run"
                    onClick={() => {
                      onOpen(run);
                    }}
                  >
                    <span>{runs.length > 1 ? `Run ${index + 1}` : 'Once'}</span>
                    <Bar share={(elapsedMs ?? 0) / longestMs} kind={spilledBytes ? 'spilled' : ''} />
                    <span class="number">{shown(elapsedMs, formatDuration)}</span>
                    <span class="number">
                      {children[run]?.state === 'failed'
                        ? 'failed'
                        : spilledBytes === undefined
                          ? 'no plan'
                          : spilledBytes > 0
                            ? `${formatBytes(spilledBytes)} spilled`
                            : 'no spill'}
                    </span>
                  </button>
                );
              })}
          </li>
        ))}
      </ol>
      {more}
    </Section>
  );
}
