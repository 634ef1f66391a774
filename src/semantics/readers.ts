import { groupedBy, memoized, weaklyMemoized } from '../format/collections';
import { isTuple, nameOfItem, unparenthesized } from '../syntax/predicates';
import { contains, type Range } from '../syntax/range';
import type { Cte, Expression, Item, Node, Query, QueryBody, Select, SetOperation, Star } from '../syntax/tree';
import type { Input, Resolution, Scope, Shape } from './scope/model';
import { shapeOfItems } from './scope/shapes';
import type { Semantics } from './semantics';

/** Where the rows of a `SELECT` go. */
export interface ResultUse {
  /** The inputs that read them. None when they are the statement's result. */
  readers: Input[];
  /**
   * Whether something else reads them in a way that is not followed: an expression, pipe operators, `BY NAME`, or an `ORDER BY`
   * outside the query's parentheses.
   */
  isUntraced: boolean;
  /** Whether whole rows are compared on the way, by `DISTINCT` or a set operation. */
  comparesRows: boolean;
  /** Whether there is a `LIMIT` on the way, so that keeping a row depends on the other rows. */
  isLimited: boolean;
  /** Whether a set operation on the way merges its columns with others. */
  isOperand: boolean;
  /** The readers' name for a column. After a set operation it is the first operand's. */
  rename: (key: string) => string | undefined;
}

/** Returns the expression of the select list that a key names, or else the key. A field of that expression stays as it is. */
export function valueOfKey(semantics: Semantics, key: Expression): Expression {
  const use = semantics.useOf(key);
  return use?.item && use.path.parts.at(-1) === use.name ? use.item.expression : unparenthesized(key);
}

export function resultUseOf(semantics: Semantics, select: Select): ResultUse {
  const resultUse: ResultUse = {
    readers: [],
    isUntraced: false,
    comparesRows: select.distinct,
    isLimited: false,
    isOperand: false,
    rename: (key) => key,
  };
  let child: Node = select;
  let isLaterOperand = false;
  for (const parent of semantics.ancestorsOf(select)) {
    if (parent.kind === 'set-operation') {
      resultUse.isOperand = true;
      resultUse.comparesRows ||= parent.operator !== 'UNION ALL';
      resultUse.isUntraced ||= parent.byName;
      isLaterOperand ||= parent.operands[0] !== child;
    } else if (parent.kind === 'query') {
      resultUse.isUntraced ||= parent.pipes.length > 0 || (child.kind === 'parenthesized-query' && parent.orderBy.length > 0);
      resultUse.isLimited ||= parent.limit !== undefined;
    } else if (parent.kind !== 'parenthesized-query') {
      resultUse.isUntraced ||= !['cte', 'derived-table', 'query-statement', 'insert', 'create-table'].includes(parent.kind);
      break;
    }
    child = parent;
  }
  resultUse.readers = child.kind === 'query' ? semantics.readersOf(child) : [];
  resultUse.isUntraced ||= resultUse.readers.some(({ scope }) => scope.node.kind !== 'select');
  const [reader] = resultUse.readers;
  if (isLaterOperand && reader) resultUse.rename = renameByPosition(shapeOfSelect(semantics, select), reader.shape);
  return resultUse;
}

export function shapeOfSelect({ resolution }: Semantics, select: Select): Shape {
  return shapesIn(resolution)(select);
}

const shapesIn = memoized((resolution: Resolution) =>
  weaklyMemoized((select: Select): Shape => {
    const scope = resolution.scopeOf.get(select);
    if (!scope) throw new Error('A SELECT has no scope.');
    return shapeOfItems(select.items, scope, resolution);
  }),
);

function renameByPosition(own: Shape, read: Shape): ResultUse['rename'] {
  if (own.unknownRuns > 0 || read.unknownRuns > 0) return () => undefined;
  return (key) => read.columns[own.columns.findIndex(({ name }) => name?.key === key)]?.name?.key;
}

export function selectsOf(semantics: Semantics, body: QueryBody): Scope[] {
  if (body.kind === 'set-operation') return body.operands.flatMap((operand) => selectsOf(semantics, operand));
  if (body.kind === 'parenthesized-query') return selectsOf(semantics, body.query.body);
  const scope = body.kind === 'select' ? semantics.resolution.scopeOf.get(body) : undefined;
  return scope ? [scope] : [];
}

/** The scopes that give an input its rows: a query's, or that of a `PIVOT`. */
export function scopesOf(semantics: Semantics, { query, node }: Input): Scope[] {
  if (query) return selectsOf(semantics, query.body);
  return node.kind === 'table-operator' ? semantics.resolution.scopes.filter((scope) => scope.node === node) : [];
}

/** Some inputs and all that they read. `enters` says which queries to look into. */
export function inputsUnder(
  semantics: Semantics,
  inputs: Input[],
  enters: (scope: Scope, input: Input) => boolean = () => true,
): Input[] {
  const reached = new Set(inputs);
  for (const input of reached) {
    for (const scope of input.query ? selectsOf(semantics, input.query.body) : [])
      if (enters(scope, input)) for (const inner of scope.inputs) reached.add(inner);
  }
  return [...reached];
}

/** Whether any of the inputs is a table, or is built from one. */
export function readsTable(semantics: Semantics, inputs: Input[]): boolean {
  return inputs.some((input) => tableReaders(semantics).has(input));
}

const tableReaders = memoized((semantics: Semantics) => {
  const readers = new Set<Input>();
  // Inner scopes come first.
  for (const input of semantics.inputs) {
    const inner = input.query ? selectsOf(semantics, input.query.body).flatMap(({ inputs }) => inputs) : [];
    if (input.kind === 'table' || inner.some((each) => readers.has(each))) readers.add(input);
  }
  return readers;
});

/** Returns the scope of an input that is one `SELECT`, with no `LIMIT` or pipe operator after it. */
export function plainSelectOf(semantics: Semantics, { query }: Pick<Input, 'query'>): (Scope & { node: Select }) | undefined {
  const body = query && !query.limit && query.pipes.length === 0 ? query.body : undefined;
  const scope = body?.kind === 'select' ? semantics.resolution.scopeOf.get(body) : undefined;
  return scope as (Scope & { node: Select }) | undefined;
}

/** Returns the query inside parentheses that are all of a query. */
export function withoutParentheses(query: Query): Query {
  const { body, orderBy, limit, pipes } = query;
  const isBare = !query.with && !limit && orderBy.length + pipes.length === 0;
  return isBare && body.kind === 'parenthesized-query' ? withoutParentheses(body.query) : query;
}

/** Returns the `UNION`, `INTERSECT` or `EXCEPT` that gets all the rows of a `SELECT`, also through parentheses. */
export function setOperationAround(semantics: Semantics, select: Node): SetOperation | undefined {
  let parent = semantics.parentOf(select);
  while (parent?.kind === 'parenthesized-query' || (parent?.kind === 'query' && !parent.limit && parent.pipes.length === 0))
    parent = semantics.parentOf(parent);
  return parent?.kind === 'set-operation' ? parent : undefined;
}

export function itemNamed(select: Select, key: string | undefined): Item | undefined {
  return itemsNamed(select, key)[0];
}

export function itemsNamed(select: Select, key: string | undefined): Item[] {
  return key === undefined ? [] : (itemsByName(select).get(key) ?? []);
}

const itemsByName = memoized(({ items }: Select) => groupedBy(items, (item) => nameOfItem(item)?.key));

export const starsOf = memoized((select: Select): readonly Star[] =>
  select.items.flatMap(({ expression }) => (expression.kind === 'star' ? expression : [])),
);

export function starredInputs({ resolution }: Semantics, select: Select): Input[] {
  return starsOf(select).flatMap((star) => resolution.stars.get(star) ?? []);
}

/** The CTEs defined outside `ranges` that they read, directly or through one another, in the order written. */
export function ctesReadBy(semantics: Semantics, ranges: Range[]): Cte[] {
  const reached = new Set(ranges);
  const ctes = new Set<Cte>();
  for (const range of reached) {
    for (const { cte } of semantics.inputsIn(range)) {
      if (!cte || contains(range, cte)) continue;
      ctes.add(cte);
      reached.add(cte);
    }
  }
  return [...ctes].sort((first, second) => first.end - second.end);
}

/** Returns the column or named `STRUCT` field that an expression is. The fields of a tuple or a typed struct do not count. */
export function itemNamedBy(semantics: Semantics, expression: Expression): Item | undefined {
  const item = semantics.parentOf(expression);
  const list = item && semantics.parentOf(item);
  const names = list?.kind === 'select' || (list?.kind === 'struct' && !list.type && !isTuple(semantics.script.text, list));
  return item?.kind === 'item' && names ? item : undefined;
}
