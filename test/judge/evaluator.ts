import { BUILT_IN, catalogOf } from './catalog';
import { CannotEvaluate, SqlError } from './errors';
import { evaluableText, flatName } from './evaluable';
import { OPTIONS } from './language';
import { memoized } from './memo';
import { call } from './server';
import { plain } from './tree';
import { simpleType } from './types';

const REWRITES =
  'INLINE_SQL_FUNCTIONS INLINE_SQL_UDAS BUILTIN_FUNCTION_INLINER WITH_EXPR PIVOT UNPIVOT LIKE_ANY_ALL TYPEOF_FUNCTION'
    .split(' ')
    .map((name) => `REWRITE_${name}`);
const COMMON = { options: { ...OPTIONS, enabledRewrites: REWRITES }, simpleCatalog: BUILT_IN };
/** The evaluator tells which rows it has changed only by their key. */
const ROW_NUMBER = { name: 'judge_row_number', type: simpleType('INT64'), isPseudoColumn: true };

/**
 * The rows of a query. `context` has the statement's references, each table with its `rows`, and the `scope`.
 * `wrap` makes a statement of the node's text.
 */
export async function evaluateQuery(node, context, wrap = (sql) => sql) {
  const request = requestFor(node, context, wrap);
  const isConstant = request.tables.length === 0 && request.functions.length === 0 && !/\bRAND\b/i.test(request.sql);
  return (isConstant ? constantRows : rowsOf)(request);
}

async function rowsOf(request) {
  return (await send('EvaluateQuery', request)).content.tableData?.row.map(({ cell }) => cell) ?? [];
}

/** Every loop counts through the same numbers. */
const constantRows = memoized(2000, rowsOf);

/** The rows that an INSERT adds. */
export async function evaluateInsert(node, context, wrap = (sql) => sql) {
  return (await send('EvaluateModify', requestFor(node, context, wrap))).content.map(({ cell }) => cell);
}

/** What an UPDATE or a DELETE makes of each row that it touches, by the row's index: a row, or nothing. */
export async function evaluateChange(node, context, targetNames) {
  const request = requestFor(node, context, (sql) => sql);
  const target = request.tables.find(({ names }) => names[0] === flatName(targetNames));
  target.primaryKeyColumnIndex = [target.columns.length];
  target.columns = [...target.columns, ROW_NUMBER];
  target.rows = target.rows.map((row, index) => [...row, { int64Value: index }]);
  const { content } = await send('EvaluateModify', request);
  return content.map(({ operation, cell, oldPrimaryKey }) => [
    Number(oldPrimaryKey[0].int64Value),
    operation === 'DELETE' ? undefined : cell.slice(0, -1),
  ]);
}

function requestFor(node, context, wrap) {
  const { tables, functions, variables, parameters, types } = context;
  const flat = new Map(tables.map(({ names, table }) => [flatName(names), table]));
  return {
    sql: wrap(evaluableText(node, context)),
    tables: [...flat].map(([name, { columns, rows }]) => ({ names: [name], columns, rows })),
    functions: functions.map(({ names, definition: { body, ...rest } }) => ({
      names,
      ...rest,
      sql: body && evaluableText(body, context),
    })),
    variables,
    parameters,
    types,
  };
}

async function send(method, { sql, tables, parameters, types, ...names }) {
  const { response, problem, message } = await call(method, COMMON, {
    sql,
    options: {
      targetColumnTypes: types,
      queryParameters: parameters.map(([name, { type }]) => ({ name, type })),
    },
    simpleCatalog: catalogOf({ tables, ...names }),
    params: parameters.map(([name, { value }]) => ({ name, value })),
    tableContent: Object.fromEntries(
      tables.map(({ names, rows }) => [names[0], { tableData: { row: rows.map((cell) => ({ cell })) } }]),
    ),
  });
  if (problem === 'runtime') throw new SqlError(message);
  // The analyzer has accepted the statement, so anything else is a limit of the evaluator.
  if (problem) throw new CannotEvaluate(message.split('\n')[0]);
  return plain(response);
}
