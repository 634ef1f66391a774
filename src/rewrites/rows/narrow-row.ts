import { itemNamedBy } from '../../semantics/readers';
import { soleOwner, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { fieldsOf } from '../../semantics/statement-index';
import { replacing } from '../../syntax/edit';
import { nameOfItem } from '../../syntax/predicates';
import { quoteName } from '../../syntax/quoting';
import type { Range } from '../../syntax/range';
import { tagsIn } from '../joins/templates';
import { writerFor, type Rewrite } from '../rewrite';
import { picksIn, type Picked } from './picks';
import { usesOfRows } from './uses';

/** A whole row in an aggregate, of which the statement reads only some fields. */
interface WideRow extends Range {
  input: Input;
  fields: string[];
}

export const narrowRow: Rewrite<WideRow, WideRow> = {
  sites: (semantics) =>
    picksIn(semantics).flatMap((pick) => {
      const [value] = pick.call.args;
      const use = value && semantics.useOf(value);
      const input = use?.kind === 'row' ? soleOwner(use.owner) : undefined;
      // A row of an outer join may be NULL, and a struct of its fields is not.
      const seesWhole = pick.call.modifiers.some((word) => word === 'DISTINCT' || word === 'IGNORE NULLS');
      if (!use || !input || input.shape.isValueTable || input.kind === 'computed' || seesWhole) return [];
      const fields = [...new Map(fieldsRead(semantics, pick)?.map((field) => [field.toLowerCase(), field])).values()];
      const isNarrower = input.shape.unknownRuns > 0 || fields.length < input.shape.columns.length;
      return fields.length > 0 && isNarrower ? { start: use.path.start, end: use.path.end, input, fields } : [];
    }),
  plan: (_semantics, row) => row,
  write(semantics, row) {
    const writer = writerFor(semantics);
    const fields = row.fields.map((field) => `${semantics.textOf(row)}.${quoteName(field)}`);
    return {
      title: 'Aggregate only the columns that are read',
      assumes: [],
      edits: [replacing(row, writer.atMargin(writer.list(writer.sql`STRUCT`, fields), writer.marginAt(row.start)))],
    };
  },
};

/** Returns undefined if the fields that are read cannot all be identified. */
function fieldsRead(semantics: Semantics, { element }: Picked): string[] | undefined {
  const parent = semantics.parentOf(element);
  if (tagsIn(semantics, { start: element.end, end: semantics.tokenAt(element.end, 1).start }).length > 0) return undefined;
  if (parent?.kind === 'field') return [parent.name.value];
  const star = parent?.kind === 'star' ? parent : undefined;
  const item = itemNamedBy(semantics, star ?? element);
  const select = item && semantics.parentOf(item);
  const uses = item && select?.kind === 'select' ? usesOfRows(semantics, select) : undefined;
  if (!uses || select?.kind !== 'select' || select.having || select.qualify) return undefined;
  if (!star) {
    const fields = uses.filter(({ name }) => name.key === item?.alias?.key).map((use) => fieldsOf(use)[0]);
    return fields.every((field) => field !== undefined) ? fields : undefined;
  }
  const others = select.items.filter((other) => other !== item);
  const named = new Set(others.map((other) => nameOfItem(other)?.key));
  const read = uses.filter(({ name }) => !named.has(name.key));
  const isAlone =
    star.except.length + star.replace.length === 0 && others.every(({ expression }) => !/star|template/.test(expression.kind));
  const isOrdinal = select.groupBy?.keys.some(({ expression }) => expression.kind === 'literal') && select.items.at(-1) !== item;
  // A name that the row lacks would be a variable or an alias, and one that it has would hide them.
  const isSure = read.every(({ kind, owner }) => kind === 'column' && soleOwner(owner));
  return isAlone && isSure && !isOrdinal ? read.map(({ name }) => name.value) : undefined;
}
