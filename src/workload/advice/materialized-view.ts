import { groupedBy, maxOf, rankedBy, sum } from '../../format/collections';
import { DAY_MS } from '../../format/dates';
import { counted, formatBytes, formatDollars, listed } from '../../format/figures';
import { dollarsForBytes, MINIMUM_BYTES } from '../../format/prices';
import { tablePath } from '../../format/table-path';
import { bytesOfRead } from '../../rules/analysis/columns-read';
import { materializedViewAt } from '../../rules/materialized-view/materialized-view';
import { readScript } from '../../semantics/script';
import { quoteName } from '../../syntax/quoting';
import { comment } from '../../syntax/writer';
import { aggregateOf, type Aggregate, type ViewColumn } from './aggregates';
import { isWorthwhile, type Advice, type Context } from './context';
import { spentOn, type Read } from './reads';

const LEAST_RUNS = 10;
/** A view must save this many scans for each scan that it needs itself. */
const LEAST_GAIN = 3;
/** A smaller run is close to the minimum bill, which also applies to reading the view. */
const LEAST_BYTES = 50 * MINIMUM_BYTES;

type AggregateRead = Read & Aggregate;

/** Suggests the one materialized view of a table that would save most, if it saves more than its refreshes cost. */
export function viewAdvice(table: string, reads: Read[], context: Context): Advice | undefined {
  const { usage } = context;
  // Replacing a table invalidates its materialized views.
  if (usage.writesTo(table).replacements > 0) return undefined;
  const aggregates = reads.flatMap((read) => {
    const { mostBytes, hasOneText } = usage.of(read.group);
    const aggregate = mostBytes >= LEAST_BYTES ? aggregateOf(read, hasOneText) : undefined;
    return aggregate ? { ...read, ...aggregate } : [];
  });
  const byShape = groupedBy(aggregates, ({ keys, filters }) => JSON.stringify([distinct(keys).map(spellingOf).sort(), filters]));
  for (const alike of rankedBy([...byShape.values()], spentOn)) {
    if (!isWorthwhile(spentOn(alike), context)) break;
    // One query that no view can answer must not stand in the way of the others.
    const advice = adviceFor(
      table,
      alike.filter((read) => ddlOf(table, [read], context)),
      context,
    );
    if (advice) return advice;
  }
  return undefined;
}

function adviceFor(table: string, reads: AggregateRead[], context: Context): Advice | undefined {
  const { usage, report } = context;
  const groups = reads.map(({ group }) => group);
  const uses = groups.map((group) => usage.of(group));
  const scans = sum(uses.map((use) => use.scans));
  const dollars = spentOn(reads);
  const { appends, changes } = usage.writesTo(table);
  const wholes = reads.map(({ semantics, inputs: [input], metadata }) => input && metadata && bytesOfRead(semantics, input));
  const whole = maxOf([...wholes, ...uses.map(({ mostBytes }) => mostBytes)]) ?? 0;
  const isSized = wholes.some(Boolean);
  // Runs that each read a new day repeat no work. If the size is unknown, assume that the table grows by one run's bytes each
  // day.
  const days = report.period ? (report.period.endMs - report.period.startMs) / DAY_MS : Infinity;
  const refreshed = whole * (1 + changes + (!isSized && reads.some(({ picksRows }) => picksRows) ? days : 0));
  const isPaying = sum(uses.map(({ bytes }) => bytes)) >= refreshed * LEAST_GAIN;
  const ddl = isPaying && scans >= LEAST_RUNS && isWorthwhile(dollars, context) ? ddlOf(table, reads, context) : undefined;
  if (!ddl) return undefined;

  const keys = distinct(reads.flatMap((read) => read.keys)).map(({ name }) => name);
  const writes = [
    changes > 0 && `${counted(changes, 'job')} changed its rows, and each can make BigQuery compute the view again.`,
    appends > 0 &&
      `${counted(appends, 'job')} loaded or inserted rows. This assumes that those only add rows, which makes refreshing the view cheap.`,
    appends + changes === 0 && 'No job in this report writes to the table. This assumes that rows are only added to it.',
  ];
  const reason = [
    `${counted(scans, 'run')} computed the same aggregates${keys.length > 0 ? ` by ${listed(keys)}` : ''}.`,
    'BigQuery can answer these queries from the view without any change to their SQL. The view saves money if it has far fewer rows than the table.',
    ...writes,
    !isSized && 'Building the view reads all partitions of the table, whose size is not known.',
  ];
  const build = dollarsForBytes(whole, report.prices.perTiB);
  const how = `The runs cost ${formatDollars(dollars)}, minus ${formatDollars(build)} to build the view from ${formatBytes(whole)}. Reading, refreshing and storing the view reduce the saving further.`;
  const isDerivable = changes === 0 && !uses.some(({ isReserved }) => isReserved);
  return {
    kind: 'materialized-view',
    table,
    title: 'Create a materialized view',
    reason: reason.filter(Boolean).join(' '),
    ddl,
    groups,
    ...(isDerivable && { saving: { dollars: dollars - build, accuracy: 'at most', how } }),
  };
}

/** Returns the DDL for aggregates with the same keys and filters, or undefined if BigQuery does not allow such a view. */
function ddlOf(table: string, aggregates: Aggregate[], { catalog }: Context): string | undefined {
  const keys = distinct(aggregates.flatMap((aggregate) => aggregate.keys));
  const names = new Set<string>();
  const items = [...keys, ...distinct(aggregates.flatMap(({ values }) => values))].map(({ sql, name }) => {
    let free = name;
    for (let number = 2; names.has(free.toLowerCase()); number++) free = `${name}_${number}`;
    names.add(free.toLowerCase());
    return sql === quoteName(free) ? sql : `${sql} AS ${quoteName(free)}`;
  });
  const filters = aggregates[0]?.filters ?? [];
  const lines = [
    `SELECT\n  ${items.join(',\n  ')}`,
    `FROM ${quoteName(table)}`,
    filters.length > 0 && `WHERE ${filters.join('\n  AND ')}`,
    keys.length > 0 && `GROUP BY ${keys.map((_, index) => index + 1).join(', ')}`,
  ];
  const script = readScript(lines.filter(Boolean).join('\n'), catalog);
  const name = tablePath(`${table}_summary`);
  if (!name || script.units.some(({ problem }) => problem)) return undefined;
  const view = materializedViewAt(script, undefined, name, catalog);
  // The notes above the statement are wrapped, as a report is narrower than an editor.
  return 'sql' in view ? view.sql.replace(/-- (.*)\n/gy, (_, note: string) => `${comment(note)}\n`) : undefined;
}

function distinct(columns: ViewColumn[]): ViewColumn[] {
  return columns.filter((column, index) => columns.findIndex((other) => spellingOf(other) === spellingOf(column)) === index);
}

/** Text in quotes is left as it is. */
function spellingOf({ sql }: ViewColumn): string {
  return /['"]/.test(sql) ? sql : sql.replace(/\s/g, '').toLowerCase();
}
