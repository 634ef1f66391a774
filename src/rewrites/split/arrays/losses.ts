import { memoized } from '../../../format/collections';
import { nullingJoin } from '../../../semantics/scope/conditions';
import type { Semantics } from '../../../semantics/semantics';
import { fieldsOf } from '../../../semantics/statement-index';
import { nameOfItem } from '../../../syntax/predicates';
import { contains } from '../../../syntax/range';
import type { Expression, Item, Node } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { refuse } from '../../refusal';
import { contextOf, partsOf } from './context';
import { Flow } from './flow';
import type { ArrayLoss } from './guards';
import { mayHoldNullElement } from './null-elements';
import { isNoArray, originsOf, riskAfterJoins, riskOfExpression, type NullArrayRisk } from './values';

/** A value that is about to be stored: what computes it, whether it can be a NULL array, and where it goes from there. */
export interface StoredValue {
  column: string;
  expressions: Expression[];
  risk: NullArrayRisk;
  flow: Flow;
}

/** How storing would alter a value, if it would. Refuses an array inside a struct, which no guard reaches. */
export function arrayLossesOf(semantics: Semantics, { column, expressions, risk, flow }: StoredValue): ArrayLoss[] {
  const origins = sourcesOf(semantics, expressions);
  for (const origin of origins) {
    const fields = structFields(origin);
    const rowColumns = semantics.useOf(origin)?.kind === 'row' ? semantics.useOf(origin)?.owner.inputs[0]?.shape.columns : [];
    const nested = [...fields.map(({ expression }) => expression), ...(rowColumns ?? []).flatMap((inner) => inner.expressions)];
    const array = sourcesOf(semantics, nested).find((inner) => mayHoldNullElement(semantics, inner));
    if (array) {
      refuse(
        'null-array',
        `The array ${semantics.quote(array)} inside a struct may hold a NULL element, which a table rejects. Leave NULLs out, as with \`IGNORE NULLS\`.`,
      );
    }
    const field = fields.find((item) => isReadForNull(semantics, item, flow)) ?? rowReadForNull(semantics, origin, flow);
    if (field) {
      refuse(
        'null-array',
        `${semantics.quote(field)} may be, or hold, a NULL array inside a struct, which a table stores as \`[]\`. Select it as a column of its own, or supply table metadata.`,
      );
    }
  }
  const hasNullElements = origins.some((origin) => mayHoldNullElement(semantics, origin));
  return hasNullElements || flow.mustKeepNull(risk) ? [{ column, hasNullElements }] : [];
}

export function arrayLossesOfExpression(semantics: Semantics, column: string, expression: Expression, flow: Flow): ArrayLoss[] {
  return arrayLossesOf(semantics, { column, expressions: [expression], risk: riskOfExpression(semantics, expression), flow });
}

/** The origins of a value, and of whatever it passes on: the branches of an `IF`, the parts of a concatenation. */
function sourcesOf(semantics: Semantics, expressions: Expression[]): Expression[] {
  const origins = new Set(originsOf(semantics, expressions));
  for (const origin of origins) {
    const shape =
      origin.kind === 'subquery' && origin.form === 'scalar' ? semantics.resolution.shapes.get(origin.query) : undefined;
    const selected = shape?.isValueTable === false ? shape.columns[0]?.expressions : undefined;
    const parts =
      origin.kind === 'call' && /^ARRAY_(CONCAT|REVERSE|SLICE)/.test(origin.name) ? origin.args : (partsOf(origin) ?? selected);
    for (const part of originsOf(semantics, parts ?? [])) origins.add(part);
  }
  return [...origins];
}

function structFields(value: Node): Item[] {
  const selected = findAll(value, 'select').flatMap(({ valueTable, items }) => (valueTable === 'STRUCT' ? items : []));
  return [...findAll(value, 'struct').flatMap(({ fields }) => fields), ...selected];
}

function isReadForNull(semantics: Semantics, field: Item, flow: Flow): boolean {
  if (field.expression.kind === 'star' || riskOfExpression(semantics, field.expression) !== 'real') return false;
  return flow.isReadWhole() || readsForNull(semantics, field, (key) => key === nameOfItem(field)?.key).length > 0;
}

/** An input's whole row is a struct too, and an outer join makes its arrays NULL. Gives the place that would notice. */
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

/** The reads of a field, outside `source`, that tell NULL from `[]`. Goes by name: whose field it is, is not followed. */
function readsForNull(semantics: Semantics, source: Node, isWanted: (key: string) => boolean): Expression[] {
  return fieldsReadForNull(semantics).flatMap(({ read, key }) => (isWanted(key) && !contains(source, read) ? read : []));
}

/** Every read of a field that may be an array, and tells NULL from `[]`. */
export const fieldsReadForNull = memoized((semantics: Semantics): { read: Expression; key: string }[] => {
  const paths = semantics
    .usesIn(semantics.node)
    .filter((use) => fieldsOf(use).length > 0 || use.owner.inputs.some(({ kind }) => kind === 'array'));
  const reads = [
    ...paths.map(({ path }) => ({ read: path, key: path.parts.at(-1)?.key ?? '' })),
    ...semantics.all('field').map((field) => ({ read: field, key: field.name.key })),
  ];
  return reads.filter(
    ({ read }) =>
      contextOf(semantics, read) !== 'scalar' &&
      !isNoArray(semantics, read) &&
      new Flow(semantics).fromNode(read).mustKeepNull('real'),
  );
});
