import { counted, formatCount, formatDuration, formatRows, formatShare } from '../../format/figures';
import { movesRows, type StageGraph } from '../graph';
import { joinsOnNoKey, joinToSplit } from '../growth';
import { hotKeysQuery } from '../hot-keys';
import { rankedBy, sumOf } from '../../format/collections';
import { elapsedOf, type Stage } from '../job';
import { hasStep, joinsOf, linesOf, variablesIn } from '../steps';
import { isCostly, type Check, type Plan } from './finding';
import { windowAdvice } from './sort-advice';
import { spillsMuch } from './spill';

const SKEW_FACTOR = 8;
const SLOW_WORKER_MS = 10_000;
const SCAN_ADVICE =
  'A few input blocks are much more expensive than the rest. Look for very large rows or arrays, or for an expensive function that processes them.';

/** Reports only the most expensive skewed stage. */
export const skew: Check = (plan) => {
  const { graph } = plan;
  const withWaiting = (stage: Stage): Stage[] => [stage, ...waitingFor(graph, stage)];
  const skewed = graph.stages.filter((stage) => !movesRows(stage) && isSkewed(graph, stage));
  const [stage, ...others] = rankedBy(
    skewed,
    (candidate) => sumOf(withWaiting(candidate).map(({ slotMs }) => slotMs)) ?? candidate.phases.compute.maxMs,
  );
  if (!stage) return [];

  const phase = skewedPhase(stage) ?? 'compute';
  const { meanMs = 1, maxMs = 0 } = stage.phases[phase];
  const factor = formatCount(Math.round(maxMs / meanMs));
  const isJoin = hasStep(stage, 'JOIN');
  const isWindow = hasStep(stage, 'ANALYTIC_FUNCTION');
  const isKeyed = isJoin || graph.inputsOf(stage).length > 0;
  const [waiting] = waitingFor(graph, stage);
  const share = graph.shareOf(withWaiting(stage));
  const sentences = [
    `The slowest worker of ${stage.name} used ${formatDuration(maxMs)} of ${phase} time, ${factor} times the average of ${formatDuration(meanMs)}.`,
    maxMs > (elapsedOf(graph.job) ?? Infinity) && 'BigQuery can report more worker time than the job took.',
    share !== undefined &&
      (waiting
        ? `The next stage mostly waited for that worker, and the two stages took ${formatShare(share)} of slot time.`
        : `The stage took ${formatShare(share)} of slot time.`),
    isJoin &&
      hasStep(stage, 'AGGREGATE') &&
      stage.rowsRead &&
      stage.rowsWritten !== undefined &&
      `Its join may multiply rows, but the plan counts rows only after the aggregation: ${formatRows(stage.rowsRead)} in, ${formatCount(stage.rowsWritten)} out.`,
    others.length > 0 && `There is also skew in ${counted(others.length, 'other stage')}.`,
  ];
  const keyedAdvice = `Most rows share a few key values (hot keys). Find those keys, then filter out any that the result does not need, such as ${dropsNullKeys(plan, stage) ? '' : 'NULL or '}a placeholder, or ${isJoin ? 'join the hot keys separately' : isWindow ? 'partition the window by more columns' : 'aggregate in two steps'}.`;
  const hasKeys =
    isKeyed &&
    (isJoin
      ? joinsOf(stage).some(({ keys }) => keys.length > 0) || !joinsOnNoKey(graph, stage)
      : !isWindow || /PARTITION BY/.test(linesOf(stage, 'ANALYTIC_FUNCTION').join()));
  const keylessAdvice = isJoin
    ? {
        nextStep:
          'The join has no key, and a few rows or blocks of rows match far more than the rest. Filter out those rows, or add a join key.',
      }
    : windowAdvice(plan, stage);
  return [
    {
      rule: 'skew',
      severity: 'warning',
      title: `One worker took ${factor} times as long as the average`,
      message: sentences.filter(Boolean).join(' '),
      ...(hasKeys ? { nextStep: keyedAdvice } : isKeyed ? keylessAdvice : { nextStep: SCAN_ADVICE }),
      stages: rankedBy(withWaiting(stage), ({ slotMs }) => slotMs),
      magnitude: maxMs,
      culprit: stage,
      share,
      // Chunks run one after another, so a split does not speed up a hot key. It only helps to avoid a spill.
      split: isJoin && spillsMuch({ stages: [stage] }) ? joinToSplit(graph, stage) : undefined,
      rewrite: isJoin ? stage : undefined,
      isSkewed: true,
      query: hasKeys ? hotKeysQuery(plan, stage) : undefined,
    },
  ];
};

/** Whether an earlier filter already removes the NULLs of a key that the stage's rows are shuffled by. */
function dropsNullKeys({ graph, variables }: Plan, stage: Stage): boolean {
  const shown = (lines: string[]): string => variables.withExpressions(lines.join('\n'));
  const keys = graph
    .producersOf(stage)
    .flatMap((producer) => linesOf(producer, 'WRITE').flatMap((line) => (line.startsWith('BY ') ? variablesIn(line) : [])));
  const filters = shown(graph.upstreamOf(stage).flatMap((each) => [...linesOf(each, 'READ'), ...linesOf(each, 'FILTER')]));
  return keys.some((key) => filters.includes(`not(is_null(${shown([key])}))`));
}

function isSkewed(graph: StageGraph, stage: Stage): boolean {
  const phase = skewedPhase(stage);
  if (!phase) return false;
  const holdsUpJob = (stage.phases[phase].maxMs ?? 0) >= (elapsedOf(graph.job) ?? Infinity) / 4;
  return holdsUpJob || isCostly(graph, stage, 0.2);
}

/** Ignores the read phase, because it includes waiting for the previous stage. */
function skewedPhase({ phases }: Stage): 'compute' | 'write' | undefined {
  return rankedBy<'compute' | 'write'>(['compute', 'write'], (phase) => phases[phase].maxMs).find((phase) => {
    const { meanMs = 0, maxMs = 0 } = phases[phase];
    return meanMs > 0 && maxMs >= SLOW_WORKER_MS && maxMs >= meanMs * SKEW_FACTOR;
  });
}

/** Returns the stages that ran at the same time as this one, and used far more slot time than their own work explains. */
function waitingFor(graph: StageGraph, stage: Stage): Stage[] {
  return graph.consumersOf(stage).filter((consumer) => {
    const { read, compute, write } = consumer.phases;
    const workedMs = (sumOf([read.meanMs, compute.meanMs, write.meanMs]) ?? Infinity) * (consumer.workers ?? Infinity);
    const overlapMs = (stage.endMs ?? 0) - (consumer.startMs ?? Infinity);
    return (
      (consumer.slotMs ?? 0) > Math.max(workedMs * 10, stage.slotMs ?? 0) && overlapMs > (elapsedOf(consumer) ?? Infinity) / 2
    );
  });
}
