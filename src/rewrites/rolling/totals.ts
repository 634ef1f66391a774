import { isPseudoColumn } from '../../semantics/scope/model';
import { replacing, type Edit } from '../../syntax/edit';
import { quoteName } from '../../syntax/quoting';
import type { Call } from '../../syntax/tree';
import type { Tools } from '../aggregate-first/group-columns';
import type { Grouping } from '../aggregate-first/grouping';
import { Merging } from '../aggregate-first/merging';
import { columnOn } from '../joins/keys';
import { SafeText } from '../joins/safe-text';
import { refuse } from '../refusal';
import type { Frame } from './frames';
import { rowCountAt, type Narrowed } from './narrowed';
import type { Total, WindowedInput } from './windowed-input';

/**
 * Returns the totals that the windowed input must compute, and the edits that make the query's aggregates merge them. `frames`
 * lists the frames of the `whole` aggregates, and then those of each of the `parts`.
 */
export function totalsOf(
  tools: Tools,
  grouping: Grouping,
  whole: Call[],
  parts: Narrowed[],
  [frames = [], ...partFrames]: Frame[][],
  mayBeEmpty: boolean,
): Pick<WindowedInput, 'totals' | 'rows'> & { edits: Edit[] } {
  const { sql } = tools.writer;
  const merging = new Merging(tools, [grouping]);
  // No part of the span contains an outer join's NULL row.
  const ofParts = {
    ...grouping,
    isNulled: false,
    factors: [],
    measures: parts.map(({ call }) => call).filter(({ args }) => args[0]?.kind !== 'star'),
  };
  const { semantics, writer, types } = tools;
  const terms = new Set(parts.flatMap(({ bounds }) => bounds.map(({ term }) => term)));
  const safe = new SafeText(
    semantics,
    writer,
    types,
    [...terms].map((term) => replacing(term, sql`TRUE`)),
  );
  const byFrames = new Map<string, { frames: Frame[]; merging: Merging }>();
  const edits = whole.flatMap((call) => merging.editsOf(call));
  for (const [index, { call, addsZeros }] of parts.entries()) {
    const key = JSON.stringify(partFrames[index]);
    const part = byFrames.get(key) ?? { frames: partFrames[index] ?? [], merging: new Merging({ ...tools, safe }, [ofParts]) };
    byFrames.set(key, part);
    const textOf = (by: Merging, each: Call): string => by.editsOf(each)[0]?.text ?? '';
    const text = textOf(part.merging, call);
    const [all, inside] = addsZeros ? [merging, part.merging].map((by) => textOf(by, rowCountAt(call))) : [];
    edits.push(replacing(call, all && inside ? sql`IFNULL(${text}, IF(${all} > ${inside}, 0, NULL))` : text));
  }
  for (const assumption of safe.assumes) tools.safe.assumes.add(assumption);
  const rows = mayBeEmpty ? merging.rowsOf(grouping) : undefined;
  const totals = [
    ...merging.partialsOf(grouping).map((partial) => ({ ...partial, frames })),
    ...[...byFrames.values()].flatMap((part) =>
      part.merging.partialsOf(ofParts).map((partial) => ({ ...partial, frames: part.frames })),
    ),
    ...nullRowColumns(
      tools,
      grouping,
      grouping.measures.filter((call) => merging.countsNullRow(grouping, call)),
    ),
  ];
  return { totals, rows, edits };
}

/** The merge of `SUM(IFNULL(b.v, 9))` still computes that for an outer join's NULL row, so `b` needs a `v` to be NULL. */
function nullRowColumns({ semantics, writer }: Tools, { input }: Grouping, calls: Call[]): Total[] {
  const uses = calls.flatMap((call) => semantics.columnsIn(call));
  const odd = uses.find(({ kind, name }) => kind === 'row' || isPseudoColumn(name.key));
  if (odd)
    refuse('column-names', `${semantics.quote(odd.path)} is a whole row or a pseudo-column, so a subquery cannot pass it on.`);
  return [...new Map(uses.map(({ name }) => [name.key, name.value])).values()].map((name) => ({
    name: quoteName(name),
    text: writer.sql`ANY_VALUE(${columnOn(semantics, input, name)})`,
    merger: 'ANY_VALUE',
    frames: [],
  }));
}
