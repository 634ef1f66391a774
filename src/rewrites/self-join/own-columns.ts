import { columnKeyOf, comparisonsBetween, partnersOf } from '../../semantics/joins/comparisons';
import { itemNamed, plainSelectOf, starsOf } from '../../semantics/readers';
import type { Input, ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { SelfJoin } from './sites';
import { isSameSource } from './twins';

/** Columns that another query computes from the same rows. */
export interface OwnColumns {
  kind: 'columns';
  inner: SelectScope;
}

type Found = Pick<SelfJoin<OwnColumns>, 'left' | 'keys' | 'equalities' | 'purpose'>;

/**
 * Finds `t JOIN (SELECT id, CASE … END AS c FROM t) USING (id)`. Ignores a query that also returns plain columns, or that
 * filters and has no window, because it probably matches a row with other rows.
 */
export function ownColumnsAt(semantics: Semantics, join: ScopedJoin, right: Input): Found | undefined {
  const inner = /^(LEFT|INNER)$/.test(join.node.type) ? plainSelectOf(semantics, right) : undefined;
  const [source, another] = inner?.inputs ?? [];
  if (!inner || !source || another || !right.query || semantics.readersOf(right.query).length > 1) return undefined;
  const { node: select } = inner;
  const left = partnersOf(semantics, join, right).find((each) => isSameSource(each, source));
  if (!left || select.qualify || select.distinct || semantics.isAggregated(select) || starsOf(select).length > 0)
    return undefined;
  if (select.where && semantics.multiRowCallsOf(select).length === 0) return undefined;
  const givenAs = (name: string | undefined): string | undefined => {
    const value = itemNamed(select, name)?.expression;
    return value && columnKeyOf(semantics, value);
  };
  const equalities = comparisonsBetween(semantics, left, right);
  const pairs = [
    ...join.using.map(({ name, left: owner }) => [owner.inputs[0] === left ? name.key : undefined, givenAs(name.key)]),
    ...equalities.map(({ operator, first, second }) => [
      operator === '=' ? columnKeyOf(semantics, first) : undefined,
      givenAs(columnKeyOf(semantics, second)),
    ]),
  ];
  const keys = pairs.flatMap(([own, other]) => (own !== undefined && own === other ? own : []));
  const others = select.items.filter(({ expression }) => !keys.includes(columnKeyOf(semantics, expression) ?? ''));
  const areComputed = others.length > 0 && others.every(({ expression }) => !columnKeyOf(semantics, expression));
  return keys.length > 0 && keys.length === pairs.length && areComputed
    ? { left, keys, equalities, purpose: { kind: 'columns', inner } }
    : undefined;
}
