import type { JSX } from 'preact';
import { counted } from '../format/figures';
import { maxOf } from '../format/collections';
import type { PanelView } from '../protocol/panel';
import { Bar, classes, LineLink, Prose, Sign } from './parts';
import { SourceBar } from './report-source';

export function EstimateView({ view }: { view: Extract<PanelView, { kind: 'estimate' }> }): JSX.Element {
  const { uri } = view;
  const { total, statements } = view.report;
  const most = Math.max(1, maxOf(statements.map(({ bytes }) => bytes)) ?? 0);
  return (
    <div class="sheet">
      <h1>
        <span>{total}</span>
        <span class="status">dry run</span>
        <span class="id">{counted(statements.length, 'statement')}</span>
      </h1>
      <SourceBar source={view} />
      <p class="notice">
        A dry run estimates the bytes read, but has no query plan. Spill, skew and depth show only in a job that ran.
      </p>
      <ol>
        {statements.map(({ line, sql, kind, label, bytes, note, tables, findings }, index) => (
          <li key={index} class="entry">
            <h2 class={classes(kind === 'error' && 'worse', kind === 'skipped' && 'unknown')}>
              <Prose text={label} />
            </h2>
            {bytes !== undefined && statements.length > 1 && <Bar share={bytes / most} />}
            <p class="excerpt">
              <LineLink uri={uri} line={line} /> <code>{sql}</code>
            </p>
            {note && (
              <p class="unknown">
                <Prose text={note} />
              </p>
            )}
            {tables.length > 0 && <p class="unknown">Reads {tables.join(', ')}</p>}
            {findings.map((finding, position) => (
              <p key={position} class={`remark ${finding.severity}`} data-rule={finding.rule}>
                <Sign severity={finding.severity} />
                <span>
                  <Prose text={finding.message} /> <LineLink uri={uri} line={finding.line} />
                </span>
              </p>
            ))}
          </li>
        ))}
      </ol>
    </div>
  );
}
