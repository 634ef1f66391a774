import { reductionsOf } from '../../semantics/grouping';
import { starsOf } from '../../semantics/readers';
import { columnOf, type NameUse, type Shape } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { replacing, type Edit } from '../../syntax/edit';
import { nameOfItem, unparenthesized } from '../../syntax/predicates';
import { quoteName } from '../../syntax/quoting';
import { contains } from '../../syntax/range';
import type { Expression, Path, Query, Select } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { Writer } from '../../syntax/writer';
import type { Block } from './analysis/block';
import { contextOf } from './arrays/context';

/** How a stored result is put back in order by one key. Empty where the key can stay as it is written. */
export interface SortKey {
  /** The stored column to sort by. */
  column?: string;
  /** Writes the value of that column, if it is not one of the result's columns. */
  writeValue?: (edits: Edit[]) => string;
}

/** Returns undefined if no stored column can replace the key. */
export function sortKeyOf(
  { semantics, select: splitSelect }: Block,
  { body }: Query,
  shape: Shape,
  key: Expression,
  writer: Writer,
): SortKey | undefined {
  if (!semantics.isRepeatable(key)) return undefined;
  if (readsResultAlone(semantics, body, shape, key)) return {};
  if (body.kind !== 'select') return undefined;

  const item = body.items.find(({ expression }) => semantics.signatureOf(expression) === semantics.signatureOf(key));
  const uses = semantics.usesIn(key);
  // An alias wins over the column that an item of the same text reads.
  if (item && uses.every((use) => !use.item)) {
    const index = shape.unknownRuns === 0 ? shape.columns.findIndex(({ expressions }) => expressions[0] === item.expression) : -1;
    const name = nameOfItem(item);
    if (name || index >= 0) return { column: index >= 0 ? String(index + 1) : quoteName(name?.value ?? '') };
  }
  if (body.distinct || !uses.every((use) => meansSameInList(semantics, body, key, use))) return undefined;

  // The items of the split block are rewritten whole, so their expressions cannot be copied.
  if (body === splitSelect && uses.some((use) => use.item)) return undefined;

  const writeValue = (edits: Edit[]): string => {
    const expanded = uses.flatMap(({ item: aliased, name }) => {
      const value = aliased && writer.copy(aliased.expression, edits);
      return value ? replacing(name, /^[\w.]+$/.test(value) ? value : `(${value})`) : [];
    });
    return writer.copy(key, [...edits, ...expanded]);
  };
  return { column: writer.name('sort_key'), writeValue };
}

function readsResultAlone(semantics: Semantics, body: Query['body'], shape: Shape, key: Expression): boolean {
  const { aggregates = [], windows = [], doubtful = [] } = body.kind === 'select' ? reductionsOf(semantics, body) : {};
  const isAggregatedInput = [...aggregates, ...windows, ...doubtful].some((call) => contains(key, call));
  const isOfResult = (path: Path): boolean => {
    const use = semantics.useOf(path);
    const isColumn = path.parts.length === 1 && columnOf(shape, path.parts[0].key) !== undefined;
    return !use || use.kind === 'alias' || isColumn || (use.kind !== 'column' && use.owner.inputs.length === 0);
  };
  // A table stores a NULL array as `[]`, also inside a struct.
  const isStoredWhole = (path: Path): boolean => {
    const [expression = path] = path.parts.length === 1 ? (columnOf(shape, path.parts[0].key)?.expressions ?? []) : [];
    const type = semantics.types.of(path) ?? semantics.types.of(expression);
    return contextOf(semantics, path) === 'scalar' || (type !== undefined && !['ARRAY', 'STRUCT'].includes(type.name));
  };
  const paths = findAll(key, 'path');
  return (
    !isAggregatedInput && findAll(key, 'subquery').length === 0 && paths.every((path) => isOfResult(path) && isStoredWhole(path))
  );
}

/** Whether a name of the key, or the item that it is the alias of, can be written in the select list. */
function meansSameInList(semantics: Semantics, select: Select, key: Expression, { item, path, name, owner }: NameUse): boolean {
  if (item) {
    const isGroupExpression =
      select.groupBy !== undefined &&
      unparenthesized(item.expression).kind !== 'path' &&
      !semantics.multiRowCallsOf(select).some((call) => contains(item, call));
    const isInSubquery = findAll(key, 'subquery').some((subquery) => contains(subquery, path));
    return semantics.isRepeatable(item.expression) && !isGroupExpression && !isInSubquery && !semantics.seesLocals(path);
  }
  // An unqualified name means a result column first, and only a plain `*` returns the inputs' columns under their own names.
  const mayBeOtherColumn = starsOf(select).some((star) =>
    semantics.resolution.stars.has(star) ? !owner.certain && (star.qualifier ?? star.except.length > 0) : true,
  );
  return path.parts[0] !== name || !mayBeOtherColumn;
}
