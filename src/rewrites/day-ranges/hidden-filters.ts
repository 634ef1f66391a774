import { memoized } from '../../format/collections';
import { GIB } from '../../format/figures';
import {
  fullScansOf,
  namesOfPartitionColumn,
  likelyTypeOf,
  partitioningOf,
  type FullScan,
} from '../../semantics/filters/pruning';
import { hidingLayer } from '../../semantics/filters/pruning-functions';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Expression, Node } from '../../syntax/tree';
import { writerFor } from '../rewrite';
import { comparisonsIn } from './comparisons';
import type { Clock } from './constants';
import { hasFirstDay, sourcesOf } from './day-range';
import type { DayMapping } from './implied';
import { levelsOf, unwrapped, type Level, type WrappedColumn } from './levels';
import { bare, measureOf } from './measure';
import { clausesAt, rangesAt, type PlacedRange } from './placement';

export type PartitionedRead = Pick<FullScan, 'input' | 'column' | 'isFilterRequired'>;

/** A filter that would prune partitions if its column were not wrapped in a function. */
export interface HiddenFilter extends PartitionedRead {
  node: Node;
  /** Other filters skip some partitions, and leave many that this one would skip. */
  isPartial: boolean;
}

/** The reads of tables that are known to be partitioned, and not known to be small. */
export const partitionedReadsOf = memoized((semantics: Semantics): PartitionedRead[] =>
  semantics.inputs.flatMap((input) => {
    const partitioning = input.kind === 'table' ? partitioningOf(semantics, input) : undefined;
    const isWorthIt = partitioning && (partitioning.isFilterRequired || (input.metadata?.bytes ?? Infinity) >= GIB);
    return isWorthIt ? { input, column: partitioning.column, isFilterRequired: partitioning.isFilterRequired } : [];
  }),
);

/** The names of the partitioning column, in lower case. */
export function keysOf({ column }: PartitionedRead): string[] {
  return namesOfPartitionColumn(column).map((name) => name.toLowerCase());
}

function hidingFunctionOf(semantics: Semantics, { input }: PartitionedRead, { layers, key }: WrappedColumn): Node | undefined {
  return hidingLayer(
    semantics,
    layers.map(({ node }) => node),
    () => likelyTypeOf(semantics, input, key),
  );
}

/** Returns a range for each place that names the column itself, if a function hides the column in one of its filters. */
export function hiddenRanges(
  semantics: Semantics,
  read: PartitionedRead,
  typeOf: (wrapped: WrappedColumn) => string | undefined,
): PlacedRange[] {
  const writer = writerFor(semantics);
  const levels = levelsOf(semantics)(read.input);
  // The two pseudo-columns differ in type, so each has its own range.
  return levels.flatMap((level) =>
    keysOf(read).flatMap((key) => {
      const isHere = (wrapped: WrappedColumn): boolean => wrapped.key === key && wrapped.level === level;
      const mapping: DayMapping = {
        semantics,
        writer,
        allowsNull: isHere,
        measure(wrapped) {
          const type = isHere(wrapped) ? typeOf(wrapped) : undefined;
          const clock: Clock = type === 'TIMESTAMP' ? 'instant' : 'civil';
          // A column that is only believed to be a DATE may be a DATETIME, and the range would still compile.
          const isDate = semantics.types.of(wrapped.path)?.name === 'DATE';
          return /^(DATE|DATETIME|TIMESTAMP)$/.test(type ?? '')
            ? measureOf({ semantics, writer }, bare({ kind: 'time', clock, isDate }), wrapped.layers)
            : undefined;
        },
      };
      return rangesAt(mapping, level).filter(({ range }) =>
        sourcesOf(range).some(({ wrapped }) => hidingFunctionOf(semantics, read, wrapped)),
      );
    }),
  );
}

/** A condition that names the partitioning column, or a value that a query below computes from it. */
export interface ColumnTest {
  term: Expression;
  level: Level;
  /** Each use of the column in the term, with all the functions around it. */
  values: WrappedColumn[];
}

/** Returns undefined if there may be a filter that the analysis cannot see. */
export function testsOfColumn(semantics: Semantics, table: Input, isNamed: (key: string) => boolean): ColumnTest[] | undefined {
  const tests: ColumnTest[] = [];
  for (const level of levelsOf(semantics)(table)) {
    const { scope } = level.input;
    const isKey = scope.joins.some(({ using }) => using.some(({ name }) => isNamed(name.key)));
    if (level.isCutOff || isKey || semantics.hasObscuredFilters(scope)) return undefined;
    for (const term of clausesAt(semantics, level).flat()) {
      const values = semantics.columnsIn(term).flatMap(({ path }) => {
        const own = unwrapped(semantics, path, level);
        if (!own || !isNamed(own.key)) return [];
        const outermost = semantics
          .ancestorsOf(path)
          .filter((node) => contains(term, node) && !isTest(node))
          .map((node) => unwrapped(semantics, node as Expression, level));
        return outermost.findLast((wrapped) => wrapped?.key === own.key) ?? own;
      });
      if (values.length > 0) tests.push({ term, level, values });
    }
  }
  return tests;
}

function isTest(node: Node): boolean {
  return node.kind === 'binary' && !/^[-+*/|]/.test(node.operator);
}

/**
 * Returns the hidden filters that `fullScansOf` finds, and those that it cannot judge: a filter on a value that an inner query
 * computes, a filter in a view, and a filter beside one that prunes little, such as `EXTRACT(YEAR …)` or an upper limit.
 */
export const hiddenFiltersOf = memoized((semantics: Semantics): HiddenFilter[] => {
  const scans = new Map(fullScansOf(semantics).map((scan) => [scan.input, scan]));
  return partitionedReadsOf(semantics).flatMap((read): HiddenFilter | [] => {
    const scan = scans.get(read.input);
    if (scan) return scan.obstacle?.kind === 'wrapped' ? { ...read, node: scan.obstacle.node, isPartial: false } : [];
    const tests = testsOfColumn(semantics, read.input, (key) => keysOf(read).includes(key)) ?? [];
    const isHidden = (wrapped: WrappedColumn): boolean => hidingFunctionOf(semantics, read, wrapped) !== undefined;
    if (!tests.some(({ values }) => values.some(isHidden))) return [];
    const pruning = tests.filter(({ values }) => !values.every(isHidden));
    if (!pruning.every((test) => prunesLittle(semantics, read, test))) return [];
    const ranges = hiddenRanges(semantics, read, ({ key }) => likelyTypeOf(semantics, read.input, key) ?? 'TIMESTAMP');
    const [source] = ranges
      .flatMap(({ range }) => (pruning.length === 0 || hasFirstDay(range) ? sourcesOf(range) : []))
      .filter(({ wrapped }) => isHidden(wrapped));
    const hider = source && hidingFunctionOf(semantics, read, source.wrapped);
    // Report at the filter, because the query that computes the value may be far from it.
    return hider ? { ...read, node: contains(source.test, hider) ? hider : source.test, isPartial: pruning.length > 0 } : [];
  });
});

function prunesLittle(semantics: Semantics, { input }: PartitionedRead, { term, values }: ColumnTest): boolean {
  const test = unparenthesized(term);
  const isYear = ({ layers }: WrappedColumn): boolean =>
    layers.some(({ node }) => node.kind === 'extract' && node.part.word === 'YEAR');
  if (values.every(isYear)) return input.metadata?.partitioning?.unit !== 'YEAR';
  if (test.kind === 'is') return test.negated;
  return upperLimitOf(semantics, { term, values }) !== undefined;
}

/** Returns the constant of a condition that has only an upper limit. */
export function upperLimitOf(
  semantics: Semantics,
  { term, values }: Pick<ColumnTest, 'term' | 'values'>,
): Expression | undefined {
  const test = unparenthesized(term);
  const keepsOrder = values.every(({ layers }) =>
    layers.every(({ node }) =>
      node.kind === 'call' ? !node.name.endsWith('_DIFF') : node.kind !== 'extract' || /^(DATE|YEAR)$/.test(node.part.word),
    ),
  );
  const [comparison] =
    test.kind === 'binary' && keepsOrder ? comparisonsIn({ semantics, writer: writerFor(semantics) }, test, false) : [];
  const { low, high } = comparison?.choices[0] ?? {};
  return low ? undefined : high?.node;
}
