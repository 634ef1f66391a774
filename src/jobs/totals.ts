import { formatBytes, formatDollars, formatDuration, shown } from '../format/figures';
import { dollarsForBytes, type Prices } from '../format/prices';
import { spilledBytesOf } from './findings/spill';
import { StageGraph } from './graph';
import { maxOf, sumOf } from '../format/collections';
import { elapsedOf, type Job } from './job';

/** A job in figures. For a script, those of the plans come from its children. */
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
  cost?: { dollars: number; basis: 'bytes' | 'slot-hours' };
}

export interface Figure {
  label: string;
  value: string;
  note?: string;
}

const HOUR_MS = 3_600_000;
const QUALIFIERS: Record<string, string | undefined> = { UPPER_BOUND: 'at most ', LOWER_BOUND: 'at least ' };

export function totalsOf(graph: StageGraph, prices: Prices): Totals {
  const { job } = graph;
  const graphs = [graph, ...job.children.map((child) => new StageGraph(child))].filter(({ stages }) => stages.length > 0);
  const stages = graphs.flatMap((part) => part.stages);
  return {
    elapsedMs: job.isDryRun
      ? undefined
      : (elapsedOf(job) ?? (job.state === 'running' ? job.timeline.at(-1)?.elapsedMs : undefined)),
    queuedMs: elapsedOf({ startMs: job.createdMs, endMs: job.startMs }),
    // A script's own totals already include its children's.
    slotMs: job.slotMs,
    bytesProcessed: job.accuracy === 'UNKNOWN' ? undefined : job.bytesProcessed,
    bytesBilled: job.bytesBilled,
    shuffledBytes: sumOf(stages.map(({ shuffledBytes }) => shuffledBytes)),
    spilledBytes: spilledBytesOf({ stages }),
    stageCount: stages.length,
    depth: maxOf(graphs.map((part) => part.deepestPath().length)),
    cost: costOf(job, prices),
  };
}

function costOf(job: Job, prices: Prices): Totals['cost'] {
  if (reservationOf(job))
    return job.slotMs === undefined ? undefined : { dollars: (job.slotMs / HOUR_MS) * prices.perSlotHour, basis: 'slot-hours' };
  const bytes = job.isDryRun && job.accuracy !== 'UNKNOWN' ? job.bytesProcessed : job.bytesBilled;
  return bytes === undefined ? undefined : { dollars: dollarsForBytes(bytes, prices.perTiB), basis: 'bytes' };
}

/** A script's own record may not name the reservation that its statements ran on. */
export function reservationOf(job: Job): string | undefined {
  return [job, ...job.children].find(({ reservation }) => reservation)?.reservation;
}

export function figuresOf(job: Job, totals: Totals, prices: Prices): Figure[] {
  const qualifier = QUALIFIERS[job.accuracy ?? ''] ?? '';
  const basis = totals.cost?.basis === 'slot-hours' ? `at $${prices.perSlotHour} a slot-hour` : `at $${prices.perTiB} a TiB`;
  const bytes = { label: job.isDryRun ? 'Would read' : 'Read', value: shown(totals.bytesProcessed, formatBytes, qualifier) };
  const cost = {
    label: job.isDryRun ? 'Would cost' : 'Cost',
    value: shown(totals.cost?.dollars, formatDollars, qualifier),
    note: totals.cost && basis,
  };
  if (job.isDryRun) return [bytes, cost];

  const queued = (totals.queuedMs ?? 0) >= 1000 ? `after ${formatDuration(totals.queuedMs ?? 0)} queued` : undefined;
  const time = {
    label: job.state === 'running' ? 'Time so far' : 'Time',
    value: shown(totals.elapsedMs, formatDuration),
    note: queued,
  };
  if (job.type !== 'QUERY') return [time];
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
