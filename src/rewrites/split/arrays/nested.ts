import { memoized, weaklyMemoized } from '../../../format/collections';
import { itemNamedBy } from '../../../semantics/readers';
import { nullingJoin } from '../../../semantics/scope/conditions';
import { columnOf, type Input } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { fieldsOf } from '../../../semantics/statement-index';
import { nameOfItem } from '../../../syntax/predicates';
import { contains } from '../../../syntax/range';
import type { Expression, Item, Node } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { contextOf } from './context';
import { distinguishesNullArray, UNKNOWN_COLUMNS, type Flow } from './flow';
import { mayHoldNullElement } from './null-elements';
import { givesFields, riskAfterJoins, riskOfExpression, sourcesOf } from './values';

/** A value inside a struct that may be an array, and would change when it is stored. */
export interface NestedArray {
  problem: string;
  /** The name of a field that is not known to be an array at all. */
  doubtfulField?: string;
}

export function nestedArraysOf(
  semantics: Semantics,
  { expressions, flow }: { expressions: Expression[]; flow: Flow },
): NestedArray[] {
  return sourcesOf(semantics, expressions).flatMap((origin): NestedArray[] => {
    const fields = structFields(origin);
    const rowColumns = semantics.useOf(origin)?.kind === 'row' ? semantics.useOf(origin)?.owner.inputs[0]?.shape.columns : [];
    const inner = [...fields.map(({ expression }) => expression), ...(rowColumns ?? []).flatMap((column) => column.expressions)];
    const withNullElements = sourcesOf(semantics, inner)
      .filter((array) => mayHoldNullElement(semantics, array))
      .map((array) => ({
        problem: `The array ${semantics.quote(array)} inside a struct may contain a NULL element, which a temporary table cannot store. Leave the NULLs out, for example with \`IGNORE NULLS\`.`,
      }));
    const told = [
      ...fields.filter((item) => isReadForNull(semantics, item, flow)),
      rowReadForNull(semantics, origin, flow) ?? [],
    ].flat();
    const nullArrays = told.map((field) => {
      const isDoubtful =
        field.kind === 'item' && !semantics.types.of(field.expression) && itemNamedBy(semantics, field.expression);
      return {
        problem: `${semantics.quote(field)} may be, or contain, a NULL array inside a struct, which a temporary table would store as \`[]\`. Select it as a separate column, or supply table metadata.`,
        doubtfulField: isDoubtful ? nameOfItem(field)?.key : undefined,
      };
    });
    return [...withNullElements, ...nullArrays];
  });
}

function structFields(value: Node): Item[] {
  const selected = findAll(value, 'select').flatMap(({ valueTable, items }) => (valueTable === 'STRUCT' ? items : []));
  return [...findAll(value, 'struct').flatMap(({ fields }) => fields), ...selected];
}

function isReadForNull(semantics: Semantics, field: Item, flow: Flow): boolean {
  if (field.expression.kind === 'star' || riskOfExpression(semantics, field.expression) !== 'real') return false;
  const list = semantics.parentOf(field);
  const siblings = list?.kind === 'struct' ? list.fields : list?.kind === 'select' ? list.items : [];
  const hasOwnName = itemNamedBy(semantics, field.expression) !== undefined && !flow.mayBeRenamed();
  const mayBeItsName = (key: string): boolean =>
    key === nameOfItem(field)?.key || (!hasOwnName && !siblings.some((sibling) => nameOfItem(sibling)?.key === key));
  return flow.isReadWhole() || readsForNull(semantics, field, mayBeItsName).length > 0;
}

/** An input's whole row is a struct too, and an outer join makes its arrays NULL. Returns the expression that would notice. */
function rowReadForNull(semantics: Semantics, value: Expression, flow: Flow): Expression | undefined {
  const rows = semantics.usesIn(value).filter(({ kind, path }) => {
    const parent = semantics.parentOf(path);
    return (
      kind === 'row' &&
      (path === value ||
        parent?.kind === 'item' ||
        (parent?.kind === 'call' && /^(ARRAY_AGG|ANY_VALUE|M.._BY)$/.test(parent.name)))
    );
  });
  return rows.flatMap(({ path, owner: { inputs } }) => {
    const mayBeNullArray = (key: string): boolean => riskAfterJoins(semantics, inputs, key) === 'real';
    const holdsOne = inputs.some((input) =>
      input.shape.unknownRuns > 0 ? nullingJoin(input) : input.shape.columns.some(({ name }) => name && mayBeNullArray(name.key)),
    );
    return !holdsOne ? [] : flow.isReadWhole() ? [path] : readsForNull(semantics, value, mayBeNullArray);
  })[0];
}

/** The reads of a field, outside `source`, that distinguish NULL from `[]`. Matches by field name only. */
function readsForNull(semantics: Semantics, source: Node, isWanted: (key: string) => boolean): Expression[] {
  return fieldsReadForNull(semantics).flatMap(({ read, key }) => (isWanted(key) && !contains(source, read) ? read : []));
}

/** Every read of a field that may be an array, and tells NULL from `[]`. */
export const fieldsReadForNull = memoized((semantics: Semantics): { read: Expression; key: string }[] => {
  const mayBeField = (input: Input, key: string): boolean =>
    input.kind === 'array' || (!columnOf(input.shape, key) && givesFields(semantics, input));
  const withFields = weaklyMemoized((inputs: Input[]) => inputs.filter((input) => mayBeField(input, UNKNOWN_COLUMNS)));
  const paths = semantics.usesIn(semantics.node).filter((use) => {
    const { inputs, certain } = use.owner;
    return fieldsOf(use).length > 0 || (certain ? inputs : withFields(inputs)).some((input) => mayBeField(input, use.name.key));
  });
  const reads = [
    ...paths.map(({ path }) => ({ read: path, key: path.parts.at(-1)?.key ?? '' })),
    ...semantics.all('field').map((field) => ({ read: field, key: field.name.key })),
  ];
  return reads.filter(({ read }) => contextOf(semantics, read) !== 'scalar' && distinguishesNullArray(semantics, read));
});
