import { bytesOfColumns } from '../../catalog/column-bytes';
import type { TableMetadata } from '../../catalog/metadata';
import { addTo, sum } from '../../format/collections';
import { formatBytes, GIB } from '../../format/figures';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { fieldsRead } from '../analysis/columns-read';
import { reportAt, type Rule } from '../rule';
import { shareRead, type Estimate } from './partitions-read';

/** The default quota, for a project in one location. */
export const LARGEST_RESERVATION = 250 * GIB;

export interface TableMemory {
  input: Input;
  columns: string[];
  /** The size of those columns in all partitions. */
  bytes?: number;
  /** The share of those bytes that the query reads. */
  share: Estimate;
}

export const biEngineMemory: Rule = {
  name: 'bi-engine-memory',
  title: 'The columns do not fit in BI Engine memory',
  severity: 'warning',
  appliesTo: 'dashboards',
  doc: {
    harm: 'The columns that the query uses are larger than the largest BI Engine reservation, which is 250 GiB by default. Their size is estimated from table metadata and from the dates that the query filters on. BI Engine may need less memory than that.',
    example: 'SELECT page, COUNT(*) AS n FROM shop.clicks GROUP BY page',
    better: 'SELECT section, COUNT(*) AS n FROM shop.pages GROUP BY section',
    silent: [
      'A filter leaves few enough partitions, or an unknown number of them. Only the partitions that are read need memory',
    ],
  },
  check(semantics) {
    const tables = memoryOf(semantics);
    const bytes = bytesRead(tables, 'likely');
    const [largest] = tables.sort((first, second) => bytesRead([second], 'likely') - bytesRead([first], 'likely'));
    const advice = largest?.input.metadata?.partitioning
      ? 'Read fewer partitions'
      : 'Partition the table and read only some partitions';
    const message = `The columns that the query uses contain about ${formatBytes(bytes)}, and a reservation has at most 250 GiB. ${advice}, or read a materialized view.`;
    return largest && bytes > LARGEST_RESERVATION ? [reportAt(largest.input.node, message)] : [];
  },
};

export function memoryDoubts(semantics: Semantics): string[] {
  const most = bytesRead(memoryOf(semantics), 'most');
  return most > LARGEST_RESERVATION
    ? [
        `The columns that the query uses may contain up to ${formatBytes(most)}, and a reservation has at most 250 GiB. It is not known how much the filters skip.`,
      ]
    : [];
}

export function bytesRead(tables: TableMemory[], bound: keyof Estimate): number {
  return sum(tables.map(({ bytes = 0, share }) => bytes * share[bound]));
}

/** One entry for each table, however often it is named. */
export function memoryOf(semantics: Semantics): TableMemory[] {
  const byTable = new Map<TableMetadata | string, Input[]>();
  for (const input of semantics.inputs)
    if (input.kind === 'table' && input.node.kind === 'table' && !semantics.isUnused(input.node))
      addTo(byTable, input.metadata ?? input.node.name.parts.join('.'), input);
  return [...byTable.values()].flatMap((inputs): TableMemory[] => {
    const [input] = inputs;
    // Two reads of a table may be of the same partitions, or of different ones.
    const shares = inputs.map((each) => shareRead(semantics, each));
    const share = {
      likely: shares.reduce((largest, { likely }) => Math.max(largest, likely), 0),
      most: Math.min(1, sum(shares.map(({ most }) => most))),
    };
    if (!input?.metadata) return input ? [{ input, columns: [], share }] : [];
    const pathsOf = fieldsRead(semantics, inputs);
    const columns = input.metadata.columns.map(({ name }) => name).filter((name) => pathsOf(name.toLowerCase()).length > 0);
    return [{ input, columns, share, bytes: bytesOfColumns(input.metadata, pathsOf) }];
  });
}
