import { excerpt } from '../../format/figures';
import { INGESTION_TIME, likelyTypeOf } from '../../semantics/filters/pruning';
import type { Semantics } from '../../semantics/semantics';
import { quoteName, quoteString } from '../../syntax/quoting';
import type { Range } from '../../syntax/range';
import type { Writer } from '../../syntax/writer';
import { typesWith } from '../joins/scale';
import { refuse, TypeQuestion } from '../refusal';
import { writerFor, type JoinOptions, type MajorRewrite } from '../rewrite';
import { assumedType } from '../type-question';
import { UTC } from './constants';
import { anyOf, rangeTerms, sourcesOf, type Span } from './day-range';
import { dateSql, isoOf, isNeverNull, shifted, type Day } from './days';
import { hiddenFiltersOf, hiddenRanges, type HiddenFilter, type PartitionedRead } from './hidden-filters';
import type { WrappedColumn } from './levels';
import { otherTimeFiltersOf, type OtherTimeFilter } from './other-time';
import { assumedOfPlacing, editsPlacing, type PlacedRange, requireUnchangedColumns } from './placement';
import { assumedOfSpelling } from './row-time';

type Site = Range & (HiddenFilter | OtherTimeFilter);

/** The partitioning column, as the added range refers to it. */
interface Column {
  sql: string;
  type: string;
  isProven: boolean;
}

interface Plan {
  site: Site;
  ranges: { placed: PlacedRange; column: Column }[];
}

const TYPES = ['TIMESTAMP', 'DATE', 'DATETIME'];
const LAST_MOMENT = '9999-12-31 23:59:59.999999';

/**
 * Keeps the user's filter and adds a range that it implies. A range that is too wide costs bytes, but never changes the
 * result.
 */
export const partitionRange: MajorRewrite<Site, Plan> = {
  doc: {
    heading: 'Make a date filter prune partitions',
    finds:
      'Use it when a date filter wraps the partitioning column in functions that prevent partition pruning. The rewrite keeps your filter, and adds an equivalent or wider range on the column itself. The range covers whole days, and is wide enough for any time zone.\n\nIt handles these functions in any nesting, even if a CTE computes the value:\n- Casts, `DATETIME_TRUNC`, and time zones, including a time zone that comes from a column.\n- `FORMAT_DATE`, and a prefix of a date string.\n- `EXTRACT` of a year together with its month.\n- `_DIFF`, `UNIX_` and `_BUCKET` functions, date arithmetic, and `IFNULL`.\n\nIt also applies if the query filters only a different time column, such as `event_date` on a table that is partitioned by `event_timestamp`. It then assumes that the two columns are within a day of each other.',
    examples: [
      "-- A month as text\nSELECT id\nFROM shop.orders\nWHERE FORMAT_TIMESTAMP('%Y-%m', ordered_at) = '2026-03'",
      "-- Local time from a CTE\nWITH orders AS (\n  SELECT id, DATETIME(ordered_at, 'Europe/Oslo') AS local_time\n  FROM shop.orders\n)\nSELECT id FROM orders WHERE local_time >= DATE_SUB(CURRENT_DATE(), INTERVAL 7 DAY)",
    ],
    limits: [
      'The filter can use comparisons, `BETWEEN`, `IN` lists, `LIKE` and `STARTS_WITH`, combined with `AND`, `OR` and `NOT`. It can compare with literals, parameters, variables and template expressions.',
      'In SQLX, a filter inside `when(incremental(), …)` gets a range only for incremental runs. The same is true of `suffix-range`.',
      'No range is added for a filter that matches days throughout history, such as a weekday or a month of any year.',
      'No range is added for an array parameter or an integer column.',
      '`%Y` does not pad years before 1000 with zeros, so as strings they sort among later years. The range for such a filter includes those years too.',
    ],
  },
  sites: (semantics) => [
    ...hiddenFiltersOf(semantics).map((filter) => ({ ...filter, start: filter.node.start, end: filter.node.end })),
    ...otherTimeFiltersOf(semantics).map((filter) => {
      const { node } = filter.input;
      const { start, end } = node.kind === 'table' ? node.name : node;
      return { ...filter, start, end };
    }),
  ],
  plan(semantics, site, options) {
    requireUnchangedColumns(semantics);
    return {
      site,
      ranges: 'times' in site ? rangesOfOtherTime(semantics, site, options) : rangesOfHidden(semantics, site, options),
    };
  },
  write(semantics, { site, ranges }) {
    const writer = writerFor(semantics);
    const edits = ranges.flatMap(({ placed, column }) => {
      const isIngestion = 'times' in site && INGESTION_TIME.includes(site.column);
      const source = placed.after ? 'the condition above' : 'a later filter';
      const note = `${'times' in site ? 'Based on' : 'Derived from'} ${source}, so that BigQuery can skip partitions.`;
      // Streamed rows have no ingestion time at first.
      const range = isIngestion ? (anyOf([placed.range, { kind: 'null' }]) ?? placed.range) : placed.range;
      const terms = rangeTerms(
        range,
        (word) => writer.keyword(word),
        (span) => termsOf(writer, column, span),
      );
      return editsPlacing({ semantics, writer }, placed, terms, note);
    });
    return {
      title: `Add a range filter on ${site.column}`,
      edits,
      assumes: [
        ...new Set([
          ...ranges.flatMap(({ column }) => assumedOfType(semantics, site, column)),
          ...('times' in site ? [...assumedOfTimes(semantics, site), ...assumedOfSpelling(semantics, site.times)] : []),
          ...ranges.flatMap(({ placed }) => assumedOfPlacing(semantics, placed)),
        ]),
      ],
      benefit: {
        why: `The new filter has no function around ${excerpt(site.column)}, so BigQuery reads only the partitions in the range.`,
        unless: 'It saves nothing if the range covers the whole table.',
      },
    };
  },
};

function checkedType({ input }: PartitionedRead, column: string, type: string | undefined): string {
  if (input.metadata?.partitioning?.unit === 'RANGE' || (type && !TYPES.includes(type)))
    refuse(
      'unsupported-type',
      `A range of days needs a DATE, DATETIME or TIMESTAMP column. Compare ${excerpt(column)} directly, with no function around it.`,
    );
  if (!type) throw new TypeQuestion([column], TYPES);
  return type;
}

function rangesOfHidden(semantics: Semantics, site: HiddenFilter, options?: JoinOptions): Plan['ranges'] {
  const types = typesWith(semantics, options);
  const typeOf = ({ path, key }: WrappedColumn): string =>
    checkedType(site, semantics.textOf(path), types.of(path)?.name ?? likelyTypeOf(semantics, site.input, key));
  // Two paths through the readers can lead to the same place.
  const found = new Map(
    hiddenRanges(semantics, site, typeOf).map((placed) => [placed.after ?? placed.level.input.scope, placed]),
  );
  if (found.size === 0)
    refuse(
      'query-shape',
      `No range of days can be derived from ${semantics.quote(site.node)} and the constants that it is compared with. Add a range filter on ${excerpt(site.column)} by hand.`,
    );
  return [...found.values()].flatMap((placed) =>
    sourcesOf(placed.range)
      .slice(0, 1)
      .map(({ wrapped }) => {
        const { path } = wrapped;
        return {
          placed,
          column: { sql: semantics.textOf(path), type: typeOf(wrapped), isProven: semantics.types.of(path) !== undefined },
        };
      }),
  );
}

function rangesOfOtherTime(semantics: Semantics, site: OtherTimeFilter, { types = {} }: JoinOptions = {}): Plan['ranges'] {
  const { input, column, ranges } = site;
  const alias = input.scope.inputs.length > 1 ? semantics.qualifierOf(input) : undefined;
  const told = Object.entries(types).find(([name]) => name.toLowerCase().split('.').at(-1) === column.toLowerCase())?.[1];
  const proven = semantics.types.ofColumn(input, column.toLowerCase())?.name;
  const type = checkedType(site, column, proven ?? told ?? likelyTypeOf(semantics, input, column));
  const sql = [alias ?? [], column].flat().map(quoteName).join('.');
  return ranges.map((placed) => ({ placed, column: { sql, type, isProven: proven !== undefined } }));
}

/** A type from the repository's files is an assumption, because the files may be out of date. */
function assumedOfType(semantics: Semantics, { input, column }: PartitionedRead, { type, isProven }: Column): string[] {
  const files = isProven ? undefined : input.metadata?.origin?.files;
  return files && type === likelyTypeOf(semantics, input, column) ? [assumedType(column, type, files)] : [];
}

function assumedOfTimes(semantics: Semantics, { column, times }: OtherTimeFilter): string[] {
  return times.map(({ node }) =>
    INGESTION_TIME.includes(column)
      ? `No row is loaded more than a day before its ${semantics.quote(node)}.`
      : `Every row's ${excerpt(column)} is within a day of its ${semantics.quote(node)}.`,
  );
}

/** Each limit has the column's type, so a wrong type does not compile. A DATE limit also works for a DATETIME column. */
function termsOf(writer: Writer, { sql: column, type, isProven }: Column, span: Span | undefined): string[] {
  const { sql } = writer;
  if (!span) return [sql`${column} IS NULL`];
  const isInstant = type === 'TIMESTAMP';
  const literal = (name: string, time: string): string =>
    `${writer.keyword(name)} ${quoteString(isInstant ? `${time}+00` : time)}`;
  const startOf = (day: Day): string => {
    if (!isInstant) return dateSql(writer, day);
    return typeof day === 'number' ? literal(type, `${isoOf(day)} 00:00:00`) : sql`TIMESTAMP(${dateSql(writer, day)}, ${UTC})`;
  };
  const isKnown = (day: Day): boolean => typeof day === 'number' || isNeverNull(day);
  const from = (day: Day): string => {
    const first = isInstant ? literal(type, '0001-01-01 00:00:00') : literal('DATE', '0001-01-01');
    return isKnown(day) ? `${column} >= ${startOf(day)}` : sql`${column} >= IFNULL(${startOf(day)}, ${first})`;
  };
  const upTo = (day: Day): string => {
    const next = shifted(day, 1);
    if (isKnown(next)) return `${column} < ${startOf(next)}`;
    if (type !== 'DATE') return sql`${column} <= IFNULL(${startOf(next)}, ${literal(type, LAST_MOMENT)})`;
    // The last DATE is not the last DATETIME.
    return isProven
      ? sql`${column} <= IFNULL(${startOf(day)}, ${literal(type, '9999-12-31')})`
      : sql`(${column} < ${startOf(next)} OR ${startOf(next)} IS NULL)`;
  };
  return [...(span.low === undefined ? [] : [from(span.low)]), ...(span.high === undefined ? [] : [upTo(span.high)])];
}
