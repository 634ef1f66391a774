import { UNKNOWN_TYPE, type Partitioning } from '../../catalog/metadata';
import { memoized } from '../../format/collections';
import { GIB } from '../../format/figures';
import { filtersOn, operandsOf, type Filter } from './possible';
import { hidingLayer, zoneOf } from './pruning-functions';
import { readsTable } from '../readers';
import { isPseudoColumn, soleOwner, type Input } from '../scope/model';
import type { Semantics } from '../semantics';
import { isTarget } from '../targets';
import { isGeneratedName } from '../../syntax/generated';
import { assertedBy, termsOf, unparenthesized } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Expression, Node, Path } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';

export const INGESTION_TIME = ['_PARTITIONTIME', '_PARTITIONDATE'];

/** An ingestion-time table can be filtered on either of its pseudocolumns. */
export function namesOfPartitionColumn(column: string): string[] {
  return INGESTION_TIME.includes(column) ? INGESTION_TIME : [column];
}

/** Why a read of a partitioned table skips no partition. */
export interface FullScan {
  input: Input;
  column: string;
  isFilterRequired: boolean;
  /** Undefined if nothing filters the column. */
  obstacle?: Obstacle;
}

export interface Obstacle {
  kind: 'wrapped' | 'or' | 'column' | 'subquery' | 'not-null' | NonNullable<Filter['follows']>;
  node: Node;
}

/** Finds the reads that skip no partition. A small table is left out, unless it requires a partition filter. */
export const fullScansOf = memoized((semantics: Semantics): FullScan[] =>
  semantics.inputs.flatMap((input): FullScan[] => {
    const partitioning = input.kind === 'table' ? partitioningOf(semantics, input) : undefined;
    if (!partitioning) return [];
    const { column, isFilterRequired } = partitioning;
    if (!isFilterRequired && (input.metadata?.bytes ?? Infinity) < GIB) return [];
    const filters = filtersOn(semantics, input, namesOfPartitionColumn(column));
    const obstacles = filters?.flatMap((filter): Obstacle | [] => {
      const { node, follows } = filter;
      const test = unparenthesized(node);
      // `IS NOT NULL` is deliberate if the table requires a filter, and on a pseudocolumn, where it skips the streaming buffer.
      const isNullTest =
        test.kind === 'is' && test.negated && test.test === 'NULL' && !isFilterRequired && !INGESTION_TIME.includes(column);
      if (isNullTest) return { kind: 'not-null', node };
      // BigQuery may carry another input's filter across a join's key.
      const isLate = follows && [...semantics.ownersIn(node)].every((owner) => owner === filter.input);
      return obstacleIn(semantics, node, filter, input) ?? (isLate ? { kind: follows, node } : []);
    });
    if (!obstacles || obstacles.length !== filters?.length) return [];
    return [{ input, column, isFilterRequired, obstacle: obstacles.find(({ kind }) => kind === 'subquery') ?? obstacles[0] }];
  }),
);

/** Whether a table has no partitions, or no filter that could skip one of them or of its clustered blocks. */
export function isReadWhole(semantics: Semantics, input: Input): boolean {
  const { partitioning, clustering = [] } = input.metadata ?? {};
  if (!partitioning) return true;
  return fullScansOf(semantics).some((scan) => scan.input === input) && filtersOn(semantics, input, clustering)?.length === 0;
}

/** Finds the partitioning in table metadata, in the script's own DDL, or from a pseudocolumn that the query uses. */
export function partitioningOf(
  semantics: Semantics,
  input: Input,
): Pick<Partitioning, 'column' | 'isFilterRequired'> | undefined {
  // The repository's files, or an export of sizes, may not say whether a table is partitioned.
  const { metadata } = input;
  if (metadata && (metadata.partitioning ?? (!metadata.origin && metadata.type !== 'TABLE_OR_VIEW')))
    return metadata.partitioning;
  const creator = input.node.kind === 'table' ? semantics.script.creatorOf(input.node.name) : undefined;
  // A temporary table contains only what the script put there, so reading all of it is fine.
  const column = creator?.partitionBy && !creator.temporary ? findAll(creator.partitionBy, 'path')[0]?.parts[0].value : undefined;
  if (column)
    return isGeneratedName(column)
      ? undefined
      : { column: INGESTION_TIME.find((name) => name === column.toUpperCase()) ?? column, isFilterRequired: false };
  // A use that many inputs share has no sole owner.
  const use = semantics
    .usesOf(input, () => [])
    .find(
      ({ name, owner }) =>
        name.key.startsWith('_partition') && INGESTION_TIME.includes(name.key.toUpperCase()) && soleOwner(owner),
    );
  return use && { column: use.name.key.toUpperCase(), isFilterRequired: false };
}

/** Returns what certainly keeps a condition from pruning a table, or undefined if it may prune. */
export function obstacleIn(
  semantics: Semantics,
  condition: Expression,
  filter: Filter,
  table = filter.input,
  isNegated = false,
): Obstacle | undefined {
  const test = assertedBy(semantics.script.text, condition);
  if (test.kind === 'unary' && test.operator === 'NOT') return obstacleIn(semantics, test.operand, filter, table, !isNegated);
  const pathIn = (node: Node): Path | undefined => filter.paths.find((path) => contains(node, path));
  if (test.kind === 'logical') {
    const terms = termsOf(test, test.operator);
    const obstacles = terms.filter(pathIn).map((term) => obstacleIn(semantics, term, filter, table, isNegated));
    if ((test.operator === 'AND') !== isNegated) return obstacles.every(Boolean) ? obstacles[0] : undefined;
    // A branch with no column, as in `@day IS NULL OR …`, is settled before the scan.
    const isOpen = terms.some(
      (term) => !pathIn(term) && semantics.columnsIn(term).length > 0 && findAll(term, 'template').length === 0,
    );
    return isOpen ? { kind: 'or', node: test } : obstacles.find(Boolean);
  }

  const operands =
    test.kind === 'call' && /^(STARTS_WITH|ENDS_WITH|REGEXP_CONTAINS)$/.test(test.name) ? test.args : operandsOf(test);
  const side = operands.find(pathIn);
  const path = side && pathIn(side);
  if (!side || !path || findAll(side, 'subquery').length > 0) return undefined;
  const subquery = findAll(test, 'subquery').find((node) => readsTable(semantics, semantics.inputsIn(node)));
  if (subquery) return { kind: 'subquery', node: subquery };
  const layers = semantics.ancestorsOf(path).filter((node) => contains(side, node));
  const zones = layers.flatMap((layer) => zoneOf(layer) ?? []);
  const others = semantics
    .columnsIn(test)
    .filter((use) => !filter.paths.includes(use.path) && !zones.some((zone) => contains(zone, use.path)));
  // A comparison with another input's column is a join, whose filters BigQuery may carry across.
  if (others.length > 0)
    return filter.input.metadata &&
      others.every(
        ({ owner, name }) =>
          soleOwner(owner) === filter.input &&
          filter.input.metadata?.columns.some((column) => column.name.toLowerCase() === name.key),
      )
      ? { kind: 'column', node: test }
      : undefined;
  const column = table.metadata?.partitioning?.column ?? path.parts.at(-1)?.key ?? '';
  const wrapper = hidingLayer(semantics, layers, () => semantics.types.of(path)?.name ?? likelyTypeOf(semantics, table, column));
  return wrapper && { kind: 'wrapped', node: wrapper };
}

/** The type of a table's column, from the script or from any metadata. It may be stale, so it is no proof. */
export function likelyTypeOf(semantics: Semantics, table: Input, column: string): string | undefined {
  const key = column.toLowerCase();
  const { partitioning } = table.metadata ?? {};
  const type =
    semantics.types.ofColumn(table, key)?.name ??
    (partitioning?.column.toLowerCase() === key ? partitioning.type : undefined) ??
    table.metadata?.columns.find(({ name }) => name.toLowerCase() === key)?.type;
  return type === UNKNOWN_TYPE ? undefined : type;
}

/** Whether a table is read for more than one column. `COUNT(*)` and `MAX(day)` are how people look at all of it, and cost little. */
export function readsBesides(semantics: Semantics, input: Input, column: string): boolean {
  const isOther = (key: string): boolean => key !== column.toLowerCase() && !isPseudoColumn(key);
  const keys = [...semantics.usesOf(input), ...input.scope.joins.flatMap(({ using }) => using)].map(({ name }) => name.key);
  // A row that is updated is written again whole.
  const isRewritten = isTarget(input) && input.scope.node.kind !== 'delete';
  return isRewritten || semantics.isStarred(input) || keys.some(isOther) || semantics.hasObscuredFilters(input.scope);
}
