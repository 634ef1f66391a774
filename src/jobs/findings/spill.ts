import { counted, formatBytes } from '../../format/figures';
import type { StageGraph } from '../graph';
import { growthOf, joinToSplit } from '../growth';
import { rankedBy, sumOf } from '../../format/collections';
import { hasStep } from '../steps';
import type { Check } from './finding';

/** Even a tiny stage can spill a little, so the thresholds are absolute. */
const WORTH_A_NOTE = 100 * 1024 ** 2;
const WORTH_A_WARNING = 1024 ** 3;

export function spilledBytesOf({ stages }: Pick<StageGraph, 'stages'>): number | undefined {
  return sumOf(stages.map(({ spilledBytes }) => spilledBytes));
}

export function spillsMuch(graph: Pick<StageGraph, 'stages'>): boolean {
  return (spilledBytesOf(graph) ?? 0) >= WORTH_A_WARNING;
}

/** Makes one finding for all stages that spill, and names the worst stage. */
export const spill: Check = ({ graph }) => {
  const total = spilledBytesOf(graph) ?? 0;
  const spilling = rankedBy(
    graph.stages.filter(({ spilledBytes }) => spilledBytes),
    ({ spilledBytes }) => spilledBytes,
  );
  const [worst] = spilling;
  if (!worst || total < WORTH_A_NOTE) return [];

  const bytes = worst.spilledBytes ?? 0;
  const split = spillsMuch(graph) ? joinToSplit(graph, worst) : undefined;
  const others =
    spilling.length > 1 ? `, and ${counted(spilling.length - 1, 'other stage')} spilled ${formatBytes(total - bytes)}` : '';
  const advice =
    growthOf(graph, worst)?.cause === 'array'
      ? 'Filter the rows and the array before unnesting it.'
      : `Reduce the rows and columns that this stage writes: ${hasStep(worst, 'AGGREGATE') ? 'filter earlier, or group by fewer columns' : 'filter and aggregate earlier'}.`;
  return [
    {
      rule: 'spill',
      severity: spillsMuch(graph) ? 'warning' : 'info',
      title: `${formatBytes(total)} spilled to disk`,
      message: `${worst.name} spilled ${formatBytes(bytes)} of shuffle data to disk${others}. Disk is much slower than memory.`,
      nextStep: split
        ? `Split the join ${split === worst ? `in ${split.name}` : 'that reads these rows'} into chunks that fit in memory, or filter its inputs first.`
        : advice,
      magnitude: total,
      stages: spilling.filter(({ spilledBytes = 0 }) => spilledBytes >= bytes / 10),
      split,
    },
  ];
};
