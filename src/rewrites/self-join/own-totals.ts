import { groupedBy } from '../../format/collections';
import { groupKeysOf } from '../../semantics/grouping';
import { columnKeyOf, comparisonsIn, soleInputOf, type Comparison } from '../../semantics/joins/comparisons';
import { itemNamed, plainSelectOf } from '../../semantics/readers';
import { preserves } from '../../semantics/scope/conditions';
import { leftOf, soleOwner, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { termsOf } from '../../syntax/predicates';
import type { Call, Expression } from '../../syntax/tree';
import { isFixedWith } from '../joins/templates';
import { scanOf, type Scan } from '../one-pass/scans';
import type { SelfJoin } from './sites';
import { areTwins, isSameSource } from './twins';

/** The aggregates that accept an `OVER` and skip NULLs. */
const HAS_WINDOW = /^(SUM|AVG|MIN|MAX|COUNT|COUNTIF|LOGICAL_(AND|OR)|STDDEV\w*|VAR\w+)$/;

export interface OwnTotals {
  kind: 'totals';
  scan: Scan;
  /** The terms of the totals' filter that the joined rows must pass too. */
  shared: Expression[];
  /** The other terms on the joined rows, without those on the keys, which pass through a window. */
  narrowing: Expression[];
}

type Found = Pick<SelfJoin<OwnTotals>, 'left' | 'keys' | 'equalities' | 'purpose'>;

/** Finds `t JOIN (SELECT k, SUM(x) FROM t WHERE … GROUP BY k) USING (k)`, in which a row can match only its own group. */
export function ownTotalsAt(semantics: Semantics, join: ScopedJoin, right: Input): Found | undefined {
  const inner = plainSelectOf(semantics, right);
  const [source, another] = inner?.inputs ?? [];
  if (!inner || !source || another || !right.query || semantics.readersOf(right.query).length > 1) return undefined;
  const folds = semantics.foldsOf(inner.node);
  if (folds.length === 0 || !folds.every(hasWindowForm)) return undefined;
  const lefts = leftOf(join).filter((left) => isSameSource(left, source));
  const scan = lefts.length > 0 ? scanOf(semantics, inner) : undefined;
  return scan && lefts.flatMap((left) => joinedOnKeys(semantics, join, left, right, scan) ?? [])[0];
}

function hasWindowForm({ name, modifiers, over }: Call): boolean {
  return !over && HAS_WINDOW.test(name) && modifiers.every((word) => word === 'DISTINCT');
}

function joinedOnKeys(semantics: Semantics, join: ScopedJoin, left: Input, right: Input, scan: Scan): Found | undefined {
  const { joins, filters } = join.scope;
  const mayBeNulled = joins.some(
    (each) => each.start <= left.index && left.index < each.end && preserves(each, left.index < each.middle ? 'right' : 'left'),
  );
  const where = mayBeNulled ? [] : filters.flatMap((filter) => termsOf(filter, 'AND'));
  const terms = [...termsOf(join.node.on, 'AND'), ...where].filter((term) => isFixedWith(semantics, join.node, term));
  const groupOf = (name: string | undefined): Expression | undefined => {
    const value = itemNamed(scan.select, name)?.expression;
    return value && scan.keys.find((key) => semantics.signatureOf(key) === semantics.signatureOf(value));
  };
  const matched = new Set<string>();
  const keys: string[] = [];
  const equalities: Comparison[] = [];
  for (const { name, left: owner } of join.using) {
    const key = groupOf(name.key);
    // The totals show that the source has the column, and `USING` takes that of the first input.
    const isOwn = soleOwner(owner) === left || (left.index === join.start && !mayBeNulled && owner.inputs.includes(left));
    if (!key || !isOwn || columnKeyOf(semantics, key) !== name.key) continue;
    matched.add(semantics.signatureOf(key));
    keys.push(name.key);
  }
  for (const equality of terms.flatMap((node) => comparisonsIn({ node })).filter(({ operator }) => operator === '=')) {
    const { first, second } = equality;
    const [own, other] = soleInputOf(semantics, first) === left ? [first, second] : [second, first];
    const key = soleInputOf(semantics, other) === right ? groupOf(columnKeyOf(semantics, other)) : undefined;
    const column = columnKeyOf(semantics, own);
    // An expression can have a value in a row of NULLs, which is in no group.
    if (!key || soleInputOf(semantics, own) !== left || !areTwins(semantics, own, key) || (mayBeNulled && !column)) continue;
    matched.add(semantics.signatureOf(key));
    equalities.push(equality);
    if (column) keys.push(column);
  }
  const groups = groupKeysOf(semantics, scan.select).filter(({ kind }) => kind !== 'literal');
  if (!groups.every((key) => matched.has(semantics.signatureOf(key))) || (mayBeNulled && groups.length === 0)) return undefined;

  const own = where.filter((term) => soleInputOf(semantics, term) === left);
  // Twins are spelled alike, so each term is compared only with those of its spelling.
  const spelled = (term: Expression): string => semantics.signatureOf(term, () => '');
  const fixed = new Set(terms);
  const isShared = (term: Expression, total: Expression): boolean => fixed.has(term) && areTwins(semantics, term, total);
  const ownBySpelling = groupedBy(own, spelled);
  const shared = scan.terms.filter((total) => ownBySpelling.get(spelled(total))?.some((term) => isShared(term, total)));
  const sharedBySpelling = groupedBy(shared, spelled);
  const tests = joins.flatMap(({ node }) => (node.type === 'INNER' ? termsOf(node.on, 'AND') : []));
  const narrowing = [...where, ...tests.filter((term) => soleInputOf(semantics, term) === left)].filter(
    (term) =>
      !semantics.ownersIn(term).has(right) &&
      semantics.columnsIn(term).some(({ owner, name }) => owner.inputs.includes(left) && !keys.includes(name.key)) &&
      !sharedBySpelling.get(spelled(term))?.some((total) => isShared(term, total)),
  );
  return { left, keys, equalities, purpose: { kind: 'totals', scan, shared, narrowing } };
}
