import { excerpt } from '../../format/figures';
import { columnKeyOf } from '../../semantics/joins/comparisons';
import { isPseudoColumn } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { isUncollated, type SqlType } from '../../semantics/types/type';
import { replacing, type Edit } from '../../syntax/edit';
import { quoteName } from '../../syntax/quoting';
import type { Expression, Name } from '../../syntax/tree';
import type { Tools } from '../aggregate-first/group-columns';
import type { Grouping } from '../aggregate-first/grouping';
import { Merging } from '../aggregate-first/merging';
import { columnOn, usingKeysOf } from '../joins/keys';
import { opposite, type Side } from '../joins/pairing';
import { refuse } from '../refusal';
import { areTwins, isSameSource } from '../self-join/twins';
import type { RollingJoin } from './sites';

/** A column of the windowed input that the join tests for equality. */
export interface Column {
  name: string;
  /** Its value for a row of each side. */
  framed: string;
  current: string;
  /** The types of `framed` and `current`, in that order, if they may differ. */
  types: (string | undefined)[];
}

export interface Key extends Column {
  /** The framed input's column that this key replaces, in lower case. */
  column?: string;
  isTwin: boolean;
  /** Whether the key keeps that column's type and collation in a union with the other side. */
  isExact: boolean;
  edits: Edit[];
}

/** A key that is a column keeps its name, and so the join keeps its text. */
export function keysOf(tools: Tools, site: RollingJoin, side: Side, grouping: Grouping): Key[] {
  const { semantics, writer, safe, types } = tools;
  const shared = usingKeysOf(site);
  if (shared.length < site.join.using.length)
    refuse('ambiguous-name', 'A column in `USING` may belong to several of the joined tables. Write the join with `ON`.');
  // A measure may be computed again for an outer join's NULL row, from the windowed input's columns.
  const merging = new Merging(tools, [grouping]);
  const measured = grouping.measures
    .filter((call) => merging.countsNullRow(grouping, call))
    .flatMap((call) => semantics.columnsIn(call))
    .map(({ name }) => name.key);
  const keys = shared.map(({ name, [side]: framed, [opposite(side)]: current }): Key => ({
    name: quoteName(name.value),
    column: name.key,
    framed: columnOn(semantics, framed, name.value),
    current: columnOn(semantics, current, name.value),
    isTwin: isSameSource(framed, current),
    isExact:
      isSameSource(framed, current) || areAlike([framed, current].map((input) => semantics.types.ofColumn(input, name.key))),
    types: [framed, current].map((input) => types.ofColumn(input, name.key)?.name),
    edits: [],
  }));
  const changed = keys.find(({ column = '', isExact }) => !isExact && measured.includes(column));
  if (changed)
    refuse(
      'unsupported-type',
      `${excerpt(changed.framed)} could be converted to the other side's type. Write the join with \`ON\`.`,
    );
  for (const equality of site.equalities) {
    const [framed, current] = [equality[side], equality[opposite(side)]];
    const names = [framed, current].map((value) => types.of(value)?.name);
    const isTwin = areTwins(semantics, framed, current);
    const isExact = isTwin || areAlike([framed, current].map((value) => semantics.types.of(value)));
    const own = ownNameOf(semantics, keys, framed);
    const column = own && (isExact || !measured.includes(own.key)) ? own : undefined;
    const name = column ? quoteName(column.value) : writer.name('key');
    keys.push({
      name,
      column: column?.key,
      framed: safe.of(framed),
      current: safe.of(current),
      isTwin,
      isExact,
      types: names,
      edits: column ? [] : [replacing(framed, name)],
    });
  }
  return keys;
}

/** Uses only proven types. The user's answers name no collation, and a wrong answer would still compile. */
function areAlike([one, other]: (SqlType | undefined)[]): boolean {
  return one?.name === other?.name && one?.name !== 'STRUCT' && isUncollated(one) && isUncollated(other);
}

function ownNameOf(semantics: Semantics, taken: Key[], value: Expression): Name | undefined {
  const key = columnKeyOf(semantics, value);
  return key && !isPseudoColumn(key) && !taken.some(({ column }) => column === key) ? semantics.useOf(value)?.name : undefined;
}
