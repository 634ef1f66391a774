import type { JSX } from 'preact';
import { formatShare } from '../format/figures';
import type { JobReport, ReportedFinding } from '../jobs/report';
import { editor } from './host';
import { classes, Prose, Section, Sign, useLimit } from './parts';
import { RewriteButton, SqlButton } from './stage-detail';

interface Props {
  report: JobReport;
  open: number;
  onOpen: (index: number) => void;
  onOpenChild: (index: number, finding?: number) => void;
}

export function Findings({ report, open, onOpen, onOpenChild }: Props): JSX.Element {
  const [limit, more] = useLimit(report.findings.length);
  return (
    <Section title="Findings" name="findings">
      <ol>
        {report.findings.slice(0, limit).map((finding, index) => {
          const { severity, title, share, culprit, child, place, isFromRule } = finding;
          const stage = (report.children[child ?? -1] ?? report).stages.find(({ id }) => id === culprit);
          const line = isFromRule && place && child === undefined && `Line ${place.line}`;
          const cost = share && `${formatShare(share)} of ${child === undefined ? '' : "that statement's "}slot time`;
          return (
            <li key={index} class={classes('finding', severity, index === open && 'open')} data-rule={finding.rule}>
              <button
                class="heading"
                aria-expanded={index === open}
                onClick={() => {
                  onOpen(index);
                }}
              >
                <Sign severity={severity} />
                <strong>
                  <Prose text={title} />
                </strong>
                <small>{[line, stage?.name, cost].filter(Boolean).join(' · ')}</small>
              </button>
              {index === open && <Evidence report={report} finding={finding} onOpenChild={onOpenChild} />}
            </li>
          );
        })}
      </ol>
      {more}
    </Section>
  );
}

function Evidence({
  report,
  finding,
  onOpenChild,
}: Pick<Props, 'report' | 'onOpenChild'> & { finding: ReportedFinding }): JSX.Element {
  const { message, nextStep, query, child, split, culprit, rewrite } = finding;
  return (
    <div class="evidence">
      <p>
        <Prose text={message} />
      </p>
      <p>
        <strong>Next: </strong>
        <Prose text={nextStep} />
      </p>
      <div class="actions">
        {child !== undefined && (
          <button
            onClick={() => {
              onOpenChild(child, finding.indexInChild);
            }}
          >
            Open its plan
          </button>
        )}
        {child === undefined && <RewriteButton report={report} advice={rewrite} />}
        {child === undefined && <SqlButton report={report} stageId={split} type="split" />}
        {query && editor && (
          <button onClick={() => editor?.postMessage({ type: 'openQuery', sql: query })}>Find the hot keys</button>
        )}
        {child === undefined && <SqlButton report={report} stageId={culprit} place={finding.place} type="showSql" />}
      </div>
      {query && !editor && (
        <details>
          <summary>Find the hot keys</summary>
          <pre>{query}</pre>
        </details>
      )}
    </div>
  );
}
