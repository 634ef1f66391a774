import { maxOf } from '../../format/collections';
import { mayBeSameTable } from '../../format/table-names';
import { bytesOfRead } from '../../rules/analysis/columns-read';
import { INGESTION_TIME, partitioningOf } from '../../semantics/filters/pruning';
import { isPseudoColumn } from '../../semantics/scope/model';
import type { CreateTable } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { ParsedGroup, Read } from './reads';
import type { Usage } from './usage';

/**
 * Full scans bill about the same in every run. The bytes of pruned reads vary more than this, depending on the days that they
 * read.
 */
const STEADY_SCATTER = 0.08;

/** How a table is stored today. */
export interface CurrentLayout {
  /**
   * True if the layout comes from table metadata or from the table's DDL. Otherwise it is inferred from the queries that read
   * it.
   */
  isKnown: boolean;
  partitionedBy?: string;
  clusteredBy: string[];
  /** True if `SELECT *` cannot copy the table with its partitions. */
  cannotBeCopied: boolean;
  /** Undefined without table metadata. */
  bytes?: number;
  /** The most bytes that one run read from the table. */
  largestRead: number;
}

export function currentLayoutOf(table: string, reads: Read[], parsed: ParsedGroup[], usage: Usage): CurrentLayout {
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
    cannotBeCopied: seen?.isFilterRequired === true || INGESTION_TIME.includes(partitionedBy?.toUpperCase() ?? ''),
    bytes: metadata?.bytes,
    largestRead: maxOf(reads.map(({ group, isAlone }) => (isAlone ? usage.of(group).mostBytes : 0))) ?? 0,
  };
}

/** Returns the latest statement that created the table and defines its whole layout. */
function creatorOf(table: string, parsed: ParsedGroup[]): CreateTable | undefined {
  return parsed
    .toSorted((first, second) => (second.group.lastMs ?? 0) - (first.group.lastMs ?? 0))
    .flatMap(({ statements }) => statements.flatMap(({ node }) => (node.kind === 'create-table' ? node : [])))
    .find(({ target, origin, ifNotExists }) => !origin && !ifNotExists && mayBeSameTable(target.parts, table.split('.')));
}

/** Whether the bytes of a filtered read show that BigQuery skips most of the table already. */
export function alreadyPrunes(read: Read, others: Read[], current: CurrentLayout, usage: Usage): boolean {
  const { leastBytes, mostBytes, scatter } = usage.of(read.group);
  if (!read.isAlone || mostBytes === 0) return false;
  const [input] = read.inputs;
  // The size of a column of text is a rough estimate.
  const whole = input && read.metadata && bytesOfRead(read.semantics, input);
  if (whole !== undefined) return mostBytes < whole / 10;
  if (current.isKnown) return false;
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
