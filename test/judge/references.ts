import { tableName } from './dataset';
import { findAll, namesOf } from './tree';

/**
 * The tables, functions, variables and parameters that a statement or an expression may mean, with those of the
 * functions that it calls. Building a catalog is most of what a call costs, so it holds only these.
 */
export function referencesOf(root, session, scope) {
  const [tables, functions] = [new Map(), new Map()];
  const keyOf = (names) => JSON.stringify(names).toLowerCase();

  function visit(node) {
    for (const names of tablePaths(node).map(({ path }) => namesOf(path))) {
      const table = session.table(tableName(names));
      if (table) tables.set(keyOf(names), { names, table });
    }
    for (const names of findAll(node, 'FunctionCall').map(calledNames)) {
      const definition = session.function(names);
      if (!definition || functions.has(keyOf(names))) continue;
      functions.set(keyOf(names), { names, definition });
      if (definition.body) visit(definition.body);
    }
  }
  visit(root);

  const words = new Set(findAll(root, 'Identifier').map(({ idString }) => idString.toLowerCase()));
  return {
    tables: [...tables.values()],
    functions: [...functions.values()],
    variables: [...scope.variables].filter(([name]) => words.has(name)),
    parameters: [...scope.parameters].filter(([name]) => words.has(name)),
  };
}

/** Each path that may name a table, and whether it gives the table an implicit alias. */
export function tablePaths(node) {
  const read = findAll(node, 'TablePathExpression').filter(({ pathExpr }) => pathExpr);
  const { kind, alias, targetPath, likeTableName, copyDataSource, cloneDataSource } = node;
  const origin = likeTableName ?? (copyDataSource ?? cloneDataSource)?.pathExpr;
  return [
    ...read.map((table) => ({ path: table.pathExpr, isAlias: !table.alias })),
    ...(targetPath ? [{ path: targetPath, isAlias: !alias && kind !== 'InsertStatement' }] : []),
    ...(origin ? [{ path: origin, isAlias: false }] : []),
  ];
}

export function calledNames(call) {
  return namesOf(call.function).filter((name, index) => index > 0 || name.toUpperCase() !== 'SAFE');
}
