import { starredInputs, starsOf } from '../../../semantics/readers';
import { columnOf, soleOwner, type Input, type NameUse } from '../../../semantics/scope/model';
import { shapeOfItems } from '../../../semantics/scope/shapes';
import { isQualified } from '../../../semantics/statement-index';
import { hasDistinctNames } from '../../../semantics/storage';
import { replacing, type Edit } from '../../../syntax/edit';
import { dropsColumn } from '../../../syntax/predicates';
import { quoteName } from '../../../syntax/quoting';
import { contains } from '../../../syntax/range';
import { exceptList, replaceList, type Writer } from '../../../syntax/writer';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';
import { refuseNullUnderStar, starArrayLosses } from '../arrays/star-columns';
import type { Collector } from './collector';
import { storeAsRows } from './star-rows';

export interface StoredStars {
  /** Names in `ORDER BY` and `QUALIFY` that mean a column under a star, and that the collected table has as they are. */
  outputNames: NameUse[];
  /** Whether the stars store the output's columns and no others, so that `DISTINCT` can run on them. */
  areExact: boolean;
  finalEdits: (edits: Edit[]) => Edit[];
}

/** Stores the columns under the block's stars directly if their names cannot clash, and otherwise as one struct per input. */
export function storeStars(block: Block, collector: Collector, namesGoToTable: boolean, writer: Writer): StoredStars {
  const { semantics, select, scope } = block;
  const stars = starsOf(block.select);
  const [first] = stars;
  if (!first) return { outputNames: [], areExact: true, finalEdits: () => [] };

  const range = { start: first.start, end: stars.at(-1)?.end ?? first.end };
  const items = select.items.filter((item) => contains(range, item));
  const shape = shapeOfItems(items, scope, semantics.resolution);
  const isOneTable = stars.length === 1 && first.qualifier !== undefined && shape.unknownRuns === 1;
  const isFlat = items.length === stars.length && (namesGoToTable || isOneTable || hasDistinctNames(shape));
  const arrayLosses = starArrayLosses(block);
  const outputNames = outputNamesOf(block, collector, isFlat);
  const replacements = stars.flatMap(({ replace }) => replace);
  if (!isFlat) {
    if (arrayLosses[0]) refuseNullUnderStar(arrayLosses[0].column);
    return {
      outputNames,
      areExact: stars.every(({ except }) => except.length === 0) && replacements.length === 0,
      finalEdits: storeAsRows(block, collector, writer),
    };
  }

  for (const star of stars)
    collector.storeStar([
      ...(star.qualifier ? [star.qualifier, '.'] : []),
      '*',
      exceptList(
        writer,
        star.except.map(({ value }) => value),
      ),
    ]);
  collector.arrayLosses.push(...arrayLosses);
  const finalEdits = (edits: Edit[]): Edit[] => {
    const replace = replaceList(
      writer,
      replacements.map((item) => writer.copy(item, edits)),
    );
    return [replacing(range, `*${exceptList(writer, collector.names)}${replace}`)];
  };
  return { outputNames, areExact: replacements.length === 0, finalEdits };
}

/** Whether an input is known to have a column, by its shape or because the statement says `input.column`. */
export function surelyHas({ semantics }: Block, input: Input, key: string): boolean {
  const isWritten = semantics.usesOf(input).some((use) => use.kind === 'column' && use.name.key === key && isQualified(use));
  return isWritten || columnOf(input.shape, key) !== undefined;
}

/** In `ORDER BY`, a column of the output wins over another input's column of the same name. */
function outputNamesOf(block: Block, collector: Collector, isFlat: boolean): NameUse[] {
  const { semantics, select, scope, orderBy } = block;
  const starred = starredInputs(block.semantics, block.select);
  const structStars = select.items.filter(
    ({ expression }) => expression.kind === 'star' && !semantics.resolution.stars.has(expression),
  );
  const fields = shapeOfItems(structStars, scope, semantics.resolution);
  const refuseAmbiguous = ({ path }: NameUse): never =>
    refuse(
      'ambiguous-name',
      `It is unclear whether ${semantics.quote(path)} is one of the columns of \`*\`. Qualify it with its table's alias, or list the columns.`,
    );
  const uses = [...orderBy, select.qualify ?? []].flat().flatMap((clause) => block.outwardUses(clause));
  return uses.filter((use) => {
    const { key, value } = use.name;
    if (use.kind !== 'column' || use.owner.inputs.some((input) => input.scope !== scope)) return false;
    if (!isQualified(use) && (fields.unknownRuns > 0 || columnOf(fields, key))) refuseAmbiguous(use);
    const holders = scope.inputs.filter((input) => input.shape.unknownRuns > 0 || columnOf(input.shape, key));
    const owner = soleOwner(use.owner);
    const isInOutput =
      !starsOf(block.select).some((star) => dropsColumn(star, key)) &&
      (isQualified(use) ? starred.some((input) => input === owner) : holders.some((input) => starred.includes(input)));
    const needsOutput = select.distinct && orderBy.some((clause) => contains(clause, use.path));
    if (!isInOutput || (isQualified(use) && !needsOutput)) return false;

    const isSure =
      holders.every((input) => starred.includes(input)) ||
      isQualified(use) ||
      starred.some((input) => surelyHas(block, input, key));
    if (!isFlat && !needsOutput && holders.every((input) => starred.includes(input))) return false;
    if (!isSure || !isFlat) refuseAmbiguous(use);
    if (isQualified(use)) collector.edits.push(replacing({ start: use.path.start, end: use.name.end }, quoteName(value)));
    return true;
  });
}
