import type { Catalog } from '../../catalog/metadata';
import type { Delete, Merge, Statement, Update } from '../../syntax/tree';
import { childrenOf } from '../../syntax/walk';
import { emptyScope, type Context } from './context';
import { resolveExpression } from './expressions';
import { addFromItem } from './from';
import { narrowByQualifiedUses, viewOf, type Variables } from './lookup';
import type { Resolution } from './model';

/** Resolves one statement. Of a compound statement it takes the conditions, and not the statements inside. */
export function resolve(statement: Statement, catalog: Catalog, variables: Variables): Resolution {
  const resolution: Resolution = {
    scopes: [],
    scopeOf: new Map(),
    uses: new Map(),
    stars: new Map(),
    shapes: new Map(),
    problems: [],
  };
  const context: Context = { resolution, catalog, variables };
  if (statement.kind === 'update' || statement.kind === 'delete' || statement.kind === 'merge') {
    resolveChange(statement, context);
  } else {
    for (const child of childrenOf(statement)) if (child.kind !== 'body') resolveExpression(child, context);
  }
  narrowByQualifiedUses(resolution);
  return resolution;
}

function resolveChange(statement: Update | Delete | Merge, context: Context): void {
  const scope = emptyScope(statement);
  const source = statement.kind === 'merge' ? statement.source : statement.kind === 'update' ? statement.from : undefined;
  addFromItem(statement.target, scope, context);
  if (source) addFromItem(source, scope, context);
  scope.filters.push(statement.kind === 'merge' ? statement.on : statement.where);
  const inner = { ...context, view: viewOf(scope, undefined) };
  for (const child of childrenOf(statement)) {
    if (child !== statement.target && child !== source) resolveExpression(child, inner);
  }
  context.resolution.scopes.push(scope);
}
