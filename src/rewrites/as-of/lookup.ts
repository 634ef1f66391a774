import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import type { SqlType } from '../../semantics/types/type';
import type { Writer } from '../../syntax/writer';
import type { SafeText } from '../joins/safe-text';
import { selectFrom, type SecondRead } from '../joins/second-read';
import { inUnionWith, partitionKeyOf, whenUncompilable } from '../joins/stacking';
import type { Proposal } from '../rewrite';
import type { Compared, Match } from './match';
import { areMoments, areSame, comparesAsSorted } from './time';

/** What the pieces of one rewrite are written with. */
export interface Tools {
  semantics: Semantics;
  writer: Writer;
  types: Types;
  safe: SafeText;
}

export type Rewritten = Pick<Proposal, 'edits' | 'assumes' | 'movesTemplates'> & Pick<Lookup, 'caveat'>;

/** Two values that are compared, as they are written ahead of the join. */
export type Operands = Record<keyof Compared, { text: string; type?: SqlType }>;

/** What to find for each row. */
export interface Search {
  match: Match;
  keys: Operands[];
  /** Values of the candidates, for each of which a row has a nearest. */
  groups: string[];
  reads: Record<keyof Compared, Pick<SecondRead, 'from' | 'filters'>>;
}

/** A query with one row for each key and time that a row asks for, and for each group. */
export interface Lookup {
  query: string;
  /** The columns of those. */
  names: string[];
  /** The column with the rank of the nearest candidate, or NULL. */
  found: string;
  /** The equalities that join it to a row, and to its nearest candidates. */
  toRow: string[];
  toCandidate: string[];
  /** What a candidate must pass besides, where its rank does not settle its time. */
  inTime: string[];
  /** When it would not compile. */
  caveat: string;
}

export function operandsOf({ semantics, types, safe }: Tools, { row, candidate }: Compared): Operands {
  const common = (types.of(row) ?? types.of(candidate))?.name;
  const [first, second] = [row, candidate].map((value) => {
    const type = types.of(value);
    // The answer `STRING` says nothing of a collation.
    return { text: safe.of(value, common), type: type && { ...type, collation: semantics.types.of(value)?.collation } };
  });
  return { row: first, candidate: second } as Operands;
}

/**
 * Stacks both sides, so that one sort carries each candidate on to the rows that follow it. The union brings the two
 * values of a comparison to the type and collation that it has, so no type is needed, and a row meets one of its rows alone.
 */
export function lookupFor(tools: Tools, search: Search): Lookup {
  const { semantics, writer, safe } = tools;
  const { sql } = writer;
  const { match, groups, reads } = search;
  const { isLatest, comparison } = match;
  const keys = search.keys.map((key) => ({ ...key, name: writer.name('key') }));
  const time = { ...operandsOf(tools, match.time), name: writer.name('time') };
  const stacked = [...keys, time];
  const group = groups.length > 0 ? [{ name: writer.name('group'), text: exactKeyOf(writer, groups) }] : [];
  const names = [...stacked, ...group].map(({ name }) => name);
  const [seen, found] = [writer.name('seen'), writer.name(isLatest ? 'latest' : 'next')];
  const isTime = areSame(semantics, match.rank, match.time.candidate);
  const rank = isTime ? time.candidate.text : safe.of(match.rank);

  const asked = stacked.map((each) => sql`${inCommonType(writer, each, 'row')} AS ${each.name}`);
  const from = [reads.row.from, ...group.map(({ name, text }) => joinOfGroups(writer, search, sql`${text} AS ${name}`))].join(
    '\n',
  );
  const rows = selectFrom(writer, sql`SELECT`, [...asked, ...names.slice(asked.length), sql`NULL AS ${seen}`], {
    ...reads.row,
    from,
  });
  const offered = [...stacked.map((each) => inCommonType(writer, each, 'candidate')), ...group.map(({ text }) => text), rank];
  const stack = sql`${rows}\nUNION DISTINCT\n${selectFrom(writer, sql`SELECT`, offered, reads.candidate)}`;

  // NULL keys would all go to one worker, and NaN would be both the greatest and the least.
  const mayBeNaN = !areMoments(tools.types, comparison.operands) && /^(FLOAT64)?$/.test(time.candidate.type?.name ?? '');
  const filters = stacked.map(({ name }) => (name === time.name && mayBeNaN ? `${name} = ${name}` : sql`${name} IS NOT NULL`));
  const partition = [...keys.map((key) => partitionKeyOf(writer, key.name, typeNamesOf(key))), ...group.map(({ name }) => name)];
  const direction = isLatest ? '' : sql` DESC`;
  const window = [
    ...(partition.length > 0 ? [sql`PARTITION BY ${partition.join(', ')}`] : []),
    // Of one time, the row comes after the candidates if they count.
    sql`ORDER BY ${time.name}${direction}, ${seen}${direction} NULLS ${comparison.isStrict ? sql`FIRST` : sql`LAST`}`,
    sql`ROWS UNBOUNDED PRECEDING`,
  ];
  const isSorted = isTime && comparesAsSorted(semantics, tools.types, match.rank, match.time.row);
  const nearest = isSorted ? sql`LAST_VALUE(${seen} IGNORE NULLS)` : isLatest ? sql`MAX(${seen})` : sql`MIN(${seen})`;
  const items = [...names, sql`${nearest} OVER ${writer.parenthesized(window.join('\n'))} AS ${found}`];
  const query = selectFrom(writer, sql`SELECT`, items, { from: writer.parenthesized(stack), filters });
  const typed = stacked.map((each) => ({ text: each.row.text, types: typeNamesOf(each) }));
  return {
    query: writer.parenthesized(sql`${query}\nQUALIFY ${seen} IS NULL`),
    names,
    found,
    toRow: stacked.map(({ name, row }) => `${name} = ${row.text}`),
    toCandidate: [
      ...keys.map(({ name, candidate }) => `${name} = ${candidate.text}`),
      ...group.map(({ name, text }) => `${name} = ${text}`),
      `${found} = ${rank}`,
    ],
    caveat: whenUncompilable(typed.slice(0, -1), typed),
    inTime: isTime ? [] : [`${time.candidate.text} ${isLatest ? '<' : '>'}${comparison.isStrict ? '' : '='} ${time.name}`],
  };
}

export function noteOn({ isLatest }: Match): string {
  return `Sort both sides once to find the ${isLatest ? 'latest' : 'next'} time for each row, then join on that time.`;
}

/** Repeats a row for each group that its key has. */
function joinOfGroups(writer: Writer, { keys, reads }: Search, group: string): string {
  const { sql } = writer;
  const partners = keys.map((key) => ({ ...key, name: writer.name('partner') }));
  const items = [...partners.map(({ name, candidate }) => sql`${candidate.text} AS ${name}`), group];
  const query = writer.parenthesized(selectFrom(writer, sql`SELECT DISTINCT`, items, reads.candidate));
  return keys.length === 0
    ? sql`CROSS JOIN ${query}`
    : joinOn(
        writer,
        sql`JOIN ${query}`,
        partners.map(({ name, row }) => `${name} = ${row.text}`),
      );
}

export function joinOn(writer: Writer, join: string, conditions: string[]): string {
  return writer.sql`${join} ON ${conditions.join(`\n${writer.indent(writer.sql`AND `)}`)}`;
}

/** A string that differs wherever the values do, and is never NULL. */
export function exactKeyOf({ sql }: Writer, values: string[]): string {
  return sql`FORMAT(${"'%T'"}, ${values.length > 1 ? `(${values.join(', ')})` : values.join()})`;
}

function inCommonType(writer: Writer, operands: Operands, side: keyof Operands): string {
  return inUnionWith(writer, operands[side].text, operands[side].type?.name, typeNamesOf(operands));
}

function typeNamesOf({ row, candidate }: Operands): (string | undefined)[] {
  return [row.type?.name, candidate.type?.name];
}
