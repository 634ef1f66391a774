import { counted, formatCount, formatDuration, formatShare } from '../../format/figures';
import { movesRows, type StageGraph } from '../graph';
import { joinToSplit } from '../growth';
import { elapsedOf, rankedBy, sumOf, type Stage } from '../job';
import { groupKeysOf, hasStep, joinsOf } from '../steps';
import type { TableColumn } from '../variables';
import { isCostly, type Check, type Plan } from './finding';
import { spillsMuch } from './spill';

const SKEW_FACTOR = 8;
const SLOW_WORKER_MS = 10_000;

/** One finding, for the skewed stage that cost the most. */
export const skew: Check = (plan) => {
  const { graph } = plan;
  const withWaiting = (stage: Stage): Stage[] => [stage, ...waitingFor(graph, stage)];
  const skewed = graph.stages.filter((stage) => !movesRows(stage) && isSkewed(graph, stage));
  const [stage, ...others] = rankedBy(
    skewed,
    (candidate) => sumOf(withWaiting(candidate).map(({ slotMs }) => slotMs)) ?? candidate.phases.compute.maxMs,
  );
  if (!stage) return [];

  const { meanMs = 1, maxMs = 0 } = stage.phases.compute;
  const factor = formatCount(Math.round(maxMs / meanMs));
  const isJoin = hasStep(stage, 'JOIN');
  const isKeyed = isJoin || graph.inputsOf(stage).length > 0;
  const [waiting] = waitingFor(graph, stage);
  const share = graph.shareOf([waiting ?? stage]);
  const sentences = [
    `The slowest worker of ${stage.name} used ${formatDuration(maxMs)} of compute time, ${factor} times the mean of ${formatDuration(meanMs)}.`,
    share !== undefined &&
      (waiting
        ? `${waiting.name} took ${formatShare(share)} of slot time while its own workers did little, so it was most likely waiting for that one.`
        : `The stage took ${formatShare(share)} of slot time.`),
    isJoin &&
      hasStep(stage, 'AGGREGATE') &&
      stage.rowsRead &&
      `An aggregate in ${stage.name} hides any fan-out: ${formatCount(stage.rowsRead)} rows in, ${formatCount(stage.rowsWritten ?? 0)} out.`,
    others.length > 0 && `The same shows in ${counted(others.length, 'other stage')}.`,
  ];
  const keyedCure = `A few keys hold most of the rows. Find them, then filter out NULL and placeholder keys, or aggregate ${isJoin ? 'before joining' : 'in two steps'}.`;
  return [
    {
      rule: 'skew',
      severity: 'warning',
      title: `One worker took ${factor} times the mean`,
      message: sentences.filter(Boolean).join(' '),
      nextStep: isKeyed
        ? keyedCure
        : 'A few input blocks are much dearer than the rest. Look for very large rows or arrays, or a costly function of them.',
      stages: rankedBy(withWaiting(stage), ({ slotMs }) => slotMs),
      culprit: stage,
      // Chunks run one after another, so a split shortens no hot key. It helps only against a spill.
      split: isJoin && spillsMuch({ stages: [stage] }) ? joinToSplit(graph, stage) : undefined,
      query: isKeyed ? hotKeysQuery(plan, stage) : undefined,
    },
  ];
};

function isSkewed(graph: StageGraph, stage: Stage): boolean {
  const { meanMs = 0, maxMs = 0 } = stage.phases.compute;
  const holdsUpJob = maxMs >= (elapsedOf(graph.job) ?? Infinity) / 4;
  return meanMs > 0 && maxMs >= SLOW_WORKER_MS && maxMs >= meanMs * SKEW_FACTOR && (holdsUpJob || isCostly(graph, stage, 0.2));
}

/** Stages that ran alongside this one, and were charged far more slot time than their workers account for. */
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

function hotKeysQuery({ variables }: Plan, stage: Stage): string {
  const joins = joinsOf(stage).toSorted((first, second) => Number(first.isBroadcast) - Number(second.isBroadcast));
  const [join] = joins.filter(({ keys }) => keys.length > 0);
  const sides = join ? [0, 1].map((side) => join.keys.map((pair) => pair[side] ?? '')) : [groupKeysOf(stage)];
  const traced = sides
    .map((keys) => keys.flatMap((key) => variables.sourceOf(key, stage) ?? []))
    .filter((columns) => columns.length > 0);
  const named =
    sides[0]?.map((key) => ({ table: 'your_dataset.your_table', column: variables.nameOf(key).split('.').at(-1) ?? key })) ?? [];
  const untraced = named.length > 0 ? named : [{ table: 'your_dataset.your_table', column: 'your_key' }];
  const header =
    traced.length > 0
      ? "-- It reads the key's whole column: add the query's own filters first."
      : '-- The plan does not show which table the key comes from: fill that in.';
  return [header, ...new Set((traced.length > 0 ? traced : [untraced]).map(countByKey))].join('\n');
}

/** The names come from the job's file, so nothing that could end a quoted name is let through. */
function countByKey(columns: TableColumn[]): string {
  const quoted = (name: string): string => `\`${name.replace(/[`\\\r\n]/g, '')}\``;
  const table = columns[0]?.table ?? '';
  const keys = columns
    .filter((column) => column.table === table)
    .map(({ column }) => column.split('.').map(quoted).join('.'))
    .join(', ');
  return `SELECT ${keys}, COUNT(*) AS row_count\nFROM ${quoted(table)}\nGROUP BY ALL\nORDER BY row_count DESC\nLIMIT 20;`;
}
