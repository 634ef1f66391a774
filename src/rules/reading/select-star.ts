import { listed } from '../../format/figures';
import { emptyScopesOf } from '../../semantics/filters/empty-reads';
import { columnOf, type Input } from '../../semantics/scope/model';
import type { Script, Unit } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { isMetadata, limitedQueriesOf } from '../../semantics/sizes';
import { isGeneratedName } from '../../syntax/generated';
import { contains } from '../../syntax/range';
import type { Item, Name, Query, QueryBody, Star, Statement } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { reportAt, type Rule } from '../rule';

export const selectStar: Rule = {
  name: 'select-star',
  severity: 'info',
  rewrites: ['name-columns'],
  doc: {
    harm: "A `*` over a table reaches the statement's result, so every column is read and billed. `LIMIT` saves nothing unless the table is clustered. The fix names the columns that the script goes on to use, or else those in the table metadata.",
    example: 'SELECT * FROM shop.clicks LIMIT 10',
    silent:
      'in `EXISTS`, in a view or function, over a CTE, under a query that picks columns, with an `EXCEPT` that drops a column of the table, and on `INFORMATION_SCHEMA` or a table that the script made. By default it is also silent in a [model](#models)',
  },
  check: (semantics) =>
    wholeTableReads(semantics).map(({ star, harm }) =>
      reportAt(star, `${harm} Name the columns that you need.`, {
        // A model that passes every column on does so on purpose.
        isGuess: semantics.context.model !== undefined,
      }),
    ),
};

/** BigQuery prunes the columns that no outer query picks, so only a `*` that reaches the result costs anything. */
export function wholeTableReads(semantics: Semantics): { star: Star; tables: Input[]; harm: string }[] {
  const { unit, script } = semantics;
  return starsReachingResult(unit).flatMap(({ star, inputs }) => {
    const tables = inputs.filter((input) => isBilledTable(input, script) && !emptyScopesOf(semantics).has(input.scope));
    if (tables.length === 0) return [];
    const names = listed([...new Set(tables.map((table) => semantics.describe(table)))]);
    const isLimited = limitedQueriesOf(unit.resolution).some((query) => contains(query, star));
    const despite = isLimited ? ', and `LIMIT` saves nothing unless the table is clustered' : '';
    return { star, tables, harm: `\`*\` reads and bills every column of ${names}${despite}.` };
  });
}

/** With `despiteExcept`, also the stars that leave some columns out. */
export function starsReachingResult({ statement, resolution }: Unit, despiteExcept = false): { star: Star; inputs: Input[] }[] {
  if (resolution.stars.size === 0) return [];
  const found: { star: Star; inputs: Input[] }[] = [];
  const results = resultOf(statement);
  // `DISTINCT *` compares every column, whatever is picked from it afterwards.
  const reached = new Set<Query | QueryBody>([
    ...results,
    ...results.flatMap((query) => findAll(query, 'select')).filter(({ distinct }) => distinct),
  ]);
  const follow = ({ expression: star }: Item): void => {
    const inputs = star.kind === 'star' ? (resolution.stars.get(star) ?? []) : [];
    // `EXCEPT` is a choice of columns, and the one that Google advises, unless it drops only what a subquery added.
    const isAdded = ({ key }: Name): boolean =>
      inputs.some(({ query, shape }) => query && columnOf(shape, key)?.expressions.length);
    if (star.kind !== 'star' || !(despiteExcept || star.except.every(isAdded))) return;
    found.push({ star, inputs });
    for (const { query } of inputs) if (query) reached.add(query);
  };
  for (const node of reached) {
    if (node.kind === 'query') {
      const [reshaping, another] = node.pipes.filter(
        ({ operator }) => !['WHERE', 'ORDER', 'LIMIT', 'DISTINCT'].includes(operator),
      );
      if (!reshaping) reached.add(node.body);
      else if (!another && reshaping.operator === 'SELECT') reshaping.items.forEach(follow);
    }
    if (node.kind === 'parenthesized-query') reached.add(node.query);
    if (node.kind === 'set-operation') for (const operand of node.operands) reached.add(operand);
    if (node.kind === 'select') node.items.forEach(follow);
  }
  return found;
}

/** A view or a function reads only what its callers pick. */
function resultOf(statement: Statement): Query[] {
  // A split's header already says which of its stages copy every column.
  if (statement.kind === 'create-table' && isGeneratedName(statement.target.parts.at(-1) ?? '')) return [];
  if (statement.kind === 'query-statement' || statement.kind === 'insert' || statement.kind === 'create-table')
    return statement.query ? [statement.query] : [];
  const operands = statement.kind === 'command' ? statement.operands : statement.kind === 'compound' ? statement.conditions : [];
  return operands.filter((operand) => operand.kind === 'query');
}

/** A table that the script made itself has only the columns that it chose. */
function isBilledTable({ kind, node }: Input, { creatorOf }: Script): boolean {
  if (kind !== 'table' || node.kind !== 'table') return false;
  const { parts } = node.name;
  const isOwn = creatorOf(node.name) !== undefined || /^_SESSION$/i.test(parts[0] ?? '');
  return !isOwn && !isMetadata(node.name);
}
