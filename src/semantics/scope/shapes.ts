import { UNKNOWN_TYPE, type ColumnMetadata } from '../../catalog/metadata';
import { sum } from '../../format/collections';
import { isTemplatedName } from '../../syntax/parser/names';
import { nameOfItem, unparenthesized } from '../../syntax/predicates';
import type { Expression, Item, Name, Star } from '../../syntax/tree';
import { areSameType, typeOfMetadata } from '../types/type';
import { joinedColumns } from './column-index';
import { columnOf, soleOwner, UNKNOWN_SHAPE, type Column, type Input, type Resolution, type Scope, type Shape } from './model';

/** BigQuery's own limit. Stars over stars can double the count at every step. */
const MAX_COLUMNS = 10_000;

export function shapeOfMetadata(columns: ColumnMetadata[]): Shape {
  const named = columns.map((metadata) => ({
    name: { value: metadata.name, key: metadata.name.toLowerCase() },
    expressions: [],
    metadata: metadata.type === UNKNOWN_TYPE ? undefined : metadata,
  }));
  return { columns: named, unknownRuns: 0, isValueTable: false };
}

export function shapeOfItems(items: Item[], scope: Scope, resolution: Resolution): Shape {
  let own: Shape = { columns: [], unknownRuns: 0, isValueTable: false };
  const parts = [own];
  for (const item of items) {
    const { expression, alias } = item;
    if (expression.kind === 'star') {
      own = { columns: [], unknownRuns: 0, isValueTable: false };
      parts.push(shapeOfStar(expression, scope, resolution), own);
    } else if (expression.kind === 'template' && !alias) {
      // A macro can write any number of columns.
      own.unknownRuns++;
    } else {
      own.columns.push({ name: nameOfItem(item), expressions: [expression], metadata: metadataOf(expression, resolution) });
      if (alias && isTemplatedName(alias)) own.unknownRuns++;
    }
  }
  return concatenate(parts);
}

export function shapeOfStar(star: Star, scope: Scope, resolution: Resolution): Shape {
  const inputs = resolution.stars.get(star) ?? [];
  if (star.qualifier && inputs.length === 0) return UNKNOWN_SHAPE;
  const shape = star.qualifier ? concatenate(inputs.map(shapeUnderStar)) : shapeOfFrom(scope);
  if (star.replace.length === 0) return without(shape, star.except);
  const replaced = (column: Column): Column => {
    const replacement = star.replace.find(({ alias }) => alias?.key === column.name?.key);
    return replacement ? { name: column.name, expressions: [replacement.expression] } : column;
  };
  const columns = without(shape, star.except).columns.map(replaced);
  const unplaced = star.replace.filter(({ alias }) => !columnOf(shape, alias?.key ?? ''));
  return {
    ...shape,
    columns: [...columns, ...unplaced.map(({ alias, expression }) => ({ name: alias, expressions: [expression] }))],
  };
}

/** The columns of a bare `*`: at each join, the `USING` columns and then the rest of each side. */
function shapeOfFrom({ inputs, joins }: Scope): Shape {
  const sides = new Map(inputs.map((input) => [input.index, shapeUnderStar(input)]));
  for (const { start, middle, using, node } of joins) {
    const [left = UNKNOWN_SHAPE, right = UNKNOWN_SHAPE] = [sides.get(start), sides.get(middle)];
    const names = using.map(({ name }) => name);
    const givers = node.type === 'FULL' ? [left, right] : [node.type === 'RIGHT' ? right : left];
    const merged = names.map((name) =>
      mergeColumns(
        name,
        givers.map((side) => columnOf(side, name.key)),
      ),
    );
    sides.set(
      start,
      concatenate([{ columns: merged, unknownRuns: 0, isValueTable: false }, without(left, names), without(right, names)]),
    );
    sides.delete(middle);
  }
  return concatenate([...sides.values()]);
}

/** An array of plain values gives one column, under the array's alias. */
function shapeUnderStar({ kind, shape, alias, array }: Input): Shape {
  const isPlainArray = kind === 'array' && shape.unknownRuns === 0 && shape.columns.every(({ unnests }) => unnests);
  const element: Column = { name: alias, expressions: array ? [array] : [], unnests: 'element' };
  return isPlainArray ? { ...shape, columns: [element, ...shape.columns] } : shape;
}

export function shapeOfArray(array: Expression, offset: Name | undefined, resolution: Resolution): Shape {
  const inner = unparenthesized(array);
  const metadata = metadataOf(inner, resolution);
  const holdsPlainValues =
    (inner.kind === 'call' && /^(GENERATE_\w*ARRAY|SPLIT|REGEXP_EXTRACT_ALL)$/.test(inner.name)) ||
    (inner.kind === 'array' && inner.elements.some((element) => element.kind === 'literal' && element.type !== 'NULL'));
  const elements = metadata
    ? shapeOfMetadata(metadata.fields)
    : (shapeOfOneStruct(inner) ?? { ...UNKNOWN_SHAPE, unknownRuns: holdsPlainValues ? 0 : 1 });
  return {
    ...elements,
    columns: [...elements.columns, ...(offset ? [{ name: offset, expressions: [], unnests: 'offset' as const }] : [])],
    isValueTable: true,
  };
}

/** `UNNEST([STRUCT(x AS name)])` gives a value a name. */
function shapeOfOneStruct(array: Expression): Shape | undefined {
  const [struct, another] = array.kind === 'array' && !array.type ? array.elements : [];
  const fields = struct?.kind === 'struct' && !struct.type && !another ? struct.fields : [];
  const isNamed = fields.length > 0 && fields.every(({ alias }) => alias && !isTemplatedName(alias));
  const columns = fields.map(({ alias, expression }) => ({ name: alias, expressions: [expression] }));
  return isNamed ? { columns, unknownRuns: 0, isValueTable: false } : undefined;
}

/** The first operand names the columns, and every operand feeds them. */
export function shapeOfSetOperation(operands: Shape[], byName: boolean): Shape {
  const [first = UNKNOWN_SHAPE] = operands;
  if (byName) return UNKNOWN_SHAPE;
  // Past a `*` of unknown columns, positions may not line up.
  const areAligned = operands.every(({ unknownRuns }) => unknownRuns === 0);
  const columns = first.columns.map((column, index): Column => {
    const merged = mergeColumns(
      column.name,
      operands.map((shape) => shape.columns[index]),
    );
    return areAligned ? merged : { ...merged, metadata: undefined, merges: [column, undefined] };
  });
  return { ...first, columns };
}

/** The table's own column that an expression passes on unchanged, if metadata describes it. */
export function metadataOf(expression: Expression, { uses }: Resolution): ColumnMetadata | undefined {
  const inner = unparenthesized(expression);
  const use = inner.kind === 'path' ? uses.get(inner) : undefined;
  const input = use?.kind === 'column' ? soleOwner(use.owner) : undefined;
  if (!use || !input) return undefined;
  let metadata = columnOf(input.shape, use.name.key)?.metadata;
  if (!metadata) return undefined;
  for (const field of use.path.parts.slice(use.path.parts.indexOf(use.name) + 1)) {
    metadata = metadata?.fields.find(({ name }) => name.toLowerCase() === field.key);
  }
  return metadata;
}

function mergeColumns(name: Column['name'], columns: (Column | undefined)[]): Column {
  const metadata = columns[0]?.metadata;
  const isAlike = (other: ColumnMetadata | undefined): boolean =>
    other === metadata || (metadata !== undefined && other !== undefined && areSameType([metadata, other].map(typeOfMetadata)));
  const agree = columns.every((column) => isAlike(column?.metadata));
  // In a chain of `FULL JOIN … USING`, the first has the expressions of every input so far.
  const [first = [], ...others] = columns.map((column) => column?.expressions ?? []);
  return {
    name,
    expressions: first.concat([...new Set(others.flat())].filter((expression) => !first.includes(expression))),
    metadata: agree ? metadata : undefined,
    merges: columns,
  };
}

function without(shape: Shape, names: Name[]): Shape {
  if (names.length === 0) return shape;
  return { ...shape, columns: shape.columns.filter(({ name }) => !names.some(({ key }) => key === name?.key)) };
}

function concatenate(shapes: Shape[]): Shape {
  const lists = shapes.map(({ columns }) => columns).filter(({ length }) => length > 0);
  if (sum(lists.map(({ length }) => length)) > MAX_COLUMNS) return UNKNOWN_SHAPE;
  return { columns: joinedColumns(lists), unknownRuns: sum(shapes.map(({ unknownRuns }) => unknownRuns)), isValueTable: false };
}
