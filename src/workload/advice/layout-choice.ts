import { addTo, rankedBy } from '../../format/collections';
import { DAILY_FROM, MOST_CLUSTER_COLUMNS, partitionOf, TIME_TYPES } from '../../rules/analysis/layouts';
import type { ColumnFilter } from './column-filters';
import type { CurrentLayout } from './current-layout';
import { spentOn, type Read } from './reads';

/** A column is used only if the queries that filter on it make up this share of the cost of reading the table. */
const LEAST_SHARE = 0.1;

/** A column, with all the reads that filter on it. */
export interface Candidate extends ColumnFilter {
  reads: Read[];
  dollars: number;
}

export interface Layout {
  partition?: Candidate & { expression: string; unit: 'day' | 'month' };
  /** In clustering order. */
  clustering: Candidate[];
}

/** Returns the layout that helps the most expensive queries, or undefined if the current layout is nearly as good. */
export function bestLayout(filters: Map<Read, ColumnFilter[]>, current: CurrentLayout): Layout | undefined {
  const total = spentOn([...filters.keys()]);
  const isOf = (column: string | undefined) => (candidate: Candidate) => candidate.name.toLowerCase() === column?.toLowerCase();
  const worthwhile = (isUsable: (filter: ColumnFilter) => boolean): Candidate[] =>
    candidatesOf(filters, isUsable).filter(
      (candidate) => candidate.dollars >= total * LEAST_SHARE && !isOf(current.partitionedBy)(candidate),
    );

  const [time] = current.partitionedBy ? [] : worthwhile(({ type }) => TIME_TYPES.includes(type ?? ''));
  // If the time column is already the first clustering column, partitioning would not skip any more data.
  const partition = time && !isOf(current.clusteredBy[0])(time) ? partitionBy(time, current.bytes) : undefined;
  // With monthly partitions, clustering by the same column still helps a filter on one day.
  const isSpent = (candidate: Candidate): boolean => partition?.unit === 'day' && isOf(partition.name)(candidate);
  const keys = worthwhile(({ isBare }) => isBare).filter((candidate) => !isSpent(candidate));
  const isLeading = (candidate: Candidate): boolean => candidate.isEquality && !isOf(partition?.name)(candidate);
  const clustering = [...keys.filter(isLeading), ...keys.filter((key) => !isLeading(key))].slice(0, MOST_CLUSTER_COLUMNS);

  const served = candidatesOf(filters, () => true).filter((each) => current.clusteredBy.some((column) => isOf(column)(each)));
  const keepsClustering = spentOn(served) >= (keys[0]?.dollars ?? 0) / 4;
  const layout = { partition, clustering: keepsClustering ? [] : clustering };
  return partition || layout.clustering.length > 0 ? layout : undefined;
}

/** Returns the filtered columns, sorted by the cost of the queries that filter on them. */
function candidatesOf(filters: Map<Read, ColumnFilter[]>, isUsable: (filter: ColumnFilter) => boolean): Candidate[] {
  const byColumn = new Map<string, { read: Read; filter: ColumnFilter }[]>();
  for (const [read, own] of filters) for (const filter of own) addTo(byColumn, filter.name.toLowerCase(), { read, filter });
  const candidates = [...byColumn.values()].flatMap((all): Candidate | [] => {
    const types = new Set(all.flatMap(({ filter }) => filter.type ?? []));
    const ofText = all.flatMap(({ filter }) => filter.typeOfText ?? []);
    const typeOfText = types.size > 0 ? undefined : ofText.includes('TIMESTAMP') ? 'TIMESTAMP' : ofText[0];
    const type = types.size === 1 ? [...types][0] : typeOfText;
    // If one query shows the column's type, that type also applies to the queries that compare it with a string.
    const uses = all.filter(({ filter }) => isUsable({ ...filter, type }));
    const readsOf = (some: typeof uses): Read[] => [...new Set(some.map(({ read }) => read))];
    const dollarsOf = (some: typeof uses): number => spentOn(readsOf(some));
    const dollars = dollarsOf(uses);
    const isEquality = dollarsOf(uses.filter(({ filter }) => filter.isEquality)) >= dollars / 2;
    return uses[0] ? { ...uses[0].filter, type, typeOfText, isEquality, reads: readsOf(uses), dollars } : [];
  });
  return rankedBy(candidates, ({ dollars }) => dollars);
}

/** Partitions by day if the size is unknown, because most filters are on days. */
function partitionBy(column: Candidate, bytes = Infinity): Layout['partition'] {
  return {
    ...column,
    expression: partitionOf(column.name, column.type ?? '', bytes),
    unit: bytes < DAILY_FROM ? 'month' : 'day',
  };
}
