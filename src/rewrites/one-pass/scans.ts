import { addTo, memoized, once } from '../../format/collections';
import { groupKeysOf } from '../../semantics/grouping';
import { isSampled, type Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { tableKeyOf } from '../../semantics/units';
import { termsOf } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Expression, Node, Query, Select, Window } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { isFloatLiteral } from '../literals';
import { tellsRowsApart } from '../joins/uniqueness';
import type { Loop } from './loops';

/** A `SELECT` that only filters what it reads, and may group it. */
export interface Scan {
  scope: SelectScope;
  select: Select;
  isAggregated: boolean;
  /** What it groups by, without constants. */
  keys: Expression[];
  /** The terms of its `WHERE`. */
  terms: Expression[];
  /** Equal for scans with the same `FROM`. */
  source: string;
  /** Equal for scans that have the same `FROM` and the same grouping. */
  kind: string;
}

/** Returns the scans of a statement that share their source with another scan. */
export const repeatedScansOf = memoized((semantics: Semantics): Map<Select, Scan> => {
  const bySource = new Map<string, SelectScope[]>();
  for (const scope of semantics.selects) {
    const [first] = scope.inputs;
    if (first && first.kind !== 'array' && first.kind !== 'computed') addTo(bySource, sourceOf(first), scope);
  }
  const scans = [...bySource.values()].flatMap((scopes) =>
    scopes.length > 1 ? scopes.flatMap((scope) => scanOf(semantics, scope) ?? []) : [],
  );
  return new Map(repeatedIn(scans, ({ source }) => source).flatMap((alike) => alike.map((scan) => [scan.select, scan] as const)));
});

/** Whether a scan returns no row for an empty input. */
export function hasGroups({ select: { groupBy, distinct }, keys }: Scan): boolean {
  return groupBy ? (groupBy.all ? keys.length > 0 : groupBy.keys.length > 0) : distinct;
}

/** The groups of two or more that share a key. */
export function repeatedIn<Element>(elements: Element[], keyOf: (element: Element) => string): [Element, ...Element[]][] {
  const groups = new Map<string, Element[]>();
  for (const element of elements) addTo(groups, keyOf(element), element);
  return [...groups.values()].filter((group): group is [Element, ...Element[]] => group.length > 1);
}

/** Returns the scan if a query is only that scan, with nothing before or after it. */
export function scanIn(semantics: Semantics, query: Query | undefined): Scan | undefined {
  if (!query || query.with || query.limit || query.pipes.length > 0) return undefined;
  // `ORDER BY` can be ignored only in a CTE or a subquery in `FROM`.
  if (query.orderBy.length > 0 && semantics.readersOf(query).length === 0) return undefined;
  const { body } = query;
  if (body.kind === 'parenthesized-query') return scanIn(semantics, body.query);
  return body.kind === 'select' ? repeatedScansOf(semantics).get(body) : undefined;
}

/** Like `scanIn`, for an input. Returns undefined for a CTE with another reader, because it would still be evaluated. */
export function scanAt(semantics: Semantics, input: Input): Scan | undefined {
  const { query } = input;
  const isOnlyReader = query && semantics.readersOf(query).length === 1 && !isSampled(input);
  return isOnlyReader ? scanIn(semantics, query) : undefined;
}

/** Returns a signature that is the same for the same expression in two scans of one kind. */
export function signatureIn(semantics: Semantics, node: Node): string {
  return once(signatures(semantics), node, () => {
    // The first input of a subquery is not the first of the scan.
    const inner = semantics.inputsIn(node);
    return semantics.signatureOf(node, (input) => `${input.index} ${inner.indexOf(input)}`);
  });
}

const signatures = memoized<Semantics, Map<Node, string>>(() => new Map());

/** Splits the filters into the terms that all scans share, taken from the first scan, and each scan's own terms. */
export function filtersOf(
  semantics: Semantics,
  scans: Scan[],
  loop?: Loop,
): { common: Expression[]; own: Map<Scan, Expression[]> } {
  const ofScans = scans.map(({ terms }) => new Set(terms.map((term) => signatureIn(semantics, term))));
  const shared = new Set([...(ofScans[0] ?? [])].filter((term) => ofScans.every((each) => each.has(term))));
  const isCommon = (term: Expression): boolean =>
    shared.has(signatureIn(semantics, term)) && !loop?.varies(semantics.textOf(term));
  return {
    common: scans[0]?.terms.filter(isCommon) ?? [],
    own: new Map(scans.map((scan) => [scan, scan.terms.filter((term) => !isCommon(term))])),
  };
}

/**
 * Returns the grouping keys. `DISTINCT` groups by all of its columns. Returns undefined if it does more than that, or if its
 * columns are not all listed.
 */
function keysOf(semantics: Semantics, select: Select): Expression[] | undefined {
  const values = select.items.map(({ expression }) => expression);
  const isKey = ({ kind }: Expression): boolean => kind !== 'literal';
  if (!select.distinct) return groupKeysOf(semantics, select).filter(isKey);
  // Without the `DISTINCT`, `1.5` could take the type NUMERIC from another branch.
  if (values.some(isFloatLiteral)) return undefined;
  if (semantics.isAggregated(select))
    return select.groupBy && tellsRowsApart(semantics, select, values) ? groupKeysOf(semantics, select).filter(isKey) : undefined;
  const keys = values.filter(isKey);
  const isWritten = (key: Expression): boolean =>
    key.kind !== 'star' &&
    semantics.columnsIn(key).length > 0 &&
    findAll(key, 'template').length + findAll(key, 'subquery').length === 0;
  return keys.length > 0 && keys.every(isWritten) ? keys : undefined;
}

export function sourceOf({ node, cte, kind }: Input): string {
  if (cte) return `${cte.start}`;
  return node.kind === 'table' ? tableKeyOf(node.name) : kind;
}

/** `top` is the window of a `QUALIFY` that the caller handles itself, as it does outer columns with `allowsOuter`. */
export function scanOf(semantics: Semantics, scope: SelectScope, top?: Window, allowsOuter = false): Scan | undefined {
  const { node: select, inputs } = scope;
  const { from, groupBy } = select;
  const isPlain = !((select.qualify && !top) || select.valueTable || select.privacy || groupBy?.hasSets);
  if (!from || !isPlain || semantics.multiRowCallsOf(select).some(({ over }) => over && over !== top)) return undefined;
  // One row of each key is distinct already.
  const keys = top ? [] : keysOf(semantics, select);
  if (!keys) return undefined;
  const isCorrelated = semantics.usesIn(select).some(({ owner }) => owner.inputs.some(({ node }) => !contains(select, node)));
  const read = semantics.inputsIn(from);
  if ((isCorrelated && !allowsOuter) || read.some(({ cte }) => cte && contains(cte, select)) || semantics.hasRandom(select))
    return undefined;
  const isAggregated = (select.distinct && !top) || semantics.isAggregated(select);
  // A single table may have any alias. Any other `FROM` must be written the same way in each scan.
  const isOneTable = inputs.length === 1 && from.kind === 'table' && !from.systemTime;
  const written = isOneTable ? [] : semantics.wordsIn(from);
  const grouping = isAggregated && [...new Set(keys.map((key) => signatureIn(semantics, key)))].sort();
  const source = JSON.stringify([read.map(sourceOf), written]);
  return {
    scope,
    select,
    isAggregated,
    keys,
    terms: termsOf(select.where, 'AND'),
    source,
    kind: source + JSON.stringify(grouping),
  };
}
