import { nameOfItem, unparenthesized } from '../../syntax/predicates';
import type { Item, OrderItem, Query, QueryBody, Select, With } from '../../syntax/tree';
import { emptyScope, withView, type Context } from './context';
import { resolveExpression } from './expressions';
import { addFromItem } from './from';
import { viewOf } from './lookup';
import { UNKNOWN_SHAPE, type Scope, type Shape } from './model';
import { resolvePipes } from './pipes';
import { shapeOfItems, shapeOfSetOperation } from './shapes';

export function resolveQuery(query: Query, outer: Context): Shape {
  const context = query.with ? resolveWith(query.with, outer) : outer;
  const bodyShape = resolveBody(query.body, query.orderBy, context);
  resolveExpression(query.limit, context);
  const isPiped = query.pipes.length > 0 || query.body.kind === 'from-query';
  if (isPiped) resolvePipes(query, bodyShape, context);
  const shape = isPiped ? UNKNOWN_SHAPE : bodyShape;
  context.resolution.shapes.set(query, shape);
  return shape;
}

/** Returns the context in which the CTEs are visible. */
export function resolveWith({ ctes, recursive }: With, outer: Context): Context {
  const byName = new Map(recursive ? ctes.map((cte) => [cte.name.key, cte]) : []);
  const context = { ...outer, ctes: { byName, outer: outer.ctes } };
  for (const cte of ctes) {
    resolveQuery(cte.query, context);
    byName.set(cte.name.key, cte);
  }
  return context;
}

function resolveBody(body: QueryBody, orderBy: OrderItem[], context: Context): Shape {
  if (body.kind === 'select') return resolveSelect(body, orderBy, context);
  if (body.kind === 'from-query') return UNKNOWN_SHAPE;
  // This ORDER BY sees only the output's columns, which belong to no input.
  const locals = { has: () => true };
  const view = { ...viewOf(emptyScope(body), undefined), locals };
  for (const key of orderBy) resolveExpression(key, { ...context, view });
  if (body.kind === 'parenthesized-query') return resolveQuery(body.query, context);
  return shapeOfSetOperation(
    body.operands.map((operand) => resolveBody(operand, [], context)),
    body.byName,
  );
}

function resolveSelect(select: Select, orderBy: OrderItem[], outer: Context): Shape {
  const scope = emptyScope(select);
  if (select.from) addFromItem(select.from, scope, outer);
  if (select.where) scope.filters.push(select.where);
  const view = viewOf(scope, outer.view);
  const context = withView(outer, view);
  const seesAliases = (select.groupBy ?? select.having ?? select.qualify) !== undefined || orderBy.length > 0;
  const withAliases = seesAliases ? withView(outer, { ...view, aliases: aliasesOf(select.items) }) : context;

  resolveItems(select.items, scope, context);
  for (const clause of [select.where, ...select.windows]) resolveExpression(clause, context);
  for (const { expression } of select.groupBy?.keys ?? []) {
    resolveExpression(expression, unparenthesized(expression).kind === 'path' ? withAliases : context);
  }
  for (const clause of [select.having, select.qualify, ...orderBy]) resolveExpression(clause, withAliases);

  outer.resolution.scopes.push(scope);
  outer.resolution.scopeOf.set(select, scope);
  const shape = select.valueTable === 'VALUE' ? UNKNOWN_SHAPE : shapeOfItems(select.items, scope, outer.resolution);
  return select.valueTable ? { ...shape, isValueTable: true } : shape;
}

export function resolveItems(items: Item[], scope: Scope, context: Context): void {
  const { uses, stars } = context.resolution;
  for (const { expression } of items) {
    resolveExpression(expression, context);
    if (expression.kind !== 'star') continue;
    const use = expression.qualifier?.kind === 'path' ? uses.get(expression.qualifier) : undefined;
    if (!expression.qualifier) stars.set(expression, [...scope.inputs]);
    else if (use?.kind === 'row') stars.set(expression, use.owner.inputs);
  }
}

function aliasesOf(items: Item[]): Map<string, Item> {
  const aliases = new Map<string, Item>();
  for (const item of items)
    for (const named of item.expression.kind === 'star' ? item.expression.replace : [item]) {
      const name = nameOfItem(named);
      if (name) aliases.set(name.key, named);
    }
  return aliases;
}
