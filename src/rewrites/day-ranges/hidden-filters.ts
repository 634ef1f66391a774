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
import type { Subject } from './implied';
import { levelsOf, unwrapped, type Level, type Wrapped } from './levels';
import { bare, measureOf } from './measure';
import { clausesAt, rangesAt, type Placed } from './placement';

export type PartitionedRead = Pick<FullScan, 'input' | 'column' | 'isFilterRequired'>;

/** A filter that would skip partitions if a function did not hide their column. */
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

export function hiderOf(semantics: Semantics, { input }: PartitionedRead, { layers, key }: Wrapped): Node | undefined {
  return hidingLayer(
    semantics,
    layers.map(({ node }) => node),
    () => likelyTypeOf(semantics, input, key),
  );
}

/** For each place where the bare column is named, the range that the tests of it imply, if one of them is hidden. */
export function hiddenRanges(
  semantics: Semantics,
  read: PartitionedRead,
  typeOf: (wrapped: Wrapped) => string | undefined,
): Placed[] {
  const writer = writerFor(semantics);
  const levels = levelsOf(semantics)(read.input);
  // The two pseudo-columns differ in type, so each has its own range.
  return levels.flatMap((level) =>
    keysOf(read).flatMap((key) => {
      const isHere = (wrapped: Wrapped): boolean => wrapped.key === key && wrapped.level === level;
      const subject: Subject = {
        semantics,
        writer,
        takesNull: isHere,
        measure(wrapped) {
          const type = isHere(wrapped) ? typeOf(wrapped) : undefined;
          const clock: Clock = type === 'TIMESTAMP' ? 'instant' : 'civil';
          // A DATE that is not proven may be a DATETIME, which its range would compile for.
          const isDate = semantics.types.of(wrapped.path)?.name === 'DATE';
          return /^(DATE|DATETIME|TIMESTAMP)$/.test(type ?? '')
            ? measureOf({ semantics, writer }, bare({ kind: 'time', clock, isDate }), wrapped.layers)
            : undefined;
        },
      };
      return rangesAt(subject, level).filter(({ range }) =>
        sourcesOf(range).some(({ wrapped }) => hiderOf(semantics, read, wrapped)),
      );
    }),
  );
}

/** A condition that names the partitioning column, or a value that a query below computes from it. */
export interface ColumnTest {
  term: Expression;
  level: Level;
  /** What each of its mentions of the column is, with all the functions around it. */
  values: Wrapped[];
}

/** Nothing where a filter may exist unseen. */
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
 * With those of `fullScansOf`, the filters that it cannot judge: one on a value that an inner query computes, one in a
 * view, and one beside a filter that prunes little, as `EXTRACT(YEAR …)` or an upper limit does.
 */
export const hiddenFiltersOf = memoized((semantics: Semantics): HiddenFilter[] => {
  const scans = new Map(fullScansOf(semantics).map((scan) => [scan.input, scan]));
  return partitionedReadsOf(semantics).flatMap((read): HiddenFilter | [] => {
    const scan = scans.get(read.input);
    if (scan) return scan.obstacle?.kind === 'wrapped' ? { ...read, node: scan.obstacle.node, isPartial: false } : [];
    const tests = testsOfColumn(semantics, read.input, (key) => keysOf(read).includes(key)) ?? [];
    const isHidden = (wrapped: Wrapped): boolean => hiderOf(semantics, read, wrapped) !== undefined;
    if (!tests.some(({ values }) => values.some(isHidden))) return [];
    const pruning = tests.filter(({ values }) => !values.every(isHidden));
    if (!pruning.every((test) => prunesLittle(semantics, read, test))) return [];
    const ranges = hiddenRanges(semantics, read, ({ key }) => likelyTypeOf(semantics, read.input, key) ?? 'TIMESTAMP');
    const [source] = ranges
      .flatMap(({ range }) => (pruning.length === 0 || hasFirstDay(range) ? sourcesOf(range) : []))
      .filter(({ wrapped }) => isHidden(wrapped));
    const hider = source && hiderOf(semantics, read, source.wrapped);
    // The finding stands at the filter, as the query that computes the value may be far from it.
    return hider ? { ...read, node: contains(source.test, hider) ? hider : source.test, isPartial: pruning.length > 0 } : [];
  });
});

function prunesLittle(semantics: Semantics, { input }: PartitionedRead, { term, values }: ColumnTest): boolean {
  const test = unparenthesized(term);
  const isYear = ({ layers }: Wrapped): boolean =>
    layers.some(({ node }) => node.kind === 'extract' && node.part.word === 'YEAR');
  if (values.every(isYear)) return input.metadata?.partitioning?.unit !== 'YEAR';
  if (test.kind === 'is') return test.negated;
  return upperLimitOf(semantics, { term, values }) !== undefined;
}

/** The constant of a test that keeps all that is before it. */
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
