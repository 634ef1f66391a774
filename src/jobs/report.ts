import { NO_TABLES } from '../catalog/metadata';
import { printableLine } from '../format/plain-text';
import type { Prices } from '../format/prices';
import { SEVERITIES } from '../format/severity';
import { accelerationOf, type Acceleration } from './acceleration';
import { mayHideReservation, reservationOf } from './cost';
import { planFindings, ranked } from './findings';
import type { Plan, PlanFinding, SqlChecker } from './findings/finding';
import { movesRows, StageGraph } from './graph';
import { groupedBy, rankedBy, sumOf } from '../format/collections';
import type { Job, Stage } from './job';
import { noticeOf } from './notice';
import { placesOf } from './places';
import { NO_PLACES, type StagePlaces } from './places/place';
import { rewriteAdviceFor, type RewriteAdvice } from './rewrite-advice';
import { slotUseOf, type Interval } from './timeline';
import { figuresOf, totalsOf, type Figure, type Totals } from './totals';
import { Variables } from './variables';

/** Everything that is shown for a job, as plain data. */
export interface JobReport extends Pick<
  Job,
  'id' | 'type' | 'state' | 'isDryRun' | 'isCacheHit' | 'sql' | 'statementType' | 'startMs' | 'tables' | 'reservation'
> {
  notice?: string;
  /** True for a script without its child jobs. Its reservation may be named only in those jobs. */
  mayHideReservation?: boolean;
  /** True if the SQL is legacy SQL, truncated or missing, so the stages cannot be linked to it. */
  hasUnreadSql?: boolean;
  hasLostCounters: boolean;
  isAccelerated: boolean;
  totals: Totals;
  figures: Figure[];
  findings: ReportedFinding[];
  stages: ReportedStage[];
  slotUse: Interval[];
  acceleration: Acceleration;
  /** A script's children. */
  children: JobReport[];
  statements: ScriptStatement[];
}

export interface ReportedFinding extends Omit<PlanFinding, 'stages' | 'culprit' | 'split' | 'rewrite' | 'isSkewed' | 'fix'> {
  /** The stages' ids. */
  stages: number[];
  culprit?: number;
  split?: number;
  rewrite?: RewriteAdvice;
  slotMs?: number;
  /** In a script, the index of the child whose stages these are. */
  child?: number;
  /** The index among that child's own findings. */
  indexInChild?: number;
}

/** A panel that version 0.2.0 saved has no places until `withPlaces` adds them. */
export interface ReportedStage extends Stage, Partial<StagePlaces> {
  /** The share of the slot time of all stages. */
  share?: number;
  movesRows: boolean;
}

/** One statement of a script. A loop runs it several times. */
export interface ScriptStatement {
  line?: number;
  text: string;
  /** Indexes into the script's children. */
  runs: number[];
}

/** With `checkSql`, its findings include the rules'. A job whose SQL cannot be analyzed is still reported, from its plan alone. */
export function reportOf(
  job: Job,
  prices: Prices,
  checkSql: SqlChecker = () => [],
  onProblem?: (message: string) => void,
): JobReport {
  const children = job.children.map((child) => reportOf(child, prices, checkSql, onProblem));
  try {
    return ownReportOf(job, children, prices, checkSql);
  } catch (error) {
    if (!onProblem) throw error;
    const report = ownReportOf({ ...job, sql: undefined, isSqlCut: true }, children, prices, checkSql);
    onProblem(
      printableLine(
        `Could not analyze the SQL of job ${job.id ?? 'without an id'} (${String(error)}). Its report uses only its plan and figures.`,
      ),
    );
    return { ...report, sql: job.sql };
  }
}

function ownReportOf(job: Job, children: JobReport[], prices: Prices, checkSql: SqlChecker): JobReport {
  const graph = new StageGraph(job, checkSql.read);
  const places = placesOf(graph, checkSql.catalog ?? NO_TABLES);
  const plan: Plan = { graph, variables: new Variables(graph), placesOf: (stage) => places.get(stage)?.sql ?? [] };
  const totals = totalsOf(graph, prices);
  const statements = statementsOf(job);
  const own = planFindings(plan, checkSql).map((finding) => reportedFinding(plan, places, finding));
  const inherited = statements.flatMap((statement) => worstOfEachRule(statement, children));
  const { id, type, state, isDryRun, isCacheHit, sql, statementType, startMs, tables } = job;
  return {
    id,
    type,
    state,
    isDryRun,
    isCacheHit,
    sql,
    statementType,
    startMs,
    tables,
    reservation: reservationOf(job),
    mayHideReservation: mayHideReservation(job),
    notice: noticeOf(graph),
    hasUnreadSql:
      graph.stages.length > 0 && (job.isSqlCut ?? graph.script.units.every(({ statement }) => statement.kind === 'unread')),
    hasLostCounters: graph.hasLostCounters,
    isAccelerated: graph.stages.some(({ isOnBiEngine }) => isOnBiEngine) || /^(FULL|PARTIAL)/.test(job.biEngine?.mode ?? ''),
    totals,
    figures: figuresOf(job, totals, prices),
    // A script fails or is cancelled together with a child job, and the child's finding explains it better.
    findings: ranked(
      [...own.filter((finding) => !endsJob(finding) || !inherited.some(endsJob)), ...inherited],
      ({ slotMs }) => slotMs,
    ),
    stages: graph.stages.map((stage) => ({ ...reportedStage(plan, stage), ...(places.get(stage) ?? NO_PLACES) })),
    slotUse: slotUseOf(job.timeline),
    acceleration: accelerationOf(graph),
    children,
    statements,
  };
}

function endsJob({ rule, severity }: ReportedFinding): boolean {
  return severity === 'error' || rule === 'cancelled';
}

function reportedFinding(
  plan: Plan,
  places: Map<Stage, StagePlaces>,
  { stages, culprit, split, rewrite = split, isSkewed, fix, ...finding }: PlanFinding,
): ReportedFinding {
  const joins = rewrite && ('id' in rewrite ? (places.get(rewrite)?.suspects ?? []) : rewrite);
  const advice = joins && rewriteAdviceFor(plan.graph, joins, isSkewed);
  const named = culprit ?? stages[0];
  return {
    ...finding,
    nextStep: advice?.best ? `Try the rewrite “${advice.best.title}” first. ${finding.nextStep}` : finding.nextStep,
    stages: stages.map(({ id }) => id),
    culprit: named?.id,
    place: finding.place ?? (joins?.length === 1 ? joins[0] : named && plan.placesOf(named)[0]),
    share: finding.share ?? plan.graph.shareOf(culprit ? [culprit] : stages.slice(0, 1)),
    split: split?.id,
    rewrite:
      advice ?? (fix && finding.place && { places: [finding.place], isSkewed: false, line: finding.place.line, best: fix }),
    slotMs: sumOf(stages.map(({ slotMs }) => slotMs)),
  };
}

function reportedStage({ graph, variables }: Plan, stage: Stage): ReportedStage {
  return {
    ...stage,
    inputs: graph.inputsOf(stage).map(({ id }) => id),
    // A job that has ended leaves the stages that it was in marked as running.
    status: stage.status === 'RUNNING' && graph.job.error ? 'UNFINISHED' : stage.status,
    steps: variables.readable(stage.steps),
    share: graph.shareOf([stage]),
    movesRows: movesRows(stage),
  };
}

/** Groups child jobs by their position in the script. An INFORMATION_SCHEMA row has no position, so its SQL is used. */
function statementsOf({ children }: Job): ScriptStatement[] {
  const statements = new Map<string, ScriptStatement>();
  children.forEach(({ frame, sql, id }, index) => {
    const text = frame?.text ?? sql ?? id ?? 'A statement';
    const place = frame?.line === undefined ? text : [frame.procedure, frame.line, frame.column].join();
    const statement = statements.get(place) ?? { line: frame?.line, text, runs: [] };
    statement.runs.push(index);
    statements.set(place, statement);
  });
  return [...statements.values()];
}

/** The worst run has the highest severity, and then the largest figure. */
function worstOfEachRule({ line, runs }: ScriptStatement, children: JobReport[]): ReportedFinding[] {
  const all = rankedBy(
    runs.flatMap(
      (child) => children[child]?.findings.map((finding, indexInChild) => ({ ...finding, child, indexInChild })) ?? [],
    ),
    ({ magnitude, slotMs }) => magnitude ?? slotMs,
  ).sort((first, second) => SEVERITIES.indexOf(first.severity) - SEVERITIES.indexOf(second.severity));
  // A rule may find several things in one statement.
  const keyOf = ({ rule, isFromRule, place }: ReportedFinding): string => `${rule} ${isFromRule ? place?.line : ''}`;
  return [...groupedBy(all, keyOf).values()].flatMap((alike) => {
    const [worst] = alike;
    if (!worst) return [];
    const where = line === undefined ? 'In one statement' : `On line ${line}`;
    const when =
      runs.length > 1
        ? `, in ${new Set(alike.map(({ child }) => child)).size} of ${runs.length} runs (the worst run is shown)`
        : '';
    return { ...worst, message: `${where}${when}: ${worst.message}`, slotMs: sumOf(alike.map(({ slotMs }) => slotMs)) };
  });
}
