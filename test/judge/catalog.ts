import { LANGUAGE } from './language';
import { simpleType } from './types';

const INTEGERS = ['INT', 'INTEGER', 'SMALLINT', 'BIGINT', 'TINYINT', 'BYTEINT'];
export const BUILT_IN = {
  name: 'root',
  builtinFunctionOptions: { languageOptions: LANGUAGE },
  namedType: INTEGERS.map((name) => ({ name, type: simpleType('INT64') })),
};

/**
 * What the engine's catalog holds beside `BUILT_IN`. Each table and function stands under its path as written, so the engine itself decides what a
 * path means and which alias it gives. A variable is a constant, which a column of its name hides.
 */
export function catalogOf({ tables, functions, variables }) {
  const root = {
    constant: variables.map(([name, { type, value = {} }]) => ({ namePath: [name], type, value })),
  };
  const add = (names, field, entry) => (folderOf(root, names.slice(0, -1))[field] ??= []).push(entry);
  for (const { names, columns, ...rest } of tables) add(names, 'table', { name: names.at(-1), column: columns, ...rest });
  for (const { names, ...definition } of functions) add(names, 'customFunction', functionEntry(names.at(-1), definition));
  return root;
}

function folderOf(catalog, [name, ...rest]) {
  if (name === undefined) return catalog;
  const folders = (catalog.catalog ??= []);
  const isIt = (folder) => folder.name.toLowerCase() === name.toLowerCase();
  if (!folders.some(isIt)) folders.push({ name });
  return folderOf(folders.find(isIt), rest);
}

/** With its `sql`, a function is a template, which the engine resolves at each call and can inline. */
function functionEntry(name, { signature, parameters, isAggregate, sql }) {
  const entry = { namePath: [name], group: 'User', mode: isAggregate ? 'AGGREGATE' : 'SCALAR', signature: [signature] };
  if (sql === undefined) return entry;
  return {
    ...entry,
    group: 'Templated_SQL_Function',
    templatedSqlFunctionArgumentName: parameters,
    parseResumeLocation: { input: sql, bytePosition: 0, allowResume: true },
  };
}
