import type { SqlType } from '../../semantics/types/type';
import type { Writer } from '../../syntax/writer';
import type { Tools } from '../aggregate-first/group-columns';
import { selectFrom, type SecondRead } from '../joins/second-read';
import { inUnionWith, partitionKeyOf, whenUncompilable } from '../joins/stacking';
import type { Proposal } from '../rewrite';
import type { Compared, Match } from './match';
import { areDatesOrTimes, areSame, comparesAsSorted } from './time';

export type Rewritten = Pick<Proposal, 'edits' | 'assumes' | 'movesTemplates'> & Pick<Lookup, 'caveat'>;

/** The SQL and type of two compared values, for use in the lookup query. */
export type Operands = Record<keyof Compared, { text: string; type?: SqlType }>;

/** What to find for each row. */
export interface Search {
  match: Match;
  keys: Operands[];
  /** The candidates' grouping values. A row has one nearest candidate for each group. */
  groups: string[];
  reads: Record<keyof Compared, Pick<SecondRead, 'from' | 'filters'>>;
}

/** A query with one row for each key and time that a row asks for, and for each group. */
export interface Lookup {
  query: string;
  /** The names of the key, time and group columns. */
  names: string[];
  /** The column with the rank of the nearest candidate, or NULL. */
  found: string;
  /** The equalities that join it to a row, and to its nearest candidates. */
  toRow: string[];
  toCandidate: string[];
  /** Extra conditions on a candidate, needed if its rank does not determine its time. */
  inTime: string[];
  /** A sentence that says when the query would not compile. */
  caveat: string;
}

export function operandsOf({ semantics, types, safe }: Tools, { row, candidate }: Compared): Operands {
  const common = (types.of(row) ?? types.of(candidate))?.name;
  const [first, second] = [row, candidate].map((value) => {
    const type = types.of(value);
    // If the user answers `STRING`, the collation is still unknown.
    return { text: safe.of(value, common), type: type && { ...type, collation: semantics.types.of(value)?.collation } };
  });
  return { row: first, candidate: second } as Operands;
}

/**
 * Combines both sides in a union, so that one sort passes each candidate on to the rows that follow it. The union converts the
 * two values of a comparison to the same type and collation as the comparison does. So no type needs to be known, and each row
 * matches exactly one row of the lookup.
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
  const mayBeNaN = !areDatesOrTimes(tools.types, comparison.operands) && /^(FLOAT64)?$/.test(time.candidate.type?.name ?? '');
  const filters = stacked.map(({ name }) => (name === time.name && mayBeNaN ? `${name} = ${name}` : sql`${name} IS NOT NULL`));
  const partition = [...keys.map((key) => partitionKeyOf(writer, key.name, typeNamesOf(key))), ...group.map(({ name }) => name)];
  const direction = isLatest ? '' : sql` DESC`;
  const window = [
    ...(partition.length > 0 ? [sql`PARTITION BY ${partition.join(', ')}`] : []),
    // At equal times, the row sorts after the candidates unless the comparison is strict.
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

/** Returns SQL for a string that is different whenever the values are different, and is never NULL. */
export function exactKeyOf({ sql }: Writer, values: string[]): string {
  return sql`FORMAT(${"'%T'"}, ${values.length > 1 ? `(${values.join(', ')})` : values.join()})`;
}

function inCommonType(writer: Writer, operands: Operands, side: keyof Operands): string {
  return inUnionWith(writer, operands[side].text, operands[side].type?.name, typeNamesOf(operands));
}

function typeNamesOf({ row, candidate }: Operands): (string | undefined)[] {
  return [row.type?.name, candidate.type?.name];
}
