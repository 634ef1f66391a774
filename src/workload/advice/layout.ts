import { sum } from '../../format/collections';
import { formatBytes, formatShare, listed } from '../../format/figures';
import { dollarsForBytes } from '../../format/prices';
import { WORTH_A_LAYOUT } from '../../rules/analysis/layouts';
import { quoteName } from '../../syntax/quoting';
import { comment } from '../../syntax/writer';
import { columnFiltersOf } from './column-filters';
import { isWorthwhile, type Advice, type Context } from './context';
import { bestLayout, type Candidate, type Layout } from './layout-choice';
import { alreadyPrunes, currentLayoutOf, type CurrentLayout } from './current-layout';
import { spentOn, type Read } from './reads';

/** Fewer runs than this do not show a regular use. */
const LEAST_RUNS = 3;

/** One partitioning and clustering for a table, from all the queries that read it. */
export function layoutAdvice(table: string, reads: Read[], context: Context): Advice | undefined {
  const { parsed, usage, report } = context;
  const current = currentLayoutOf(table, reads, parsed, usage);
  const bytes = current.bytes ?? current.largestRead;
  if (bytes < WORTH_A_LAYOUT || !isWorthwhile(spentOn(reads), context)) return undefined;
  const filters = new Map(reads.map((read) => [read, columnFiltersOf(read)]));
  const explainsPruning = current.isKnown && (current.partitionedBy !== undefined || current.clusteredBy.length > 0);
  if (!explainsPruning && reads.some((read) => filters.get(read)?.length && alreadyPrunes(read, reads, current, usage)))
    return undefined;

  const layout = bestLayout(filters, current);
  if (!layout) return undefined;
  const columns = columnsOf(layout);
  const served = [...new Set(columns.flatMap((column) => column.reads))];
  const groups = [...new Set(served.map(({ group }) => group))];
  const dollars = spentOn(served);
  const paysForCopy = dollars > dollarsForBytes(bytes, report.prices.perTiB);
  if (!paysForCopy || !isWorthwhile(dollars, context) || sum(groups.map((group) => usage.of(group).scans)) < LEAST_RUNS)
    return undefined;

  const isRebuilt = usage.writesTo(table).replacements > 1;
  const reason = [
    evidenceOf(columns, spentOn(reads)),
    describe(current, layout),
    assumedTypes(columns),
    otherTypesOf(layout),
    isRebuilt &&
      'A job rebuilds this table regularly, so add the same clauses to that statement or model. CREATE OR REPLACE cannot change partitioning or clustering, so rename the old table first.',
  ];
  return {
    kind: 'layout',
    table,
    title: titleOf(layout),
    reason: reason.filter(Boolean).join(' '),
    ddl: ddlOf(table, layout, current),
    groups,
  };
}

function columnsOf({ partition, clustering }: Layout): Candidate[] {
  return [partition ?? [], clustering.filter(({ name }) => name !== partition?.name)].flat();
}

function titleOf({ partition, clustering }: Layout): string {
  const names = clustering.map(({ name }) => name).join(', ');
  if (!partition) return `Cluster by ${names}`;
  return `Partition by ${partition.unit} of ${partition.name}${names && `, and cluster by ${names}`}`;
}

function evidenceOf(columns: Candidate[], total: number): string {
  const [first, ...others] = columns.map(({ name, dollars }) => ({ name, share: formatShare(dollars / total) }));
  const more = others.length > 0 ? ` The share is ${listed(others.map(({ name, share }) => `${share} for ${name}`))}.` : '';
  return `Queries that filter on ${first?.name} make up ${first?.share} of what it costs to read this table.${more}`;
}

function describe({ isKnown, partitionedBy, clusteredBy, bytes, largestRead }: CurrentLayout, { clustering }: Layout): string {
  const size =
    bytes === undefined
      ? `One run reads up to ${formatBytes(largestRead)} of the table.`
      : `The table size is ${formatBytes(bytes)}.`;
  if (!isKnown)
    return `${size} Its current partitioning and clustering are unknown, so this advice assumes that the table is not already stored this way. Add table metadata to check.`;
  const partitions = partitionedBy ? `partitioned by ${partitionedBy}` : 'not partitioned';
  const blocks = clusteredBy.length > 0 ? `clustered by ${clusteredBy.join(', ')}` : 'not clustered';
  const loss =
    clusteredBy.length > 0 && clustering.length > 0
      ? ', which few of these queries filter on. Joins on those columns may become slower'
      : '';
  return `${size} It is currently ${partitions} and ${blocks}${loss}.`;
}

function assumedTypes(columns: Candidate[]): string | undefined {
  const assumed = columns.flatMap(({ name, type, isTypeAssumed }) => (isTypeAssumed && type ? `${name} is ${type}` : []));
  return assumed.length > 0 ? `Based on the filters, this advice assumes that ${listed(assumed)}.` : undefined;
}

/** A string can be compared with any of these types, and BigQuery rejects the DDL if it assumes the wrong type. */
function otherTypesOf({ partition }: Layout): string | undefined {
  if (!partition?.typeOfText) return undefined;
  const times = `If ${partition.name} is TIMESTAMP or DATETIME, partition by DATE(${partition.name}). `;
  return `${partition.type === 'DATE' ? times : ''}If ${partition.name} is STRING, cluster by it instead.`;
}

/** Makes a copy under a new name, and fails if that name is taken. BigQuery cannot change partitioning in place. */
function ddlOf(table: string, { partition, clustering }: Layout, current: CurrentLayout): string {
  const keys = clustering.map(({ name }) => name);
  if (current.cannotBeCopied) {
    const argument = (text: string): string =>
      /^[\w.:,-]+$/.test(text) ? text : `'${text.replace(/\p{Cc}/gu, ' ').replaceAll("'", `'\\''`)}'`;
    const name = table.replace(/^(.+)\.(?=[^.]+\.[^.]+$)/, '$1:');
    const why =
      'A query cannot copy this table with its partitions. Change its clustering in place, which affects only rows that are written afterwards:';
    return `${comment(why)}\n-- bq update --clustering_fields=${argument(keys.join(','))} ${argument(name)}\n`;
  }
  const note =
    'This makes a copy, and bills one read of the whole table. The original stays as it is. Before you switch to the copy, compare the row counts, and set up its access and row-level policies again.';
  const expiry = partition ? ' If the dataset has a default partition expiration, it removes old rows from the copy.' : '';
  const lines = [
    comment(note + expiry),
    `CREATE TABLE ${quoteName(`${table}_${partition ? 'partitioned' : 'clustered'}`)}`,
    `LIKE ${quoteName(table)}`,
    partition && `PARTITION BY ${partition.expression}`,
    keys.length > 0 && `CLUSTER BY ${keys.map(quoteName).join(', ')}`,
    `AS SELECT * FROM ${quoteName(table)};\n`,
  ];
  return lines.filter(Boolean).join('\n');
}
