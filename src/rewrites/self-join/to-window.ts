import { excerpt, listed } from '../../format/figures';
import { reductionsOf } from '../../semantics/grouping';
import { itemNamed, itemNamedBy } from '../../semantics/readers';
import { soleOwner, type Input, type NameUse } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { fieldsOf } from '../../semantics/statement-index';
import { edited, replacing } from '../../syntax/edit';
import { termsOf } from '../../syntax/predicates';
import { quoteName } from '../../syntax/quoting';
import { contains } from '../../syntax/range';
import type { Call, Expression, Name } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { refuse } from '../refusal';
import { writerFor, type Rewrite } from '../rewrite';
import { selfJoinsIn, type SelfJoin } from './sites';

/** What takes the join's place. */
interface Windows {
  /** A column of the dropped side. */
  valueOf: (column: Name) => string;
  /** For `WHERE`, and for `QUALIFY`. */
  filters: string[];
  tests: string[];
  assumes: string[];
}

interface Plan extends SelfJoin {
  windows: Windows;
  /** The uses of the dropped side that stay. */
  uses: NameUse[];
  /** What else `ON` and `USING` test. */
  rest: Expression[];
  otherKeys: Name[];
}

/** Drops a self-join, and computes each column of the other side with a window function. */
export const selfJoinToWindow: Rewrite<SelfJoin, Plan> = {
  sites: selfJoinsIn,
  plan(semantics, site) {
    const { scope, join, left, right, keys, equalities, purpose } = site;
    const select = scope.node;
    const rest = termsOf(join.node.on, 'AND').filter((term) => !equalities.some(({ node }) => node === term));
    const otherKeys = join.using.flatMap(({ name }) => (keys.includes(name.key) ? [] : name));
    const uses = semantics.usesOf(right).filter(({ path }) => !equalities.some(({ node }) => contains(node, path)));
    const isOwn = (use: NameUse): boolean =>
      use.kind === 'column' &&
      soleOwner(use.owner) === right &&
      fieldsOf(use).length === 0 &&
      [select, semantics.parentOf(select)].includes(semantics.holderOf(use.path));
    const { isGrouped, windows } = reductionsOf(semantics, select);
    const hasMore = select.where ?? select.qualify ?? (select.windows.length + windows.length > 0 || isGrouped);
    if (scope.inputs.length > 2 || !left.alias || hasMore || semantics.isStarred(right) || !uses.every(isOwn))
      refuse(
        'query-shape',
        'Only a query of this join alone, with qualified columns and no other filter or aggregate, is rewritten.',
      );
    if (select.distinct && uses.some(({ path }) => !contains(select, path)))
      refuse('query-shape', 'After `DISTINCT`, `ORDER BY` cannot compute a window. Sort by the name of the output column.');
    if (join.node.type === 'COMMA' || (rest.length + otherKeys.length > 0 && join.node.type !== 'INNER'))
      refuse('outer-join', 'A window cannot stand for the other conditions of this join.');
    if (keys.some((key) => semantics.types.ofColumn(left, key)?.name === 'FLOAT64'))
      refuse('query-shape', 'BigQuery joins on a float, but partitions no window by one.');
    if (purpose.kind !== 'totals' && purpose.kind !== 'neighbour')
      refuse('query-shape', 'No window is written for this kind of self-join.');
    const replacement =
      purpose.kind === 'totals'
        ? totalsAsWindows(semantics, site, purpose.inner, [...uses.map(({ name }) => name), ...otherKeys])
        : neighbourAsWindow(semantics, site, purpose.order, purpose.steps);
    const untyped = keys.filter((key) => !semantics.types.ofColumn(left, key)).map(excerpt);
    if (untyped.length > 0) replacement.assumes.push(`It does not compile if the type of ${listed(untyped)} is FLOAT64.`);
    return { ...site, windows: replacement, uses, rest, otherKeys };
  },
  write(semantics, { join, left, windows: { valueOf, filters, tests, assumes }, uses, rest, otherKeys }) {
    const { sql } = writerFor(semantics);
    const values = uses.map(({ path, name }) => {
      const item = itemNamedBy(semantics, path);
      return item && !item.alias
        ? replacing(item, sql`${valueOf(name)} AS ${semantics.textOf(name)}`)
        : replacing(path, valueOf(name));
    });
    const rewritten = (term: Expression): string => {
      const text = edited(
        semantics.script.text,
        values.filter((edit) => contains(term, edit)),
        term,
      );
      return term.kind === 'logical' ? `(${text})` : text;
    };
    const qualify = [
      ...tests,
      ...otherKeys.map((name) => `${columnOn(left, name.value)} = ${valueOf(name)}`),
      ...rest.map(rewritten),
    ];
    const clauses = [
      filters.length > 0 && sql`\nWHERE ${filters.join(sql` AND `)}`,
      qualify.length > 0 && sql`\nQUALIFY ${qualify.join(sql` AND `)}`,
    ];
    const dropped = { start: left.node.end, end: join.node.end };
    const edits = [...values.filter((edit) => !contains(dropped, edit)), replacing(dropped, clauses.filter(Boolean).join(''))];
    return { title: 'Use a window function', assumes, edits };
  },
};

function totalsAsWindows(semantics: Semantics, { left, join, keys }: SelfJoin, inner: SelectScope, wanted: Name[]): Windows {
  const { sql } = writerFor(semantics);
  const over = sql` OVER (PARTITION BY ${keys.map((key) => columnOn(left, key)).join(', ')})`;
  const expressionOf = (name: Name): Expression =>
    itemNamed(inner.node, name.key)?.expression ??
    refuse('ambiguous-name', `The totals have no column ${semantics.quote(name)}.`);
  const foldsIn = (expression: Expression): Call[] => semantics.foldsOf(inner.node).filter((call) => contains(expression, call));
  const expressions = wanted.map(expressionOf);
  // `QUALIFY` needs a window function in the query.
  if (expressions.flatMap(foldsIn).length === 0) refuse('query-shape', 'The query uses none of the totals.');
  if (!expressions.every((each) => semantics.isRepeatable(each) && findAll(each, 'subquery').length === 0))
    refuse('unrepeatable', 'A total would be computed for each row, and may not give the same each time.');
  if (expressions.some((each) => semantics.columnsIn(each).some(({ kind }) => kind !== 'column')))
    refuse('query-shape', 'A total reads a whole row.');
  const valueOf = (name: Name): string => {
    const expression = expressionOf(name);
    const edits = [
      ...semantics
        .columnsIn(expression)
        .map((use) => replacing({ start: use.path.start, end: use.name.end }, columnOn(left, use.name.value))),
      ...foldsIn(expression).map(({ end }) => replacing({ start: end, end }, over)),
    ];
    const text = edited(semantics.script.text, edits, expression);
    return expression.kind === 'call' || expression.kind === 'path' ? text : `(${text})`;
  };
  const isInner = join.node.type === 'INNER';
  return {
    valueOf,
    filters: isInner ? keys.map((key) => sql`${columnOn(left, key)} IS NOT NULL`) : [],
    tests: [],
    assumes: [
      isInner
        ? 'All rows of a group go to one worker, which a very large group can overwhelm.'
        : 'Rows with a NULL key now get the totals of those rows, where the join gave NULL.',
    ],
  };
}

/** A range finds the other row across gaps, where `LAG` would take the nearest. */
function neighbourAsWindow(semantics: Semantics, { left, join, keys }: SelfJoin, order: string, steps: number): Windows {
  const { sql } = writerFor(semantics);
  // `day - 1` is valid for a date too, and `RANGE` is not.
  if (!steps || semantics.types.ofColumn(left, order)?.name !== 'INT64')
    refuse('query-shape', `A window counts steps only of an integer, and ${excerpt(order)} is not known to be one.`);
  const bound = `${Math.abs(steps)} ${steps < 0 ? sql`PRECEDING` : sql`FOLLOWING`}`;
  const partition = keys.length > 0 ? sql`PARTITION BY ${keys.map((key) => columnOn(left, key)).join(', ')} ` : '';
  const over = sql`OVER (${partition}ORDER BY ${columnOn(left, order)} RANGE BETWEEN ${bound} AND ${bound})`;
  return {
    valueOf: ({ value }) => sql`ANY_VALUE(${columnOn(left, value)}) ${over}`,
    filters: [],
    tests: join.node.type === 'INNER' ? [sql`COUNT(*) ${over} > 0`] : [],
    assumes: [`It gives the same rows only if no two share ${[...keys, order].join(' and ')}, and none has NULL there.`],
  };
}

function columnOn({ alias }: Input, name: string): string {
  return [alias?.value ?? [], name].flat().map(quoteName).join('.');
}
