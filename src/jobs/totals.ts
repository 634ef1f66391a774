import { formatBytes, formatDollars, formatDuration, shown } from '../format/figures';
import { MODEL_PRICE_FACTOR, qualifierOf, type Prices } from '../format/prices';
import { accuracyOf, bytesOf, costOf, mayHideReservation, type Cost } from './cost';
import { spilledBytesOf } from './findings/spill';
import { StageGraph } from './graph';
import { maxOf, sumOf } from '../format/collections';
import { elapsedOf, type Job } from './job';

/** A job's totals. For a script, the figures that need a plan come from its child jobs. */
export interface Totals {
  elapsedMs?: number;
  /** From its creation to its start. */
  queuedMs?: number;
  slotMs?: number;
  bytesProcessed?: number;
  bytesBilled?: number;
  shuffledBytes?: number;
  spilledBytes?: number;
  stageCount: number;
  depth?: number;
  cost?: Cost;
}

export interface Figure {
  label: string;
  value: string;
  note?: string;
}

export function totalsOf(graph: StageGraph, prices: Prices): Totals {
  const { job } = graph;
  const graphs = [graph, ...job.children.flatMap((child) => (child.stages.length > 0 ? new StageGraph(child) : []))].filter(
    ({ stages }) => stages.length > 0,
  );
  const stages = graphs.flatMap((part) => part.stages);
  return {
    elapsedMs: job.isDryRun
      ? undefined
      : (elapsedOf(job) ?? (job.state === 'running' ? job.timeline.at(-1)?.elapsedMs : undefined)),
    queuedMs: elapsedOf({ startMs: job.createdMs, endMs: job.startMs }),
    // A script's own totals already include its children's.
    slotMs: job.slotMs,
    bytesProcessed: bytesOf(job, 'bytesProcessed'),
    bytesBilled: bytesOf(job, 'bytesBilled'),
    shuffledBytes: sumOf(stages.map(({ shuffledBytes }) => shuffledBytes)),
    spilledBytes: spilledBytesOf({ stages }),
    stageCount: stages.length,
    depth: maxOf(graphs.map((part) => part.deepestPath().length)),
    cost: costOf(job, prices),
  };
}

export function figuresOf(job: Job, totals: Totals, prices: Prices): Figure[] {
  const qualifier = qualifierOf(accuracyOf(job));
  const bytes = { label: job.isDryRun ? 'Would read' : 'Read', value: shown(totals.bytesProcessed, formatBytes, qualifier) };
  const cost = {
    label: job.isDryRun ? 'Would cost' : 'Cost',
    value: shown(totals.cost?.dollars, formatDollars, qualifierOf(totals.cost?.accuracy)),
    note: totals.cost && basisOf(job, totals.cost, prices),
  };
  if (job.isDryRun) return [bytes, cost];

  const queued = (totals.queuedMs ?? 0) >= 1000 ? `after ${formatDuration(totals.queuedMs ?? 0)} in the queue` : undefined;
  const time = {
    label: job.state === 'running' ? 'Time so far' : 'Time',
    value: shown(totals.elapsedMs, formatDuration),
    note: queued,
  };
  if (job.type !== 'QUERY') return totals.cost ? [time, cost] : [time];
  const plan = [
    { label: 'Shuffled', value: shown(totals.shuffledBytes, formatBytes) },
    { label: 'Spilled', value: shown(totals.spilledBytes, formatBytes) },
    { label: 'Stages', value: String(totals.stageCount), note: `${totals.depth ?? 0} deep` },
  ];
  return [
    time,
    { label: 'Slot time', value: shown(totals.slotMs, formatDuration) },
    bytes,
    cost,
    ...(totals.stageCount > 0 ? plan : []),
  ];
}

function basisOf(job: Job, { basis, dollars, modelBytes }: Cost, { perTiB, perSlotHour }: Prices): string {
  if (basis === 'slot-hours') return `at $${perSlotHour} per slot-hour`;
  if (job.type !== 'QUERY' && dollars === 0) return 'because this kind of job bills no bytes';
  const model = modelBytes ? `, or up to ${MODEL_PRICE_FACTOR} times that to train a model` : '';
  return `at $${perTiB} per TiB${model}${mayHideReservation(job) ? ', if it ran on demand' : ''}`;
}
