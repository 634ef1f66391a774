import type { Pipe, Query } from '../../syntax/tree';
import { addInput, emptyScope, type Context } from './context';
import { resolveExpression } from './expressions';
import { addFromItem, addJoin } from './from';
import { viewOf } from './lookup';
import { UNKNOWN_SHAPE, type Scope, type Shape } from './model';
import { resolveItems, resolveWith } from './queries';
import { shapeOfItems } from './shapes';

/** Operators after which the inputs' aliases are still valid. */
const KEEP_ALIASES = [
  'JOIN',
  'WHERE',
  'EXTEND',
  'WINDOW',
  'SET',
  'DROP',
  'RENAME',
  'ORDER',
  'LIMIT',
  'DISTINCT',
  'TABLESAMPLE',
  'WITH',
  'ASSERT',
];

/** A run of operators shares one scope, until one such as `AGGREGATE` makes a new table. */
export function resolvePipes(query: Query, bodyShape: Shape, outer: Context): void {
  let context = outer;
  let scope = emptyScope(query);
  const [firstPipe] = query.pipes;
  if (query.body.kind === 'from-query') addFromItem(query.body.from, scope, context);
  else if (firstPipe) addOutput(firstPipe, bodyShape, scope);

  for (const pipe of query.pipes) {
    if (pipe.with) context = resolveWith(pipe.with, context);
    if (pipe.join) addJoin(pipe.join, 0, scope, context);
    const inner = { ...context, view: viewOf(scope, context.view) };
    resolveItems(pipe.items, scope, inner);
    for (const operand of pipe.operands) resolveExpression(operand, operand.kind === 'query' ? context : inner);
    resolveExpression(pipe.condition, inner);
    if (pipe.condition) scope.filters.push(pipe.condition);

    if (KEEP_ALIASES.includes(pipe.operator)) {
      if (pipe.items.length > 0) addOutput(pipe, shapeOfItems(pipe.items, scope, context.resolution), scope);
    } else {
      context.resolution.scopes.push(scope);
      const [only, another] = scope.inputs;
      scope = emptyScope(pipe);
      if (pipe.operator === 'AS' && only && !another) addInput(scope, only.node, { ...only, alias: pipe.names[0] });
      else addOutput(pipe, UNKNOWN_SHAPE, scope);
    }
  }
  context.resolution.scopes.push(scope);
}

function addOutput(pipe: Pipe, shape: Shape, scope: Scope): void {
  addInput(scope, pipe, { kind: 'computed', alias: pipe.names[0], shape });
}
