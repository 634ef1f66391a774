import type { Statement, TableName } from '../syntax/tree';

/** The table that a statement creates or changes. */
export function targetOf(statement: Statement): TableName | undefined {
  if (statement.kind === 'insert' || statement.kind === 'create-table') return statement.target;
  const isChange = statement.kind === 'update' || statement.kind === 'delete' || statement.kind === 'merge';
  return isChange ? statement.target.name : undefined;
}

/** The table that a statement adds rows to. */
export function filledBy(statement: Statement): TableName | undefined {
  const addsRows =
    statement.kind === 'merge' || statement.kind === 'insert' || (statement.kind === 'create-table' && statement.query);
  return addsRows ? targetOf(statement) : undefined;
}
