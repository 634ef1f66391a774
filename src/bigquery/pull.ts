import pLimit from 'p-limit';
import * as z from 'zod/mini';
import { shardFamilyOf } from '../catalog/shards';
import { tableResourceFrom, type TableResource } from '../catalog/table-json';
import { groupedBy, rankedBy } from '../format/collections';
import type { Dataset } from '../format/connection';
import { InputError } from '../format/input-error';
import { validated } from '../format/json';
import { SOURCE, type Api } from './api';
import { pagesOf, type Page } from './pages';
import { BigQueryError } from './problems';

/** BigQuery allows a user 100 calls of a method a second. */
const AT_ONCE = 8;
const PAGE_SIZE = 1000;
/** At most this many date shards with one prefix are fetched. The others are only listed. */
const MOST_SHARDS = 100;

const page = z.object({ tables: z.nullish(z.array(z.unknown())), nextPageToken: z.nullish(z.string()) });

export interface FetchedDataset {
  tables: TableResource[];
  /** How many of `tables` are date shards of which only the name and layout were fetched. */
  listedOnly: number;
  /** The tables that were listed and then not found, for example because they expired. */
  gone: string[];
  failures: { tableId: string; message: string }[];
}

/** Fetches a dataset's tables with `tables.list` and `tables.get`, which are free. Throws if the list cannot be read in full. */
export async function fetchDataset(
  api: Api,
  dataset: Dataset,
  onTable: (done: number, total: number) => void,
  signal: AbortSignal,
): Promise<FetchedDataset> {
  const listed = await listTables(api, dataset, signal);
  const wanted = new Set(withFewerShards(listed));
  const tables = listed.filter((table) => !wanted.has(table));
  const result: FetchedDataset = { tables, listedOnly: tables.length, gone: [], failures: [] };
  const limit = pLimit(AT_ONCE);
  let [done, outages] = [0, 0];
  const fetchTable = async ({ tableReference: { tableId } }: TableResource): Promise<void> => {
    const call = { project: dataset.projectId, path: ['datasets', dataset.datasetId, 'tables', tableId] };
    try {
      tables.push(tableResourceFrom(await api.call(call, signal), SOURCE));
      outages = 0;
    } catch (error) {
      const { kind, status } = error instanceof BigQueryError ? error : { kind: undefined, status: undefined };
      // Stop at a problem that fails every call. Otherwise it would be waited for and reported thousands of times.
      if (!(error instanceof InputError) || kind === 'connection' || (kind === 'transient' && ++outages > AT_ONCE)) throw error;
      if (status === 404) result.gone.push(tableId);
      else result.failures.push({ tableId, message: error.message });
    }
    onTable(++done, wanted.size);
  };
  await limit.map(wanted, fetchTable).finally(() => limit.clearQueue());
  return result;
}

async function listTables(api: Api, { projectId, datasetId }: Dataset, signal: AbortSignal): Promise<TableResource[]> {
  const read = async (pageToken: string | undefined): Promise<Page<TableResource>> => {
    const call = { project: projectId, path: ['datasets', datasetId, 'tables'], query: { maxResults: PAGE_SIZE, pageToken } };
    const answer = validated(page, await api.call(call, signal), SOURCE, 'a list of tables');
    return {
      items: (answer.tables ?? []).map((table) => tableResourceFrom(table, SOURCE)),
      next: answer.nextPageToken ?? undefined,
    };
  };
  const tables: TableResource[] = [];
  for await (const { items } of pagesOf(read, ({ tableReference }) => tableReference.tableId)) tables.push(...items);
  return tables;
}

/** Picks evenly spaced shards from each large family. The newest is always picked, because a wildcard table has its columns. */
function withFewerShards(tables: TableResource[]): TableResource[] {
  const families = groupedBy(tables, ({ tableReference }) => shardFamilyOf(tableReference.tableId));
  return [...families.values()].flatMap((family) => {
    if (family.length <= MOST_SHARDS) return family;
    const byAge = rankedBy(family.toReversed(), ({ creationTime }) => creationTime);
    const step = (family.length - 1) / (MOST_SHARDS - 1);
    return Array.from({ length: MOST_SHARDS }, (_, index) => byAge[Math.round(index * step)] ?? []).flat();
  });
}
