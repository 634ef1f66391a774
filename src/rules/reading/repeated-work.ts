// Repeated work that `one-pass` cannot merge, because the results go to different places or the joins differ.
import { listed } from '../../format/figures';
import { repeatedIn } from '../../rewrites/one-pass/scans';
import { storeFor } from '../../rewrites/store-cte/store-cte';
import { isMergeable } from '../../semantics/functions';
import { doesWork } from '../../semantics/grouping';
import { columnKeyOf, comparisonsBetween } from '../../semantics/joins/comparisons';
import { inputsUnder } from '../../semantics/readers';
import { conditionsOf } from '../../semantics/scope/conditions';
import { NEAREST, type Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { OWN_MODEL } from '../../syntax/template/model';
import type { Call, Select } from '../../syntax/tree';
import { isLarge } from '../analysis/sizes';
import { repeatsWork } from '../analysis/work';
import {
  areJoinedCrosswise,
  dateFiltersOf,
  filtersKeyOf,
  isCorrelated,
  isNamed,
  isScalarTotal,
  keyNamesOf,
  keysOf,
  mainInputsOf,
  MOST_DISTINCT_KEYS,
  originOf,
  picksDates,
  resultKeyOf,
  rowSourceOf,
} from './query-keys';

/** This many queries that each group, window or join one table are worth a finding, whatever their keys. */
const MANY_READS = 4;
/** The end of a range of dates, or a single day. */
const ENDS_PERIOD = /<|(?<![>!])=|\b(BETWEEN|IN)\b/i;

/** A query, and the table or CTE that it reads first. */
export interface Read {
  scope: SelectScope;
  source: Input;
  origin: string;
}

type Reads = [Read, ...Read[]];

export interface RepeatedWork {
  reads: Reads;
  message: string;
}

interface Kind {
  /** Returns the same key for queries that do the same work, and undefined for a query that does no work of this kind. */
  keyOf(semantics: Semantics, read: Read): string | undefined;
  fewest: number;
  /** Keeps those queries with one key that share their work, if not all do. */
  among?(semantics: Semantics, reads: Read[]): Read[];
  /** Also applies to a CTE that does work of its own, because storing that CTE leaves this work repeated. */
  isOfAnySource?: boolean;
  messageOf(semantics: Semantics, first: Read, count: number, reads: Read[]): string;
}

/** The most specific comes first, and a query is in one finding at most. */
const KINDS: Kind[] = [
  {
    keyOf(semantics, { scope }) {
      const holder = isCorrelated(semantics, scope)
        ? semantics.ancestorsOf(scope.node).find(({ kind }) => kind === 'select')
        : undefined;
      return holder && `${holder.start}`;
    },
    fewest: 2,
    messageOf: (semantics, { source }, count) =>
      `${count} subqueries each look up rows of ${semantics.describe(source)}, and each becomes a join with its own scan. Group that table by its key once, and join the result.`,
  },
  {
    keyOf(semantics, { scope }) {
      const names = keyNamesOf(semantics, scope.node);
      if (names.length === 0) return undefined;
      return JSON.stringify([
        mainInputsOf(semantics, scope).map((input) => originOf(semantics, input)),
        [...new Set(names)].sort(),
      ]);
    },
    among: (semantics, reads) =>
      areIdentical(semantics, reads)
        ? reads
        : reads.filter(
            ({ scope }, index) =>
              !reads
                .slice(Math.max(0, index - NEAREST), index)
                .some((other) => areJoinedCrosswise(semantics, other.scope, scope)),
          ),
    fewest: 2,
    messageOf(semantics, { source: first, scope }, count, reads) {
      const source = rowSourceOf(semantics, scope.inputs) ?? first;
      if (areIdentical(semantics, reads))
        return `${count} queries here each compute the same result from ${semantics.describe(source)}. Compute it once, store it in ${storeFor(semantics)}, and read it from there.`;
      const keys = keysOf(semantics, scope.node).map((key) => semantics.quote(key));
      const by = keys.length > MOST_DISTINCT_KEYS ? `the same ${keys.length} keys` : listed(keys);
      return `${count} queries here each read ${semantics.describe(source)}, and group or rank the rows by ${by}. One query with conditional aggregates needs only one scan.`;
    },
  },
  {
    keyOf(
      semantics,
      {
        source,
        scope: {
          inputs: [, other],
          joins: [join],
        },
      },
    ) {
      if (!other || !join || !isNamed(other) || !isLarge(semantics, other)) return undefined;
      const equalities = comparisonsBetween(semantics, source, other).flatMap(({ operator, first, second }) =>
        operator === '=' ? [first, second].map((side) => semantics.signatureOf(side, () => '')).join() : [],
      );
      const keys = [...join.using.map(({ name }) => name.key), ...equalities].sort();
      return keys.length > 0 ? JSON.stringify([originOf(semantics, other), keys]) : undefined;
    },
    fewest: 2,
    isOfAnySource: true,
    messageOf: (semantics, { source, scope }, count) =>
      `${count} queries here each join ${listed([source, ...scope.inputs.slice(1, 2)].map((input) => semantics.describe(input)))} on the same keys. Join them once: merge those queries, or store the joined rows in a table.`,
  },
  {
    // The conditions of a script are compared with its other statements instead.
    keyOf: (semantics, { scope }) =>
      semantics.node.kind !== 'compound' && isScalarTotal(semantics, scope)
        ? filtersKeyOf(semantics, conditionsOf(scope))
        : undefined,
    fewest: 2,
    messageOf: (semantics, { source }, count) =>
      `${count} subqueries each scan the same rows of ${semantics.describe(source)} for one value. Compute the values in one query, and read them from there.`,
  },
  {
    keyOf: groupedRowsKeyOf,
    among(semantics, reads) {
      const names = reads.map(({ scope }) => keyNamesOf(semantics, scope.node));
      const rollsUp = ({ scope }: Read, index: number, finer: string[]): boolean =>
        semantics.multiRowCallsOf(scope.node).every((call) => isMergeable(call) || isOfKeys(semantics, call, finer)) &&
        names[index]?.every((name) => finer.includes(name)) === true;
      const groups = names.map((finer, at) => reads.filter((read, index) => index === at || rollsUp(read, index, finer)));
      return groups.find(({ length }) => length > 1) ?? [];
    },
    fewest: 2,
    messageOf: (semantics, { source }, count) =>
      `${count} queries here each aggregate the same rows of ${semantics.describe(source)}, and one has all the keys of the others. Store that one's result and aggregate it further, or use \`GROUPING SETS\`.`,
  },
  {
    keyOf: groupedRowsKeyOf,
    fewest: 3,
    messageOf: (semantics, { source }, count) =>
      `${count} queries here each group the same rows of ${semantics.describe(source)} by other keys. Group those rows once by all the keys and store the result, or use \`GROUPING SETS\`.`,
  },
  {
    keyOf(semantics, { scope }) {
      const { node, inputs } = scope;
      const union = semantics.parentOf(node);
      if (
        union?.kind !== 'set-operation' ||
        union.operator !== 'UNION ALL' ||
        !node.where ||
        mainInputsOf(semantics, scope).length > 1
      )
        return undefined;
      if (inputs.slice(1).some((input) => semantics.conditionsOn(input).some(({ join }) => !join))) return undefined;
      const names = [...new Set(semantics.columnsIn(node.where).map(({ name }) => name.key))].sort();
      const { partitioning, clustering = [] } = inputs[0]?.metadata ?? {};
      const skips = [partitioning?.column, clustering[0]].some((column) => names.includes(column?.toLowerCase() ?? ''));
      return skips ? undefined : [union.start, ...names].join();
    },
    fewest: 2,
    messageOf: (semantics, { source }, count) =>
      `${count} branches of this \`UNION ALL\` each scan ${semantics.describe(source)}, with filters on the same columns. Read it once, and move those filters into \`CASE\` expressions and the \`PARTITION BY\` of any window.`,
  },
  {
    keyOf(semantics, { scope }) {
      const union = semantics.parentOf(scope.node);
      return union?.kind === 'set-operation' && union.operator === 'UNION ALL' && mainInputsOf(semantics, scope).length === 1
        ? `${union.start}`
        : undefined;
    },
    // `one-pass` merges branches that have no join.
    among: (_, reads) =>
      reads.some(({ scope }) => scope.joins.length > 0) && reads.some(({ scope }) => !scope.node.where) ? reads : [],
    fewest: 2,
    messageOf: (semantics, { source }, count) =>
      `${count} branches of this \`UNION ALL\` each scan ${semantics.describe(source)}, and one needs all of its rows. Read it once, and return each row's versions with \`UNNEST\` of an array.`,
  },
  {
    keyOf: (semantics, { scope }) => (doesWork(semantics, scope, () => true) ? '' : undefined),
    fewest: MANY_READS,
    messageOf: (semantics, { source }, count) =>
      `${count} queries here each scan ${semantics.describe(source)} to group, rank or join its rows. Merge the queries that can share a scan, or store the rows and columns that they need in a smaller table.`,
  },
  {
    keyOf(semantics, { scope, source }) {
      if (semantics.parentOf(semantics.parentOf(scope.node) ?? scope.node)?.kind === 'subquery') return undefined;
      const dates = dateFiltersOf(semantics, scope).filter(({ node, join }) => !join && node.kind !== 'is');
      const isRead =
        source.kind === 'table' && dates.length > 0 && !scope.inputs.slice(1).some((input) => isLarge(semantics, input));
      return isRead ? filtersKeyOf(semantics, dates) : undefined;
    },
    fewest: 2,
    messageOf: (semantics, { source }, count) =>
      `${count} queries here each scan the same dates of ${semantics.describe(source)}. Read those rows once, and tell them apart with conditional aggregates or a window function.`,
  },
];

/** `reported` has the queries that another finding already names. */
export function repeatedWorkIn(semantics: Semantics, reported: ReadonlySet<Select>): RepeatedWork[] {
  if (semantics.selects.length < 2) return [];
  const all = semantics.selects.flatMap((scope) => {
    const [source] = scope.inputs;
    return source && isNamed(source) ? { scope, source, origin: originOf(semantics, source) } : [];
  });
  const taken = new Set(reported);
  return repeatedIn(all, ({ origin }) => origin).flatMap((alike) => {
    const [{ source }] = alike;
    const isOwnTable = source.node.kind === 'table' && source.node.name.model === OWN_MODEL;
    if (isOwnTable || !isLarge(semantics, source)) return [];
    // `repeated-cte` reports a CTE that does work of its own.
    const hasWork = source.cte !== undefined && repeatsWork(semantics, [source]);
    const used = alike
      .filter(({ scope }) => !semantics.isUnused(scope.node))
      .sort((first, second) => first.scope.node.start - second.scope.node.start);
    return KINDS.filter(({ isOfAnySource }) => isOfAnySource ?? !hasWork).flatMap((kind) => {
      const keyed = used.flatMap((read) => {
        const key = taken.has(read.scope.node) ? undefined : kind.keyOf(semantics, read);
        return key === undefined ? [] : { read, key };
      });
      return repeatedIn(keyed, ({ key }) => key).flatMap((group) => {
        const reads = independentOf(
          semantics,
          group.map(({ read }) => read),
        );
        const [first, ...others] = kind.among?.(semantics, reads) ?? reads;
        if (!first || others.length + 1 < kind.fewest || pickOwnDates(semantics, [first, ...others])) return [];
        for (const { scope } of [first, ...others]) taken.add(scope.node);
        return {
          reads: [first, ...others] as Reads,
          message: kind.messageOf(semantics, first, others.length + 1, [first, ...others]),
        };
      });
    });
  });
}

/** Returns the same key for queries that group the same rows of one input. */
function groupedRowsKeyOf(semantics: Semantics, { scope }: Read): string | undefined {
  const isTotal = scope.node.groupBy && scope.inputs.length === 1 && semantics.multiRowCallsOf(scope.node).length > 0;
  return isTotal ? filtersKeyOf(semantics, conditionsOf(scope)) : undefined;
}

/** Whether an aggregate needs only the distinct values of some keys. */
function isOfKeys(semantics: Semantics, { modifiers, args }: Call, keys: string[]): boolean {
  return modifiers.includes('DISTINCT') && args.every((value) => keys.includes(columnKeyOf(semantics, value) ?? ''));
}

function areIdentical(semantics: Semantics, reads: Read[]): boolean {
  return new Set(reads.map(({ scope }) => resultKeyOf(semantics, scope))).size === 1;
}

/** Leaves out the queries that read the result of another query in the list. */
function independentOf(semantics: Semantics, reads: Read[]): Read[] {
  const scopes = new Set<unknown>(reads.map(({ scope }) => scope));
  return reads.filter(({ scope }) => {
    let needsAnother = false as boolean;
    // The search ends at the first of them, so a chain is not followed again from each link.
    inputsUnder(semantics, semantics.inputsIn(scope.node), (inner) => !(needsAnother ||= inner !== scope && scopes.has(inner)));
    return !needsAnother;
  });
}

/** Queries that each have their own period likely read their own partitions. Periods with no end overlap. */
function pickOwnDates(semantics: Semantics, reads: Reads): boolean {
  const periods = reads.map(({ scope }) =>
    conditionsOf(scope)
      .filter((filter) => picksDates(semantics, filter) && ENDS_PERIOD.test(semantics.textOf(filter.node)))
      .map(({ node }) => semantics.signatureOf(node, () => ''))
      .join(),
  );
  return periods.every(Boolean) && new Set(periods).size === periods.length;
}
