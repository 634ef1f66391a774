import type { TableMetadata } from '../../catalog/metadata';
import { counted, formatBytes } from '../../format/figures';
import type { CreateTable } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { firstMentionsIn } from '../../semantics/neighbours';
import type { Semantics } from '../../semantics/semantics';
import { reportAt, type Report, type Rule } from '../rule';

const MOST_PARTITIONS = 10_000;
/** A tenth of the partition size that Google recommends for BI Engine. */
const FAR_TOO_SMALL = 100 * 1024 ** 2;
/** Fewer partitions cause no problem, whatever their size. */
const MANY_PARTITIONS = 500;

export const smallPartitions: Rule = {
  name: 'small-partitions',
  title: 'A table has too many small partitions',
  severity: 'info',
  doc: {
    harm: 'A table has 500 or more partitions of under 100 MiB each, or is near the limit of 10,000 partitions. Hourly partitions reach that limit in 14 months. Each partition adds overhead, and BI Engine works best with partitions of over 1 GB.',
    example: "SELECT value FROM shop.readings WHERE read_at >= '2026-01-01'",
    better:
      'CREATE TABLE shop.readings_by_month (sensor STRING, value FLOAT64, read_at TIMESTAMP)\nPARTITION BY TIMESTAMP_TRUNC(read_at, MONTH) CLUSTER BY read_at',
    silent: ['The file has mentioned the table before'],
    hints: ['A table with hourly partitions is created from a query, so it may be rebuilt from a short period'],
  },
  looksAround: ({ resolution }) =>
    resolution.scopes.some(({ inputs }) =>
      inputs.some(({ metadata }) => (metadata?.partitioning?.count ?? 0) >= MANY_PARTITIONS),
    ),
  check(semantics) {
    const reads = semantics.inputs.flatMap(({ metadata, node }) => {
      const fault = partitionFaultOf(metadata);
      return fault && node.kind === 'table' && firstMentionsIn(semantics.script).get(node.name.parts.join()) === node
        ? reportAt(node.name, fault)
        : [];
    });
    return semantics.node.kind === 'create-table' ? [...reads, ...inDefinition(semantics, semantics.node)] : reads;
  },
};

export function partitionFaultOf(metadata: TableMetadata | undefined): string | undefined {
  const count = metadata?.partitioning?.count ?? 0;
  const each = (metadata?.bytes ?? Infinity) / count;
  if (count < MANY_PARTITIONS) return undefined;
  const fault =
    count > 0.8 * MOST_PARTITIONS
      ? `, of the ${counted(MOST_PARTITIONS, 'partition')} that a table may have`
      : each < FAR_TOO_SMALL && ` of about ${formatBytes(each)}, but over 1 GB is best`;
  return fault
    ? `This table has ${counted(count, 'partition')}${fault}. Use larger partitions, and cluster the table by the same column.`
    : undefined;
}

function inDefinition(semantics: Semantics, { partitionBy, options, temporary, query }: CreateTable): Report[] {
  if (!partitionBy) return [];
  const expires = options.some(({ alias }) => /expiration/.test(alias?.key ?? ''));
  if (!temporary && !expires && findAll(partitionBy, 'keyword').some(({ word }) => word === 'HOUR'))
    return [
      reportAt(
        partitionBy,
        'Hourly partitions reach the limit of 10,000 in 14 months, and writes then fail. Partition by day and cluster by the time, or set `partition_expiration_days`.',
        // A table that is filled by its own statement is often rebuilt, from a short period.
        { isMinor: query !== undefined },
      ),
    ];
  const bounds = findAll(partitionBy, 'call').find(({ name }) => name === 'GENERATE_ARRAY')?.args ?? [];
  const [from = NaN, to = NaN, step = 1] = bounds.map((bound) => Number(semantics.textOf(bound)));
  const count = Math.ceil((to - from) / step);
  return count > MOST_PARTITIONS
    ? [
        reportAt(
          partitionBy,
          `This defines ${counted(count, 'range')}, and BigQuery allows 10,000. Use a larger step, and cluster by the same column.`,
        ),
      ]
    : [];
}
