import { nameOfItem, unparenthesized } from '../../syntax/predicates';
import { sideOf, type Condition } from '../../semantics/scope/conditions';
import { soleOwner, type Input, type Scope, type ScopedJoin } from '../../semantics/scope/model';
import type { Expression, Item, Select } from '../../syntax/tree';
import { isAggregate } from '../../semantics/functions';
import { findAll, outsideSubqueries } from '../../syntax/walk';
import type { Semantics } from '../../semantics/semantics';

/** A comparison of one input's value with another's. */
export interface Comparison extends Condition {
  operator: string;
  /** The operand over the first input, and the one over the second. The operator reads from `first` to `second`. */
  first: Expression;
  second: Expression;
}

const MIRRORED: Record<string, string | undefined> = { '=': '=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

/** The one input whose columns an expression surely reads. */
export function soleInputOf(semantics: Semantics, expression: Expression): Input | undefined {
  const [input, ...others] = semantics.columnsIn(expression).map(({ owner }) => soleOwner(owner));
  return others.every((other) => other === input) ? input : undefined;
}

export function comparisonsBetween(semantics: Semantics, one: Input, other: Input): Comparison[] {
  return semantics.conditionsOn(other).flatMap((condition) => {
    const test = unparenthesized(condition.node);
    const pairs: [Expression, string, Expression][] =
      test.kind === 'binary'
        ? [[test.left, test.operator, test.right]]
        : test.kind === 'between' && !test.negated
          ? [
              [test.operand, '>=', test.low],
              [test.operand, '<=', test.high],
            ]
          : [];
    return pairs.flatMap(([left, operator, right]): Comparison[] => {
      const [mirrored, leftInput, rightInput] = [MIRRORED[operator], soleInputOf(semantics, left), soleInputOf(semantics, right)];
      if (mirrored && leftInput === one && rightInput === other) return [{ ...condition, operator, first: left, second: right }];
      return mirrored && leftInput === other && rightInput === one
        ? [{ ...condition, operator: mirrored, first: right, second: left }]
        : [];
    });
  });
}

/** The inputs on a join's left that a condition or a `USING` ties to one on its right. */
export function partnersOf(semantics: Semantics, join: ScopedJoin, right: Input): Input[] {
  const named = [
    ...semantics.conditionsOn(right).flatMap(({ node }) => [...semantics.ownersIn(node)]),
    ...join.using.flatMap(({ left }) => left.inputs),
  ];
  return [...new Set(named)].filter((input) => sideOf(join, input) === 'left');
}

/** The lower-case name of a bare column. */
export function columnKeyOf(semantics: Semantics, expression: Expression): string | undefined {
  const use = semantics.useOf(expression);
  return use?.kind === 'column' && use.path.parts.at(-1) === use.name ? use.name.key : undefined;
}

/** The select list's own expressions for `GROUP BY`'s ordinals and aliases. */
export function groupKeysOf(semantics: Semantics, { groupBy, items }: Select): Expression[] {
  if (groupBy?.all)
    return items
      .filter((item) => !holdsAggregate(item) && semantics.columnsIn(item).length > 0)
      .map(({ expression }) => expression);
  return (groupBy?.keys ?? []).map(({ expression }) => {
    const item =
      expression.kind === 'literal' ? items[Number(semantics.textOf(expression)) - 1] : semantics.useOf(expression)?.item;
    return item?.expression ?? expression;
  });
}

export function holdsAggregate(item: Item): boolean {
  return findAll(item, 'call', outsideSubqueries).some(isAggregate);
}

/** The `SELECT` that an input is, where nothing follows it. */
export function plainSelectOf(semantics: Semantics, { query }: Input): (Scope & { node: Select }) | undefined {
  const body = query && !query.limit && query.pipes.length === 0 ? query.body : undefined;
  const scope = body?.kind === 'select' ? semantics.resolution.scopeOf.get(body) : undefined;
  return scope as (Scope & { node: Select }) | undefined;
}

export function itemNamed({ items }: Select, key: string | undefined): Item | undefined {
  return key === undefined ? undefined : items.find((item) => nameOfItem(item)?.key === key);
}

/** The two inputs of a `FROM` that is one join and nothing else. */
export function soleJoinOf({ inputs, joins }: Scope): { join: ScopedJoin; left: Input; right: Input } | undefined {
  const [[join], [left, right, third]] = [joins, inputs];
  return join && left && right && !third && right.kind !== 'array' && left.kind !== 'array' ? { join, left, right } : undefined;
}
