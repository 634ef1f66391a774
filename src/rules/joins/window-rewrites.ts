import { quoteName } from '../../syntax/fragment';
import { edited, replacing, type Edit } from '../../syntax/edit';
import { termsOf } from '../../syntax/predicates';
import { contains, type Range } from '../../syntax/range';
import { columnOf, soleOwner, type Input, type NameUse, type ScopedJoin } from '../../semantics/scope/model';
import { fieldsOf } from '../../semantics/statement-index';
import type { Item, Path } from '../../syntax/tree';
import { itemNamed, type Comparison } from '../analysis/keys';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Fix } from '../rule';

/** A join of `left` to rows that come from the same source. */
export interface SelfJoin {
  scope: SelectScope;
  join: ScopedJoin;
  left: Input;
  right: Input;
  /** The columns that both sides share, in lower case. */
  keys: string[];
  /** The conditions that the window stands for. */
  equalities: Comparison[];
}

export function totalsAsWindows(semantics: Semantics, selfJoin: SelfJoin, inner: SelectScope): Fix | undefined {
  const { sql } = semantics;
  const column = columnWriter(selfJoin.left);
  const over = sql` OVER (PARTITION BY ${selfJoin.keys.map(column).join(', ')})`;
  const valueOf = ({ name }: NameUse): string | undefined => {
    const { expression } = itemNamed(inner.node, name.key) ?? {};
    if (!expression) return undefined;
    const edits = [
      ...semantics
        .columnsIn(expression)
        .map((use) => replacing({ start: use.path.start, end: use.name.end }, column(use.name.value))),
      ...semantics
        .foldsOf(inner.node)
        .flatMap((call) => (contains(expression, call) ? replacing({ start: call.end, end: call.end }, over) : [])),
    ];
    const text = edited(semantics.script.text, edits, expression);
    return expression.kind === 'call' || expression.kind === 'path' ? text : `(${text})`;
  };
  const isInner = selfJoin.join.node.type === 'INNER';
  const edits = withoutJoin(
    semantics,
    selfJoin,
    valueOf,
    isInner ? selfJoin.keys.map((key) => sql`${column(key)} IS NOT NULL`) : [],
  );
  const review = isInner
    ? 'All rows of a group go to one worker, which a very large group can overwhelm.'
    : 'Rows with a NULL key now get the totals of those rows, where the join gave NULL.';
  return edits && { title: 'Use a window function', review, edits };
}

/** The other row's `order` is `steps` from this one's. A range finds it across gaps, where `LAG` would take the nearest. */
export function neighbourAsWindow(semantics: Semantics, selfJoin: SelfJoin, order: string, steps: number): Fix | undefined {
  const { sql } = semantics;
  const { left, join, keys } = selfJoin;
  // `day - 1` is valid for a date too, and `RANGE` is not.
  if (!steps || typeOf(left, order) !== 'INT64') return undefined;
  const column = columnWriter(left);
  const bound = `${Math.abs(steps)} ${steps < 0 ? sql`PRECEDING` : sql`FOLLOWING`}`;
  const partition = keys.length > 0 ? sql`PARTITION BY ${keys.map(column).join(', ')} ` : '';
  const over = sql`OVER (${partition}ORDER BY ${column(order)} RANGE BETWEEN ${bound} AND ${bound})`;
  const hasNeighbour = join.node.type === 'INNER' ? [sql`COUNT(*) ${over} > 0`] : [];
  const edits = withoutJoin(semantics, selfJoin, ({ name }) => sql`ANY_VALUE(${column(name.value)}) ${over}`, [], hasNeighbour);
  const review = `It gives the same rows only if no two share ${[...keys, order].join(' and ')}, and none has NULL there.`;
  return edits && { title: 'Use a window function', review, edits };
}

/** Nothing unless table metadata, a cast or a counting function show it. */
function typeOf({ shape }: Input, key: string): string | undefined {
  const { metadata, expressions: [value, another] = [] } = columnOf(shape, key) ?? {};
  if (metadata || another) return metadata?.type;
  if (value?.kind === 'cast') return value.type.name;
  return value?.kind === 'call' && /^(ROW_NUMBER|(DENSE_)?RANK|COUNT(IF)?|UNIX_DATE)$/.test(value.name) ? 'INT64' : undefined;
}

function columnWriter({ alias }: Input): (name: string) => string {
  return (name) => `${alias ? `${quoteName(alias.value)}.` : ''}${quoteName(name)}`;
}

/** Drops the join and computes each of its columns with `valueOf`. Nothing unless the query is that plain. */
function withoutJoin(
  semantics: Semantics,
  { scope, join, left, right, keys, equalities }: SelfJoin,
  valueOf: (use: NameUse) => string | undefined,
  filters: string[],
  tests: string[] = [],
): Edit[] | undefined {
  const { sql } = semantics;
  const select = scope.node;
  const rest = termsOf(join.node.on, 'AND').filter((term) => !equalities.some(({ node }) => node === term));
  const uses = semantics.usesOf(right).filter(({ path }) => !equalities.some(({ node }) => contains(node, path)));
  const isPlain =
    scope.inputs.length === 2 &&
    left.alias &&
    !select.where &&
    !select.qualify &&
    select.windows.length === 0 &&
    !semantics.isAggregated(select) &&
    semantics.foldsOf(select).length === 0;

  const isOwn = (use: NameUse): boolean => {
    const holder = semantics.holderOf(use.path);
    return (
      use.kind === 'column' &&
      soleOwner(use.owner) === right &&
      fieldsOf(use).length === 0 &&
      (holder === select || holder === semantics.parentOf(select))
    );
  };
  const otherKeys = join.using.filter(({ name }) => !keys.includes(name.key));
  if (
    !isPlain ||
    // BigQuery joins on a float, but partitions no window by one.
    keys.some((key) => typeOf(left, key) === 'FLOAT64') ||
    semantics.isStarred(right) ||
    !uses.every(isOwn) ||
    join.node.type === 'COMMA' ||
    (rest.length + otherKeys.length > 0 && join.node.type !== 'INNER')
  )
    return undefined;

  const values = uses.flatMap((use) => {
    const value = valueOf(use);
    const item = itemNamedBy(semantics, use.path);
    if (value === undefined) return [];
    return item ? replacing(item, sql`${value} AS ${semantics.textOf(use.name)}`) : replacing(use.path, value);
  });
  const keyTests = otherKeys.map(({ name }) => [columnWriter(left)(name.value), valueOf({ name } as NameUse)]);
  if (values.length < uses.length || keyTests.flat().includes(undefined)) return undefined;
  const rewritten = (range: Range): string =>
    edited(
      semantics.script.text,
      values.filter((edit) => contains(range, edit)),
      range,
    );
  const qualify = [
    ...tests,
    ...keyTests.map((sides) => sides.join(' = ')),
    ...rest.map((term) => (term.kind === 'logical' ? `(${rewritten(term)})` : rewritten(term))),
  ];
  // `QUALIFY` needs a window function in the query.
  if (qualify.length > 0 && ![...qualify, ...values.map(({ text }) => text)].some((text) => /\bOVER \(/i.test(text)))
    return undefined;
  const clauses = [
    filters.length > 0 && sql`\nWHERE ${filters.join(sql` AND `)}`,
    qualify.length > 0 && sql`\nQUALIFY ${qualify.join(sql` AND `)}`,
  ];
  const dropped = { start: left.node.end, end: join.node.end };
  return [...values.filter((edit) => !contains(dropped, edit)), replacing(dropped, clauses.filter(Boolean).join(''))];
}

/** The column or the `STRUCT` field that takes its name from a path. The fields of a tuple or a typed struct do not. */
function itemNamedBy(semantics: Semantics, path: Path): Item | undefined {
  const item = semantics.parentOf(path);
  if (item?.kind !== 'item' || item.alias) return undefined;
  const list = semantics.parentOf(item);
  const isNamingStruct = list?.kind === 'struct' && !list.type && semantics.textOf(semantics.tokenAt(list.start)) !== '(';
  return list?.kind === 'select' || isNamingStruct ? item : undefined;
}
