import { windowChainOf } from '../../semantics/grouping';
import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Call, Expression, Node, OrderItem, Select } from '../../syntax/tree';
import { numberIn } from '../joins/band';
import { refuse } from '../refusal';
import { areSame } from './time';
import { inSource, readerOf, type Reader } from './reader';

export type SortKey = Pick<OrderItem, 'expression' | 'descending' | 'nulls'>;

/** A ranking or an aggregate that may depend only on the first rows in some order. */
export interface Picker {
  call: Call;
  order: SortKey[];
  /** Whether the call returns the sort key itself, as `MAX` does. It then makes no difference which tied row is picked. */
  givesKey: boolean;
  /** The query that contains the call. */
  select: Select;
  /** Set if `select` is not the query with the join. `order` then uses the expressions of the query with the join. */
  reader?: Reader;
}

export const RANKINGS = /^(ROW_NUMBER|(DENSE_)?RANK)$/;

/** Returns the pickers of the `SELECT` that contains a join, or of the only query that reads the joined rows. */
export function pickersOver(semantics: Semantics, select: Select): Picker[] {
  const reader = readerOf(semantics, select);
  return pickersOf(semantics, reader?.select ?? select, reader);
}

/** The rankings of a `SELECT`, and its aggregates that take one row. */
export function pickersOf(semantics: Semantics, select: Select, reader?: Reader): Picker[] {
  return semantics.multiRowCallsOf(select).flatMap((call) => {
    const givesKey = /^M(AX|IN)$/.test(call.name);
    const written = call.over ? orderOfWindow(semantics, select, call) : orderOfAggregate(semantics, call);
    const order = written.map((key) => ({ ...key, expression: inSource(semantics, reader, key.expression) }));
    return order.length > 0 ? { call, order, givesKey, select, reader } : [];
  });
}

/**
 * Refuses `IGNORE NULLS`, which may skip the nearest row for an older one, unless the value is never NULL in the joined rows.
 */
export function requireNoSkips(
  semantics: Semantics,
  { call, order, reader }: Pick<Picker, 'call' | 'order' | 'reader'>,
  terms: Expression[],
): void {
  const [argument] = call.modifiers.includes('IGNORE NULLS') ? call.args : [];
  const value = argument && inSource(semantics, reader, unparenthesized(argument));
  if (!value || value.kind === 'struct' || (order.length === 1 && order.some((key) => areSame(semantics, key.expression, value))))
    return;
  const isTested = (test: Expression): boolean =>
    test.kind === 'is' && test.test === 'NULL' && test.negated && areSame(semantics, test.operand, value);
  if (!terms.map(unparenthesized).some(isTested))
    refuse(
      'query-shape',
      `\`IGNORE NULLS\` picks another row if ${semantics.quote(value)} is NULL in the row that is nearest in time. Add an \`IS NOT NULL\` test of it to the join condition, if that gives the result you need.`,
    );
}

function orderOfWindow(semantics: Semantics, select: Select, call: Call): SortKey[] {
  const windows = call.over ? windowChainOf(select, call.over) : [];
  const order = windows.flatMap(({ orderBy }) => orderBy);
  const words = windows
    .map((window) =>
      semantics
        .tokensIn(window)
        .map(({ key }) => key)
        .join(' '),
    )
    .join(' ');
  const hasFrame = /\b(ROWS|RANGE)\b/.test(words);
  const isWhole = words.includes('BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING');
  const isFromStart = !hasFrame || isWhole || /(ROWS|RANGE) UNBOUNDED PRECEDING|UNBOUNDED PRECEDING AND CURRENT ROW/.test(words);
  if (RANKINGS.test(call.name) || (call.name === 'FIRST_VALUE' && isFromStart && !call.modifiers.includes('IGNORE NULLS')))
    return order.map((key) => sortKeyOf(semantics, key));
  if (call.name === 'LAST_VALUE' && isWhole && !call.modifiers.includes('IGNORE NULLS'))
    return order.map(({ expression, descending }) => sortKeyOf(semantics, { expression, descending: !descending }));
  return order.length === 0 && !hasFrame ? orderOfAggregate(semantics, call) : [];
}

function orderOfAggregate(semantics: Semantics, call: Call): SortKey[] {
  const { name, args, modifiers, modifierOperands } = call;
  const by = (expression: Expression | undefined, word: string): SortKey[] =>
    expression ? [sortKeyOf(semantics, { expression, descending: /^max/i.test(word) })] : [];
  const written = modifiers.filter((modifier) => !modifier.endsWith(' NULLS')).join();
  const [last] = modifierOperands.slice(-1) as Expression[];
  if (/^M(AX|IN)(_BY)?$/.test(name)) return /^(DISTINCT)?$/.test(written) ? by(args.at(-1), name) : [];
  if (name === 'ANY_VALUE' && written === 'HAVING' && last) return by(last, semantics.textOf(semantics.tokenAt(last.start, -1)));
  const isLimited = written === 'ORDER BY,LIMIT' && last && numberIn(semantics, last) === 1;
  const isOne = isLimited || (written === 'ORDER BY' && takesFirstElement(semantics, semantics.parentOf(call)));
  return name === 'ARRAY_AGG' && isOne
    ? modifierOperands.flatMap((key) => (key.kind === 'order-item' ? sortKeyOf(semantics, key) : []))
    : [];
}

function takesFirstElement(semantics: Semantics, node: Node | undefined): boolean {
  if (node?.kind !== 'subscript') return false;
  const { index } = node;
  const [position = index] = index.kind === 'call' && /^(SAFE_)?(OFFSET|ORDINAL)$/.test(index.name) ? index.args : [];
  return numberIn(semantics, position) === (index.kind === 'call' && index.name.endsWith('ORDINAL') ? 1 : 0);
}

function sortKeyOf(semantics: Semantics, key: SortKey): SortKey {
  return { ...key, expression: meaningOf(semantics, key.expression) };
}

/** Resolves an alias of the select list to its expression. Returns any other expression unchanged. */
export function meaningOf(semantics: Semantics, expression: Expression): Expression {
  const use = semantics.useOf(expression);
  return unparenthesized((use?.kind === 'alias' && use.path.parts.length === 1 && use.item?.expression) || expression);
}
