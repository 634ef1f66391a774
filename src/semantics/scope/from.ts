import { UNKNOWN_TYPE, type Catalog, type TableMetadata } from '../../catalog/metadata';
import { takesCondition } from '../../syntax/parser/from';
import { OWN_MODEL, schemaWrittenIn } from '../../syntax/template/model';
import type { Expression, FromItem, Join, Name, Path, Source, Table, TableName } from '../../syntax/tree';
import { addInput, cteNamed, emptyScope, withView, type Context, type InputTraits } from './context';
import { resolveExpression } from './expressions';
import { inputNamed, ownerIn, viewOf, type View } from './lookup';
import { UNKNOWN_SHAPE, type Owner, type Scope, type Shape } from './model';
import { resolveQuery } from './queries';
import { shapeOfArray, shapeOfMetadata } from './shapes';

/** Adds the inputs and joins of a `FROM` item to `scope`. `context` is that of the query around it. */
export function addFromItem(item: FromItem, scope: Scope, context: Context): void {
  if (item.kind !== 'join-chain') {
    const traits = describe(item, scope, context);
    addInput(scope, item, traits, item.alias);
    return;
  }
  const start = scope.inputs.length;
  addFromItem(item.first, scope, context);
  for (const join of item.joins) addJoin(join, start, scope, context);
}

export function addJoin(node: Join, start: number, scope: Scope, context: Context): void {
  const middle = scope.inputs.length;
  addFromItem(node.right, scope, context);
  const end = scope.inputs.length;
  const ownerOf = (name: Name, from: number, to: number): Owner => {
    const { owner } = ownerIn(viewOf(scope, undefined, from, to), name);
    return owner.inputs.length > 0 ? owner : { inputs: scope.inputs.slice(from, to), certain: to - from === 1 };
  };
  const using = (node.using ?? []).map((name) => ({
    name,
    left: ownerOf(name, start, middle),
    right: ownerOf(name, middle, end),
  }));
  resolveExpression(node.on, withView(context, viewOf(scope, context.view, start, end)));
  scope.joins.push({ node, scope, start, middle, end, using });
  const fault = node.isWrittenCross
    ? 'A `CROSS JOIN` can have `ON` or `USING` only if it joins an array'
    : takesCondition(node) && !node.on && !node.using && 'This join needs `ON` or `USING`';
  if (fault && scope.inputs[middle]?.kind !== 'array')
    context.resolution.problems.push({ start: node.start, end: node.end, message: fault });
}

function describe(source: Source, scope: Scope, context: Context): InputTraits {
  switch (source.kind) {
    case 'table':
      return describeTable(source, scope, context);
    case 'derived-table':
      return { kind: 'subquery', query: source.query, shape: resolveQuery(source.query, context) };
    case 'unnest':
      return describeArray(source.array, source.offset, scope, context);
    case 'table-function':
      resolveExpression(source.call, context);
      return { kind: 'computed', shape: UNKNOWN_SHAPE };
    case 'table-operator': {
      const inner = emptyScope(source);
      addFromItem(source.input, inner, context);
      for (const operand of source.operands) resolveExpression(operand, { ...context, view: viewOf(inner, context.view) });
      context.resolution.scopes.push(inner);
      return { kind: 'computed', shape: UNKNOWN_SHAPE };
    }
  }
}

function describeTable(table: Table, scope: Scope, context: Context): InputTraits {
  const { parts, lastIdentifier, model, arrayRoot } = table.name;
  const [first = ''] = parts;
  const last = (model === OWN_MODEL ? undefined : model?.split('.').at(-1)) ?? lastIdentifier;
  const alias = /[*{]/.test(last) ? undefined : { value: last, key: last.toLowerCase() };
  resolveExpression(table.systemTime, context);
  if (arrayRoot && seesInput(arrayRoot.toLowerCase(), viewOf(scope, context.view))) {
    return { ...describeArray(pathOf(table, arrayRoot), table.offset, scope, context), alias };
  }
  const cte = parts.length === 1 ? cteNamed(table.name.written ?? first, context.ctes) : undefined;
  if (cte) return { kind: 'cte', alias, cte, query: cte.query, shape: context.resolution.shapes.get(cte.query) ?? UNKNOWN_SHAPE };
  const metadata = metadataNamed(table.name, context.catalog);
  return { kind: 'table', alias, metadata, shape: metadata ? shapeOfTable(metadata, context.catalog) : UNKNOWN_SHAPE };
}

function shapeOfTable(table: TableMetadata, { believes }: Catalog): Shape {
  if (table.origin ? !believes : table.lacksColumns) return UNKNOWN_SHAPE;
  if (table.origin && believes === 'names')
    return { ...shapeOfMetadata(table.columns.map((column) => ({ ...column, type: UNKNOWN_TYPE }))), unknownRuns: 1 };
  const mayHaveMore = table.mayHaveMoreColumns === true || table.origin?.columns().areAll === false;
  return { ...shapeOfMetadata(table.columns), unknownRuns: Number(mayHaveMore) };
}

export function metadataNamed({ parts, written, model }: TableName, catalog: Catalog): TableMetadata | undefined {
  if (written === undefined) return catalog.table(parts);
  return model === undefined ? catalog.templated?.(written) : catalog.model?.(model, schemaWrittenIn(written));
}

/** An array sees the inputs to its left. */
function describeArray(array: Expression, offset: Name | undefined, scope: Scope, context: Context): InputTraits {
  resolveExpression(array, withView(context, viewOf(scope, context.view)));
  return { kind: 'array', array, shape: shapeOfArray(array, offset, context.resolution) };
}

function seesInput(key: string, innermost: View): boolean {
  for (let view: View | undefined = innermost; view; view = view.outer) if (inputNamed(key, view)) return true;
  return false;
}

/** `FROM t, t.tags` is `FROM t, UNNEST(t.tags)`. Each part gets the range of the whole name. */
function pathOf({ name: { parts, start, end } }: Table, root: string): Path {
  const nameOf = (value: string): Name => ({ kind: 'name', start, end, value, key: value.toLowerCase() });
  return { kind: 'path', start, end, parts: [nameOf(root), ...parts.slice(root.split('.').length).map(nameOf)] };
}
