import { maxOf } from '../../format/collections';
import { mayBeSameTable } from '../../format/table-names';
import { bytesOfRead } from '../../rules/analysis/columns-read';
import { INGESTION_TIME, partitioningOf } from '../../semantics/filters/pruning';
import { isPseudoColumn } from '../../semantics/scope/model';
import type { CreateTable } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { ParsedGroup, Read } from './reads';
import type { Usage } from './usage';

/** A scan of a whole table bills what the last one did, or a little more. Pruned reads follow the days that they pick. */
const STEADY_SCATTER = 0.08;

/** How a table is stored today. */
export interface PresentLayout {
  /** From metadata, or from the statement that builds it. Otherwise the rest is only what shows in its readers. */
  isKnown: boolean;
  partitionedBy?: string;
  clusteredBy: string[];
  /** Whether `SELECT *` cannot copy it with its partitions. */
  resistsCopy: boolean;
  /** Absent without metadata. */
  bytes?: number;
  /** The most that one run read of it. */
  largestRead: number;
}

export function presentLayoutOf(table: string, reads: Read[], parsed: ParsedGroup[], usage: Usage): PresentLayout {
  const metadata = reads.find((read) => read.metadata)?.metadata;
  const creator = creatorOf(table, parsed);
  const [seen] = reads.flatMap(({ semantics, inputs }) => inputs.flatMap((input) => partitioningOf(semantics, input) ?? []));
  const created = creator?.partitionBy && findAll(creator.partitionBy, 'path')[0]?.parts[0].value;
  const partitionedBy = seen?.column ?? created;
  return {
    isKnown: (metadata?.type === 'TABLE' && !metadata.origin) || creator !== undefined,
    partitionedBy,
    clusteredBy:
      metadata?.clustering ?? creator?.clusterBy.flatMap((key) => (key.kind === 'path' ? key.parts[0].value : [])) ?? [],
    resistsCopy: seen?.isFilterRequired === true || INGESTION_TIME.includes(partitionedBy?.toUpperCase() ?? ''),
    bytes: metadata?.bytes,
    largestRead: maxOf(reads.map(({ group, isAlone }) => (isAlone ? usage.of(group).mostBytes : 0))) ?? 0,
  };
}

/** The latest statement that made the table and says all of its layout. */
function creatorOf(table: string, parsed: ParsedGroup[]): CreateTable | undefined {
  return parsed
    .toSorted((first, second) => (second.group.lastMs ?? 0) - (first.group.lastMs ?? 0))
    .flatMap(({ statements }) => statements.flatMap(({ node }) => (node.kind === 'create-table' ? node : [])))
    .find(({ target, origin, ifNotExists }) => !origin && !ifNotExists && mayBeSameTable(target.parts, table.split('.')));
}

/** Whether the bytes of a filtered read show that BigQuery skips most of the table already. */
export function alreadyPrunes(read: Read, others: Read[], present: PresentLayout, usage: Usage): boolean {
  const { leastBytes, mostBytes, scatter } = usage.of(read.group);
  if (!read.isAlone || mostBytes === 0) return false;
  const [input] = read.inputs;
  // The size of a column of text is a rough estimate.
  const whole = input && read.metadata && bytesOfRead(read.semantics, input);
  if (whole !== undefined) return mostBytes < whole / 10;
  if (present.isKnown) return false;
  const columns = columnsOf(read);
  const readsMoreForLess = (other: Read): boolean =>
    other.isAlone &&
    usage.of(other.group).leastBytes > 2 * mostBytes &&
    [...columnsOf(other)].every((key) => columns.has(key) || columns.has('*'));
  return scatter > STEADY_SCATTER || mostBytes > 2 * leastBytes || others.some(readsMoreForLess);
}

function columnsOf({ semantics, inputs }: Read): Set<string> {
  const keys = inputs.flatMap((input) =>
    semantics.isStarred(input) ? '*' : semantics.usesOf(input).map(({ name }) => name.key),
  );
  return new Set(keys.filter((key) => !isPseudoColumn(key)));
}
