import type { JoinedValue } from '../../semantics/filters/subquery-filters';
import { ctesReadBy, selectsOf } from '../../semantics/readers';
import type { Semantics } from '../../semantics/semantics';
import { inserting, replacing, type Edit } from '../../syntax/edit';
import { nameOfItem } from '../../syntax/predicates';
import { quoteName } from '../../syntax/quoting';
import { contains, type Range } from '../../syntax/range';
import type { Cte, Expression, In, Subquery } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import { assumedOfSecondRead } from '../joins/repeatable';
import { assumedOfEarlyRun } from '../joins/safe-text';
import { isAlwaysWith } from '../joins/templates';
import { refuse } from '../refusal';
import { choiceAround } from '../split/analysis/place';
import { enclosed, extremeOf, mayBeNaN } from '../variables';
import { writeWith } from '../with-clause';

/** A subquery in a filter that can run before its statement. */
export interface Value {
  /** The subquery, or the value that is taken from a joined row. */
  subquery: Expression;
  joined?: JoinedValue;
  /** The range that is edited. */
  place: Range;
  /** All the SQL that runs before the statement. */
  parts: Range[];
  /** The CTEs that the subquery reads but does not define. */
  ctes: Cte[];
  /** The `IN`, if the subquery is its list. */
  test?: In;
  /** Whether the `IN` is kept and only gets a range, because its values may not fit in a variable. */
  isKept: boolean;
  assumes: string[];
}

/** Computes an expression before the statement, and returns the SQL that refers to its value. */
export type Precompute = (expression: string, hint: string) => string;

export function valueOf(semantics: Semantics, compared: Subquery | JoinedValue): Value {
  const [subquery, joined] = 'from' in compared ? [compared.value, compared] : [compared, undefined];
  const from = joined?.from;
  const own = from ? [subquery, from.node] : [subquery];
  const ctes = ctesReadBy(semantics, own);
  const parts = [...own, ...ctes];
  const uses = parts.flatMap((part) => semantics.columnsIn(part));
  const isInside = ({ node }: { node: { start: number; end: number } }): boolean => parts.some((part) => contains(part, node));
  const outward = uses.find(({ owner }) => owner.inputs.length > 0 && !owner.inputs.some(isInside));
  if (outward ?? semantics.seesLocals(subquery))
    refuse(
      'correlated-subquery',
      `The subquery reads ${semantics.quote(outward?.path ?? subquery)} from the outer query, so it has a different value for each row.`,
    );
  if (ctes.some((cte) => semantics.ancestorsOf(cte).some((node) => node.kind === 'with' && node.recursive)))
    refuse('recursive-cte', 'The subquery reads a CTE of a `WITH RECURSIVE`. Store that CTE in a table first.');
  const names = [
    ...ctes.map(({ name }) => name.key),
    ...new Set(
      parts
        .flatMap((part) => semantics.inputsIn(part))
        .flatMap(({ kind, node }) => (kind === 'table' && node.kind === 'table' ? node.name.parts.join('.').toLowerCase() : [])),
    ),
  ];
  if (new Set(names).size < names.length && ctes.some((cte) => semantics.parentOf(cte) !== semantics.parentOf(ctes[0] ?? cte)))
    refuse('ambiguous-name', 'The subquery reads two tables or CTEs with the same name. Rename one of the CTEs.');

  const parent = semantics.parentOf(subquery);
  const form = subquery.kind === 'subquery' ? subquery.form : undefined;
  const test = form === 'in' && parent?.kind === 'in' ? parent : undefined;
  if (test) refuseList(semantics, test);
  const isKept = test !== undefined && !hasFewValues(semantics, test);
  const isShared = (cte: Cte): boolean => !semantics.readersOf(cte.query).every(isInside);
  const doubtful = uses.find(
    ({ name, owner: { inputs } }) =>
      !inputs.every(isInside) && inputs[0] !== from && inputs[0]?.metadata?.partitioning?.column.toLowerCase() !== name.key,
  );
  const choice = choiceAround(semantics, subquery);
  const isArray = !test && (form === 'array' || (parent?.kind === 'in' && parent.form === 'unnest'));
  const assumes = [
    ...assumedOfSecondRead(semantics, isKept || from ? [from?.node ?? subquery] : ctes.filter(isShared)),
    ...(doubtful ? [`In the subquery, ${semantics.quote(doubtful.path)} is a column of the subquery's own tables.`] : []),
    ...(choice
      ? [`The subquery never fails. It now always runs, even in cases where ${semantics.quote(choice)} skipped it.`]
      : assumedOfEarlyRun(semantics, parts)),
    ...(isArray ? ['The array has no NULL element, and fits within the 1 MB limit of a variable.'] : []),
  ];
  return { subquery, joined, place: test ?? joined?.term ?? subquery, parts, ctes, test, isKept, assumes };
}

/** The list's NULLs are left out. That keeps the result only if false and NULL both drop the row. */
function refuseList(semantics: Semantics, test: In): void {
  if (test.negated || test.operator !== 'IN')
    refuse('query-shape', `${semantics.quote(test)} would skip few partitions, even with constant values. Add a range filter.`);
  if (test.operand.kind === 'struct')
    refuse(
      'query-shape',
      'An `IN` over several columns does not prune partitions. Test the partitioning column in a separate `IN`.',
    );
  const holder = semantics.ancestorsOf(test).find(({ kind }) => kind !== 'logical');
  if (!holder || !/^(select|join|pipe|merge|merge-clause|update|delete)$/.test(holder.kind))
    refuse(
      'query-shape',
      'The `IN` is inside an expression that treats NULL differently from false, so the result could change.',
    );
  if (!isAlwaysWith(semantics, test, test)) refuse('template', 'A template decides what the `IN` tests.');
}

/** Centuries of dates fit in a variable, and so do the suffixes of tables. */
function hasFewValues(semantics: Semantics, { operand }: In): boolean {
  return semantics.types.of(operand)?.name === 'DATE' || semantics.useOf(operand)?.name.key === '_table_suffix';
}

/** Returns the edits that replace a subquery with precomputed values. */
export function editsUsing(semantics: Semantics, writer: Writer, value: Value, column: string, precompute: Precompute): Edit[] {
  const { sql } = writer;
  const { subquery, joined, ctes, test, isKept } = value;
  const withClause = writeWith(semantics, writer, ctes, []);
  const ahead = withClause ? [withClause.trimEnd()] : [];
  if (joined) {
    const query = enclosed(writer, [...ahead, sql`SELECT ${writer.copy(subquery)}`, sql`FROM ${writer.copy(joined.from.node)}`]);
    // The term stays, because it may be the key that an outer join needs.
    return [
      inserting(joined.term.start, sql`${writer.copy(joined.tested)} ${joined.operator} ${precompute(query, column)} AND `),
    ];
  }
  if (subquery.kind !== 'subquery') throw new Error('A value is neither a subquery nor joined.');
  if (!test) {
    const isPlain = subquery.form === 'scalar' && !subquery.query.with;
    const inner = isPlain ? writer.copy(subquery.query) : sql`SELECT ${writer.copy(subquery)}`;
    const expression = ctes.length > 0 ? writer.parenthesized(withClause + inner) : writer.copy(subquery);
    return [replacing(subquery, precompute(expression, column))];
  }

  const [scope] = selectsOf(semantics, subquery.query.body);
  const [item] =
    scope?.node.kind === 'select' && !scope.node.valueTable && subquery.query.pipes.length === 0 ? scope.node.items : [];
  if (!item || item.expression.kind === 'star' || (item.expression.kind === 'template' && !item.alias))
    refuse(
      'column-names',
      'The subquery must be a `SELECT` that lists one column. Replace any `*` or template expression with a named column.',
    );
  const own = nameOfItem(item)?.value;
  const name = quoteName(own ?? writer.alias('value'));
  const from = writer.copy(subquery, own === undefined ? [inserting(item.end, sql` AS ${name}`)] : []);
  if (!isKept) {
    const list = enclosed(writer, [...ahead, sql`SELECT DISTINCT ${name}`, sql`FROM ${from}`, sql`WHERE ${name} IS NOT NULL`]);
    return [replacing(subquery, sql`UNNEST(${precompute(sql`ARRAY${list}`, `${column} list`)})`)];
  }
  if (!semantics.isRepeatable(test.operand))
    refuse(
      'unrepeatable',
      `${semantics.quote(test.operand)} would be evaluated twice, and may return a different value each time.`,
    );
  const { types } = semantics;
  const values = {
    ahead,
    value: name,
    from,
    mayBeNaN: mayBeNaN(types.ofQuery(subquery.query)?.[0]?.type, types.of(test.operand)),
  };
  const bound = (extreme: 'MIN' | 'MAX'): string => precompute(extremeOf(writer, extreme, values), `${extreme} ${column}`);
  const range = sql`${writer.copy(test.operand)} BETWEEN ${bound('MIN')} AND ${bound('MAX')}`;
  return [inserting(test.start, sql`${range} AND `)];
}
