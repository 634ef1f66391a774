import { memoized, once } from '../../../format/collections';
import { resultUseOf, shapeOfSelect, starredInputs, starsOf } from '../../../semantics/readers';
import { nullingJoin } from '../../../semantics/scope/conditions';
import { columnOf, type Input } from '../../../semantics/scope/model';
import { dropsColumn } from '../../../syntax/predicates';
import { contains } from '../../../syntax/range';
import type { Name } from '../../../syntax/tree';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';
import { Flow, distinguishesNullArray, UNKNOWN_COLUMNS } from './flow';
import type { ArrayLoss } from './guards';
import { arrayLossesOf } from './losses';
import { fieldsReadForNull } from './nested';
import { riskAfterJoins } from './values';

/** A column that a later query reads, and that can only have come through a `*` over unknown columns. */
export interface UnknownStarColumn {
  name: Name;
  /** The inputs that may have it. */
  inputs: Input[];
  /** Whether the column certainly comes from the block. */
  isPlaced: boolean;
}

export const unknownStarColumns = memoized((block: Block): UnknownStarColumn[] => {
  const { semantics, select } = block;
  const shape = shapeOfSelect(semantics, select);
  const inputs = starredInputs(semantics, select).filter((input) => input.shape.unknownRuns > 0);
  const found = new Map<string, UnknownStarColumn>();
  // Each `SELECT` reached, and whether all its unknown columns come from the block.
  const reached = new Map(shape.unknownRuns > 0 ? [[select, true]] : []);
  for (const [current, isOnlySource] of reached) {
    for (const reader of resultUseOf(semantics, current).readers) {
      for (const { kind, name, owner } of semantics.usesOf(reader)) {
        if (kind !== 'column' || columnOf(reader.shape, name.key) || columnOf(shape, name.key)) continue;
        found.set(name.key, {
          name,
          inputs,
          isPlaced: (owner.certain && isOnlySource) || found.get(name.key)?.isPlaced === true,
        });
      }
      const next = reader.scope.node;
      if (next.kind !== 'select' || reached.has(next) || semantics.starsOver(reader).length === 0) continue;
      reached.set(next, isOnlySource && shapeOfSelect(semantics, next).unknownRuns === reader.shape.unknownRuns);
    }
  }
  return [...found.values()];
});

/** The columns under the block's stars that a table would alter, where later queries could tell. */
export function starArrayLosses(block: Block): ArrayLoss[] {
  const { semantics, select } = block;
  // Stars over stars can give thousands of columns of one name.
  const flows = new Map<string, Flow>();
  const flowOf = (key: string): Flow => once(flows, key, () => new Flow(semantics).fromOutput(select, key));
  const known = starsOf(block.select).flatMap((star) =>
    (semantics.resolution.stars.get(star) ?? []).flatMap((input) =>
      input.shape.columns.flatMap(({ name, expressions }) => {
        if (!name || dropsColumn(star, name.key)) return [];
        const risk = riskAfterJoins(semantics, [input], name.key);
        return arrayLossesOf(semantics, { column: name.value, expressions, risk, flow: flowOf(name.key) });
      }),
    ),
  );
  const unknown = unknownStarColumns(block).flatMap(({ name, inputs, isPlaced }) => {
    const risk = inputs.length > 0 ? riskAfterJoins(semantics, inputs, name.key) : 'real';
    if (risk !== 'real' || !flowOf(name.key).mustKeepNull(risk)) return [];
    return isPlaced ? { column: name.value, hasNullElements: false } : refuseNullUnderStar(name.value);
  });
  refuseHiddenArrays(block);
  return [...known, ...unknown];
}

/** An outer join makes its side's arrays NULL. Unknown ones can be read without a name: in a whole row, or by position. */
function refuseHiddenArrays(block: Block): void {
  const { semantics, select } = block;
  const input = starredInputs(semantics, select).find((each) => each.shape.unknownRuns > 0 && nullingJoin(each));
  if (!input) return;
  const { readers, isUntraced } = resultUseOf(semantics, select);
  const isInStruct =
    isUntraced ||
    readers.some((reader) => semantics.usesOfColumn(reader).some(({ path }) => semantics.parentOf(path)?.kind !== 'star'));
  const isFieldRead = isInStruct && fieldsReadForNull(semantics).some(({ read }) => !contains(block.range, read));
  if (new Flow(semantics).fromOutput(select, UNKNOWN_COLUMNS).isReadWhole() || isNullReadByPosition(block) || isFieldRead) {
    refuse(
      'null-array',
      `The \`*\` may return NULL arrays from ${semantics.nameOf(input)}, which a temporary table would store as \`[]\`. List the columns, or supply table metadata.`,
    );
  }
}

/** Whether the block's unknown columns take the names of a union's first operand, and one of those is read for NULL. */
export const isNullReadByPosition = memoized(({ semantics, select }: Block): boolean => {
  const { readers, rename } = resultUseOf(semantics, select);
  return (
    rename(UNKNOWN_COLUMNS) === undefined &&
    readers.some((reader) => semantics.usesOf(reader).some(({ path }) => distinguishesNullArray(semantics, path)))
  );
});

export function refuseNullUnderStar(name: string): never {
  return refuse(
    'null-array',
    `\`${name}\` comes from a \`*\` and may be a NULL array or contain NULLs, which a temporary table cannot store. Select it by name, or supply table metadata.`,
  );
}
