import { rewriteCommandOf } from '../commands/plan';
import { counted, excerpt, formatBytes, formatDuration, formatShare } from '../format/figures';
import { rankedBy, sumOf } from '../format/collections';
import { printableSections } from '../format/plain-text';
import { unreadSqlNote } from '../format/unread-sql';
import type { SqlPlace } from '../jobs/places/place';
import type { JobReport, ReportedFinding, ScriptStatement } from '../jobs/report';

const STAGES_SHOWN = 5;
const LINES_SHOWN = 3;
const LINE_WIDTH = 120;

export function reportAsText(report: JobReport): string {
  const { id, state, statementType, figures, notice, findings, stages, statements, acceleration } = report;
  const hasPlan = report.totals.stageCount > 0;
  const costliest = rankedBy(
    stages.filter(({ share }) => share),
    ({ slotMs }) => slotMs,
  ).slice(0, STAGES_SHOWN);
  const sections = [
    [
      `Job ${[id ?? 'without an id', statementType, report.isDryRun ? 'dry run' : state].filter(Boolean).join(', ')}`,
      ...figures.map(({ label, value, note }) => `  ${label.padEnd(11)} ${value}${note ? `, ${note}` : ''}`),
    ],
    [notice ?? [], unreadSqlNote(report) ?? []].flat(),
    ...findings.map((finding) => findingLines(finding, report)),
    findings.length === 0 && hasPlan ? ['No findings.'] : [],
    titled(
      'Most slot time',
      costliest.map(({ name, share = 0, slotMs = 0 }) => `${formatShare(share).padStart(4)}  ${name}, ${formatDuration(slotMs)}`),
    ),
    titled(
      'Statements',
      statements.flatMap((statement) => statementLines(report, statement)),
    ),
    titled('BI Engine', acceleration.biEngine),
    titled('Materialized views', acceleration.materializedViews),
    titled('Broadcast joins', acceleration.biEngine.length > 0 ? acceleration.broadcasts : []),
  ];
  return printableSections(sections);
}

/** The line that a finding is about, or the lines that it may be about. */
function placeLines({ place, culprit, child, isFromRule }: ReportedFinding, report: JobReport): string[] {
  const { sql = '', stages } = (child === undefined ? undefined : report.children[child]) ?? report;
  const { sql: certain = [], candidates = [] } = stages.find(({ id }) => id === culprit) ?? {};
  const linesOf = (places: SqlPlace[]): number[] => [
    ...new Set(places.filter(({ kind }) => kind === places[0]?.kind).map(({ line }) => line)),
  ];
  const isStagesOwn = place === undefined || (!isFromRule && place.start === certain[0]?.start);
  const lines = linesOf(place ? (isStagesOwn ? certain : [place]) : candidates);
  const texts = sql.split(/\r\n?|\n/);
  const [word, whose] = [place ? 'Line' : 'Possibly line', child === undefined ? '' : ' of the statement'];
  const shown = lines.slice(0, LINES_SHOWN).map((line) => {
    const text = (texts[line - 1] ?? '').trim();
    return `  ${word} ${line}${whose}: ${text.length > LINE_WIDTH ? `${text.slice(0, LINE_WIDTH)}…` : text}`;
  });
  return lines.length > LINES_SHOWN ? [...shown, `  And ${counted(lines.length - LINES_SHOWN, 'more line')}.`] : shown;
}

function findingLines(finding: ReportedFinding, report: JobReport): string[] {
  const { severity, title, rule, message, nextStep, query } = finding;
  // No rewrite reads legacy SQL.
  const command = report.hasUnreadSql && report.sql ? undefined : rewriteCommandOf(finding);
  return [
    `${severity}: ${title} [${rule}]`,
    `  ${message}`,
    ...placeLines(finding, report),
    `  Next: ${nextStep}`,
    ...(query?.split('\n').map((line) => `    ${line}`) ?? []),
    ...(command ? [`  Save the job's SQL as FILE, then run: ${command}`] : []),
  ];
}

function statementLines({ children }: JobReport, { line, text, runs }: ScriptStatement): string[] {
  const totals = runs.flatMap((run) => children[run]?.totals ?? []);
  const describe = (elapsedMs: number | undefined, spilledBytes: number | undefined): string =>
    `${elapsedMs === undefined ? 'time unknown' : formatDuration(elapsedMs)}, ${spilledBytes === undefined ? 'spill unknown' : `${formatBytes(spilledBytes)} spilled`}`;
  const whole = describe(sumOf(totals.map(({ elapsedMs }) => elapsedMs)), sumOf(totals.map(({ spilledBytes }) => spilledBytes)));
  const head = `${line === undefined ? '' : `Line ${line}: `}${excerpt(text)}: ${runs.length > 1 ? `${counted(runs.length, 'run')}, ` : ''}${whole}`;
  return [
    head,
    ...(runs.length > 1
      ? totals.map(({ elapsedMs, spilledBytes }, index) => `  Run ${index + 1}: ${describe(elapsedMs, spilledBytes)}`)
      : []),
  ];
}

function titled(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`)] : [];
}
