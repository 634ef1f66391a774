import type { JSX } from 'preact';
import { formatBytes, formatCount, formatDuration, formatShare, shown } from '../format/figures';
import { maxOf } from '../format/collections';
import { elapsedOf } from '../jobs/job';
import type { SqlPlace } from '../jobs/places/place';
import type { JobReport, ReportedFinding, ReportedStage } from '../jobs/report';
import { editor } from './host';
import { Bar, Section } from './parts';

export function StageDetail({ report, stage }: { report: JobReport; stage: ReportedStage }): JSX.Element {
  const figures: [string, string | undefined][] = [
    [
      'Slot time',
      stage.slotMs === undefined
        ? undefined
        : `${formatDuration(stage.slotMs)}${stage.share === undefined ? '' : ` (${formatShare(stage.share)})`}`,
    ],
    ['Time', known(elapsedOf(stage), formatDuration)],
    [
      'Rows',
      stage.rowsRead === undefined ? undefined : `${formatCount(stage.rowsRead)} → ${shown(stage.rowsWritten, formatCount)}`,
    ],
    ['Shuffled', known(stage.shuffledBytes, formatBytes)],
    ['Spilled', known(stage.spilledBytes, formatBytes)],
    ['Units of work', known(stage.workers, formatCount)],
    ['Status', stage.status === 'COMPLETE' ? undefined : stage.status?.toLowerCase()],
    ['Engine', stage.isOnBiEngine ? 'BI Engine' : undefined],
  ];
  const phases = Object.entries(stage.phases).filter(([, { maxMs }]) => maxMs);
  const longestMs = maxOf(phases.map(([, { maxMs }]) => maxMs)) ?? 1;
  const findingToSplit = report.findings.find(({ split, child }) => split === stage.id && child === undefined);
  return (
    <Section title={stage.name} name="detail">
      <dl class="figures small">
        {figures.map(
          ([label, value]) =>
            value && (
              <div key={label}>
                <dt>{label}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      {phases.length > 0 && (
        <table class="phases">
          <thead>
            <tr>
              <th>Worker</th>
              <th colSpan={2}>Average</th>
              <th colSpan={2}>Slowest</th>
            </tr>
          </thead>
          <tbody>
            {phases.map(([name, { meanMs, maxMs }]) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                {[meanMs, maxMs].flatMap((time, side) => [
                  <td key={`time ${side}`} class="number">
                    {shown(time, formatDuration)}
                  </td>,
                  <td key={`bar ${side}`} class="wide">
                    <Bar share={(time ?? 0) / longestMs} />
                  </td>,
                ])}
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <dl class="steps" tabIndex={0} aria-label="Steps">
        {stage.steps.map(({ kind, lines }, index) => (
          <div key={index}>
            <dt>{kind.replaceAll('_', ' ')}</dt>
            <dd>{lines.join('\n')}</dd>
          </div>
        ))}
      </dl>
      <div class="actions">
        <RewriteButton report={report} advice={findingToSplit?.rewrite} />
        <SqlButton report={report} stageId={findingToSplit?.split} type="split" />
        <SqlButton report={report} stageId={stage.id} type="showSql" />
      </div>
    </Section>
  );
}

/** Shown only in the editor, and only if the stage was found in the job's SQL. `place` is the place of a finding. */
export function SqlButton({
  report,
  stageId,
  type,
  place,
}: {
  report: JobReport;
  stageId: number | undefined;
  type: 'showSql' | 'split';
  place?: SqlPlace;
}): JSX.Element | null {
  const { sql, stages, findings } = report;
  const isSkewed = findings.some(({ rule, culprit }) => rule === 'skew' && culprit === stageId);
  const { sql: certain = [], candidates = [], suspects = [] } = stages.find(({ id }) => id === stageId) ?? {};
  const heaviest = certain.filter(({ kind }) => kind === certain[0]?.kind);
  const isDoubtful = heaviest.length === 0 || (heaviest[0]?.kind !== 'join' && suspects.length > 0);
  const isOwn = place !== undefined && place.start !== certain[0]?.start;
  const shown = isOwn ? [place] : isDoubtful ? candidates.filter(({ kind }) => kind === candidates[0]?.kind) : heaviest;
  const places = type === 'split' ? suspects : shown;
  if (!editor || !sql || places.length === 0) return null;
  const areCertain = isOwn || !isDoubtful;
  return (
    <button
      class={type === 'split' ? '' : 'secondary'}
      onClick={() => editor?.postMessage({ type, sql, places, areCertain, isSkewed })}
    >
      {type === 'split' ? 'Split this join…' : 'Show in SQL'}
    </button>
  );
}

export function RewriteButton({
  report: { sql },
  advice,
}: {
  report: JobReport;
  advice: ReportedFinding['rewrite'];
}): JSX.Element | null {
  const { places = [], isSkewed = false } = advice ?? {};
  if (!editor || !sql || places.length === 0) return null;
  const send = (): void => editor?.postMessage({ type: 'rewrite', sql, places, areCertain: false, isSkewed });
  return <button onClick={send}>{places[0]?.kind === 'join' ? 'Rewrite this join…' : 'Rewrite…'}</button>;
}

function known(value: number | undefined, format: (value: number) => string): string | undefined {
  return value === undefined ? undefined : format(value);
}
