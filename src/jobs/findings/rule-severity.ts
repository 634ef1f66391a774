import { maxOf, sumOf } from '../../format/collections';
import { GIB } from '../../format/figures';
import type { Severity } from '../../format/severity';
import { movesRows, type StageGraph } from '../graph';
import type { Stage } from '../job';
import type { OperationKind } from '../places/place';
import { hasStep, tablesOf } from '../steps';
import { causeOf } from './failure';
import { areCostly, type RuleFinding } from './finding';
import { unfinishedStages } from './stopped';
import { operationOf } from './rule-stages';

const MANY_BYTES = 10 * GIB;
const STEP_OF: Partial<Record<OperationKind, string>> = { join: 'JOIN', sort: 'SORT', window: 'ANALYTIC_FUNCTION' };

/**
 * Returns the severity of a rule's finding in this run, or undefined to leave the finding out. `blamed` has the stages that the
 * plan's own warnings name. Hints rank after all findings that have a cost.
 */
export function severityInRun(graph: StageGraph, found: RuleFinding, stages: Stage[], blamed: Set<Stage>): Severity | undefined {
  const { job } = graph;
  const { severity, fullSeverity } = found;
  // This rule gives a hint if the SQL does not show that rows multiply, so the plan must show it.
  const mayNotMultiply = found.rule === 'multiplying-join' && severity === 'hint' && fullSeverity !== 'hint' && !found.lacksSize;
  const isGuess = mayNotMultiply || found.isGuess;
  const isShownByLint = !isGuess && severity !== 'hint';
  if (graph.stages.length === 0) {
    const mayBeCause = !isGuess && fullSeverity !== 'hint' && causeOf(job)?.nature === 'size';
    if (found.lacksSize && !isGuess && (job.bytesProcessed ?? 0) >= MANY_BYTES) return fullSeverity;
    return isShownByLint ? severity : mayBeCause ? 'info' : undefined;
  }
  if (neverRan(graph, found.rule)) return undefined;
  const problemStages = [...blamed, ...unfinishedStages(graph)];
  const hasOtherProblem = stages.some((stage) => problemStages.includes(stage));
  // The slot time of these stages is unknown.
  if (graph.shareOf(stages) === undefined && !(hasOtherProblem && isShownByLint)) return isShownByLint ? 'info' : undefined;

  const matters = (share: number): boolean =>
    hasOtherProblem || areCostly(graph, stages, share) || billsMuch(graph, found, stages, share);
  const isHeavy = matters(0.2);
  if (isGuess && (!isHeavy || !confirms(graph, found.rule, stages))) return undefined;
  if (isHeavy) return fullSeverity === 'hint' ? 'info' : 'warning';
  if (!isShownByLint) return found.lacksSize && !isGuess && matters(0.05) ? fullSeverity : undefined;
  if (matters(0.05)) return severity;
  // A cheap job may be a test run on a small amount of data.
  if ((graph.shareOf(stages) ?? 1) >= 0.05) return 'info';
  return severity === 'warning' ? 'hint' : undefined;
}

/** Whether BigQuery's planner removed the operation, such as a sort whose order is never used. */
function neverRan({ job, stages }: StageGraph, rule: string): boolean {
  const work = operationOf(rule);
  const step = work && STEP_OF[work];
  const isWhole = job.state === 'done' && stages.every((stage) => stage.steps.length > 0 || movesRows(stage));
  return step !== undefined && isWhole && !stages.some((stage) => hasStep(stage, step));
}

/** A scan is billed by its bytes, even if it is quick. A plan has only rows for each scan, so they stand in for the bytes. */
function billsMuch({ job, stages: all }: StageGraph, { rule }: RuleFinding, stages: Stage[], share: number): boolean {
  const rowsOf = (some: Stage[]): number => sumOf(some.map((stage) => (tablesOf(stage).length > 0 ? stage.rowsRead : 0))) ?? 0;
  return operationOf(rule) === 'scan' && (job.bytesProcessed ?? 0) >= MANY_BYTES && rowsOf(stages) >= rowsOf(all) * share;
}

/**
 * Whether the stages confirm a rule's guess. Most guesses only need evidence of size, and an expensive stage is that evidence.
 */
function confirms(graph: StageGraph, rule: string, stages: Stage[]): boolean {
  const work = operationOf(rule);
  if (work === 'sort' || work === 'window') return stages.some(({ workers }) => workers === 1);
  if (rule !== 'multiplying-join') return true;
  return stages.some((stage) => {
    const largestInput =
      tablesOf(stage).length > 0 ? stage.rowsRead : maxOf(graph.producersOf(stage).map(({ rowsWritten }) => rowsWritten));
    return hasStep(stage, 'JOIN') && (stage.rowsWritten ?? 0) > (largestInput ?? Infinity) * 1.1;
  });
}
