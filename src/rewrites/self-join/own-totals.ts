import { groupedBy } from '../../format/collections';
import { groupKeysOf } from '../../semantics/grouping';
import { columnKeyOf, comparisonsIn, partnersOf, soleInputOf, type Comparison } from '../../semantics/joins/comparisons';
import { itemNamed, plainSelectOf } from '../../semantics/readers';
import { nullingJoin, sideOf } from '../../semantics/scope/conditions';
import { inputsNear, soleOwner, type Input, type NameUse, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Range } from '../../syntax/range';
import type { Call, Expression } from '../../syntax/tree';
import { areDatesOrTimes } from '../as-of/time';
import { isFixedWith } from '../joins/templates';
import { scanOf, type Scan } from '../one-pass/scans';
import { sameRowsOf, type SameRows } from './same-rows';
import type { SelfJoin } from './sites';
import { spellingOf } from './twins';

/** The aggregates that accept an `OVER` and skip NULLs. */
const HAS_WINDOW = /^(SUM|AVG|MIN|MAX|COUNT|COUNTIF|LOGICAL_(AND|OR)|STDDEV\w*|VAR\w+)$/;

export interface OwnTotals extends Filters {
  kind: 'totals';
  /** Without the terms that the rows have already passed. */
  scan: Scan;
  rows: SameRows;
  /** The keys of the scan that a row's own must be equal to. */
  equalKeys: Expression[];
  /** The columns that are matched with their own `MIN` or `MAX`. */
  extremes: string[];
  /** Set if a row is matched without all the keys. It then matches only its own group if it is unique on these columns. */
  uniqueOn?: string[];
}

interface Filters {
  /** The terms of the totals' filter that the rows must pass too. */
  shared: Expression[];
  /** The same terms, in the `WHERE` of the rows' query. */
  repeated: Expression[];
  /** The other terms on the rows, without those on the keys, which pass through a window. */
  narrowing: Expression[];
}

type Found = Pick<SelfJoin<OwnTotals>, 'left' | 'right' | 'keys' | 'equalities' | 'purpose'>;

/** Finds `t JOIN (SELECT k, SUM(x) FROM t WHERE … GROUP BY k) USING (k)`, in which a row can match only its own group. */
export function ownTotalsAt(semantics: Semantics, join: ScopedJoin, right: Input): Found | undefined {
  const first = join.middle === 1 && /^(INNER|LEFT)$/.test(join.node.type) ? join.scope.inputs[0] : undefined;
  const partners = (): Input[] =>
    [...new Set([...inputsNear(right), ...partnersOf(semantics, join, right)])].filter((input) => sideOf(join, input) === 'left');
  return totalsAt(semantics, join, right, partners) ?? (first && totalsAt(semantics, join, first, () => [right]));
}

function totalsAt(semantics: Semantics, join: ScopedJoin, totals: Input, partners: () => Input[]): Found | undefined {
  const inner = plainSelectOf(semantics, totals);
  if (!inner || !hasWindowForm(semantics, inner) || !totals.query || semantics.readersOf(totals.query).length > 1)
    return undefined;
  return partners().flatMap((left) => {
    const rows = sameRowsOf(semantics, left, inner);
    const scan = rows && scanOf(semantics, inner);
    return (scan && joinedOnKeys(semantics, join, left, totals, withoutApplied(scan, rows), rows)) ?? [];
  })[0];
}

/** Whether a query aggregates one input, and each aggregate can be a window function. */
export function hasWindowForm(semantics: Semantics, { node, inputs }: SelectScope): boolean {
  const isWindow = ({ name, modifiers, over }: Call): boolean =>
    !over && HAS_WINDOW.test(name) && modifiers.every((word) => word === 'DISTINCT');
  return inputs.length === 1 && semantics.multiRowCallsOf(node).length > 0 && semantics.multiRowCallsOf(node).every(isWindow);
}

export function withoutApplied(scan: Scan, { applied }: SameRows): Scan {
  return { ...scan, terms: scan.terms.filter((term) => !applied.includes(term)) };
}

/** Returns the argument of a total that is the `MIN` or `MAX` of the column with this name. */
export function extremeOf(semantics: Semantics, total: Expression | undefined, column: string): Expression | undefined {
  const call = total && unparenthesized(total);
  const value = call?.kind === 'call' && /^(MIN|MAX)$/.test(call.name) ? call.args[0] : undefined;
  return value && columnKeyOf(semantics, value) === column ? value : undefined;
}

/** Whether a key is a date that is computed from these columns alone, so that rows which agree on them share the key. */
export function followsFrom(semantics: Semantics, key: Expression, columns: string[]): boolean {
  const isKnown = (use: NameUse): boolean => use.kind === 'column' && columns.includes(use.name.key);
  const uses = semantics.columnsIn(key);
  return key.kind === 'call' && uses.length > 0 && uses.every(isKnown) && areDatesOrTimes(semantics.types, [key]);
}

function joinedOnKeys(
  semantics: Semantics,
  join: ScopedJoin,
  left: Input,
  right: Input,
  scan: Scan,
  rows: SameRows,
): Found | undefined {
  const mayBeNulled = nullingJoin(left) !== undefined;
  const where = mayBeNulled ? [] : join.scope.filters.flatMap((filter) => termsOf(filter, 'AND'));
  const on = termsOf(join.node.on, 'AND');
  const terms = [...on, ...where].filter((term) => isFixedWith(semantics, join.node, term));
  const totalOf = (name: string | undefined): Expression | undefined => itemNamed(scan.select, name)?.expression;
  const groupOf = (value: Expression | undefined): Expression | undefined =>
    value && scan.keys.find((key) => semantics.signatureOf(key) === semantics.signatureOf(value));
  const matched = new Set<string>();
  const keys: string[] = [];
  const extremes: string[] = [];
  const equalities: Comparison[] = [];
  for (const { name, left: owner } of join.using) {
    const key = groupOf(totalOf(name.key));
    // The totals show that the source has the column, and `USING` takes that of the first input.
    const isFirst = left.index === join.start && !mayBeNulled && owner.inputs.includes(left);
    if (left.index < right.index && soleOwner(owner) !== left && !isFirst) continue;
    if (extremeOf(semantics, totalOf(name.key), name.key)) extremes.push(name.key);
    if (!key || columnKeyOf(semantics, key) !== name.key) continue;
    matched.add(semantics.signatureOf(key));
    keys.push(name.key);
  }
  for (const equality of terms.flatMap((node) => comparisonsIn({ node })).filter(({ operator }) => operator === '=')) {
    const { first, second } = equality;
    const [own, other] = soleInputOf(semantics, first) === left ? [first, second] : [second, first];
    if (soleInputOf(semantics, own) !== left || soleInputOf(semantics, other) !== right) continue;
    const [column, total] = [columnKeyOf(semantics, own), totalOf(columnKeyOf(semantics, other))];
    if (column && extremeOf(semantics, total, column)) extremes.push(column);
    const key = groupOf(total);
    // An expression can have a value in a row of NULLs, which is in no group.
    if (!key || spellingOf(semantics, own) !== spellingOf(semantics, key) || (mayBeNulled && !column)) continue;
    matched.add(semantics.signatureOf(key));
    equalities.push(equality);
    if (column) keys.push(column);
  }
  const groups = groupKeysOf(semantics, scan.select).filter(({ kind }) => kind !== 'literal');
  const isOnAllKeys = groups.every((key) => matched.has(semantics.signatureOf(key)) || followsFrom(semantics, key, extremes));
  // Any other condition shows that the extreme alone does not identify a row.
  const conditions = join.using.length + on.filter((term) => semantics.ownersIn(term).has(right)).length;
  const isOnExtreme = extremes.length > 0 && conditions <= extremes.length + keys.length && !mayBeNulled;
  if (!(isOnAllKeys || isOnExtreme) || (mayBeNulled && groups.length === 0)) return undefined;
  // Totals that come before a `LEFT JOIN` to all of their own rows always have a match, unless a key is NULL.
  const isKept = join.node.type === 'LEFT' && right.index < left.index;
  const isOnKeysOnly = on.length === equalities.length && join.using.length + on.length === matched.size && isOnAllKeys;
  if (isKept && !(isOnKeysOnly && scan.terms.length === 0 && !scan.select.having && keys.length === matched.size))
    return undefined;
  const filters = filtersOn(semantics, left, scan, keys, join.node, (term) => semantics.ownersIn(term).has(right));
  const equalKeys = scan.keys.filter((key) => matched.has(semantics.signatureOf(key)));
  const uniqueOn = isOnAllKeys ? undefined : [...keys, ...extremes];
  return { left, right, keys, equalities, purpose: { kind: 'totals', scan, rows, equalKeys, extremes, uniqueOn, ...filters } };
}

/** Compares the filters on some rows with those of their totals, which are read at `place`. */
export function filtersOn(
  semantics: Semantics,
  input: Input,
  scan: Scan,
  keys: string[],
  place: Range,
  readsTotals: (term: Expression) => boolean,
): Filters {
  const { joins, filters } = input.scope;
  const where = nullingJoin(input) ? [] : filters.flatMap((filter) => termsOf(filter, 'AND'));
  const isOwn = (term: Expression): boolean => soleInputOf(semantics, term) === input;
  const totals = groupedBy(scan.terms, (term) => spellingOf(semantics, term));
  const repeated = where.filter(
    (term) => isOwn(term) && totals.has(spellingOf(semantics, term)) && isFixedWith(semantics, place, term),
  );
  const spellings = new Set(repeated.map((term) => spellingOf(semantics, term)));
  const tests = joins.flatMap(({ node }) => (node.type === 'INNER' ? termsOf(node.on, 'AND') : []));
  const narrowing = [...where, ...tests.filter(isOwn)].filter(
    (term) =>
      !readsTotals(term) &&
      semantics.columnsIn(term).some(({ owner, name }) => owner.inputs.includes(input) && !keys.includes(name.key)) &&
      !spellings.has(spellingOf(semantics, term)),
  );
  return { shared: scan.terms.filter((term) => spellings.has(spellingOf(semantics, term))), repeated, narrowing };
}
