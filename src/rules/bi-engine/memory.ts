import { bytesOfColumns } from '../../catalog/column-bytes';
import type { TableMetadata } from '../../catalog/metadata';
import { addTo, sum } from '../../format/collections';
import { formatBytes } from '../../format/figures';
import type { Input, NameUse } from '../../semantics/scope/model';
import { fieldsOf } from '../../semantics/statement-index';
import { isReadWhole } from '../analysis/pruning';
import type { Semantics } from '../../semantics/semantics';
import { starsReachingResult } from '../reading/select-star';
import { reportAt, type Rule } from '../rule';

/** The default quota, for a project in one location. */
const LARGEST_RESERVATION = 250 * 1024 ** 3;

export interface TableMemory {
  input: Input;
  columns: string[];
  /** Of those columns, in all partitions. */
  bytes?: number;
}

export const biEngineMemory: Rule = {
  name: 'bi-engine-memory',
  severity: 'warning',
  appliesTo: 'dashboards',
  doc: {
    harm: 'The columns that the query uses are larger than the largest reservation, 250 GiB by default. Their size is estimated from table metadata, and BI Engine may hold them in less.',
    example: 'SELECT page, COUNT(*) AS n FROM shop.clicks GROUP BY page',
    better: 'SELECT section, COUNT(*) AS n FROM shop.pages GROUP BY section',
    silent: 'on a partitioned table with a filter that may prune, as only the partitions that are read need room',
  },
  check(semantics) {
    const tables = memoryOf(semantics).filter(({ input }) => isReadWhole(semantics, input));
    const bytes = sum(tables.map((table) => table.bytes ?? 0));
    const [largest] = tables.sort((first, second) => (second.bytes ?? 0) - (first.bytes ?? 0));
    const advice = largest?.input.metadata?.partitioning
      ? 'Filter on the partitioning column'
      : 'Partition the table and read a part';
    const message = `The columns in use hold about ${formatBytes(bytes)}, and a reservation at most 250 GiB. ${advice}, or read a materialized view.`;
    return largest && bytes > LARGEST_RESERVATION ? [reportAt(largest.input.node, message)] : [];
  },
};

/** One entry for each table, however often it is named. */
export function memoryOf(semantics: Semantics): TableMemory[] {
  const byTable = new Map<TableMetadata | string, Input[]>();
  for (const input of semantics.inputs)
    if (input.kind === 'table' && input.node.kind === 'table')
      addTo(byTable, input.metadata ?? input.node.name.parts.join('.'), input);
  const whole = new Set(starsReachingResult(semantics.unit, true).flatMap(({ inputs }) => inputs));
  const pathsIn = (uses: NameUse[]): Map<string, string[][]> => {
    const paths = new Map<string, string[][]>();
    for (const use of uses) addTo(paths, use.name.key, fieldsOf(use));
    return paths;
  };
  let named: Map<string, string[][]> | undefined;
  return [...byTable.values()].flatMap((inputs): TableMemory[] => {
    const [input] = inputs;
    if (!input?.metadata) return input ? [{ input, columns: [] }] : [];
    // Through a star, a later query picks columns by their names.
    const paths = inputs.some((each) => semantics.isStarred(each))
      ? (named ??= pathsIn(semantics.columnsIn(semantics.node)))
      : pathsIn(inputs.flatMap((each) => semantics.usesOf(each)));
    for (const { name } of inputs.flatMap(({ scope }) => scope.joins.flatMap(({ using }) => using))) addTo(paths, name.key, []);
    const isWhole = inputs.some(
      (each) =>
        whole.has(each) ||
        semantics.usesOf(each).some(({ kind, path }) => kind === 'row' && semantics.parentOf(path)?.kind !== 'star'),
    );
    const pathsOf = (key: string): string[][] => (isWhole ? [[]] : (paths.get(key) ?? []));
    const columns = input.metadata.columns.map(({ name }) => name).filter((name) => pathsOf(name.toLowerCase()).length > 0);
    return [{ input, columns, bytes: bytesOfColumns(input.metadata, pathsOf) }];
  });
}
