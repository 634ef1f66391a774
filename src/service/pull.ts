import type { Api } from '../bigquery/api';
import { BigQueryError } from '../bigquery/problems';
import { fetchDataset } from '../bigquery/pull';
import { datasetNamed } from '../format/connection';
import { counted, withFullStop } from '../format/figures';
import { InputError } from '../format/input-error';
import { pulledBefore, pulledFileOf, savePulled } from '../project/saved/pulled';

/** The outcome of a pull, as sentences for the user. */
export interface Pull {
  saved: string[];
  failures: string[];
}

/** Saves each dataset in a file of its own. If a dataset cannot be read completely, its earlier file is kept. */
export async function pullDatasets(
  api: Api,
  names: string[],
  folder: string,
  onStep: (step: string) => void,
  signal: AbortSignal,
): Promise<Pull> {
  const pull: Pull = { saved: [], failures: [] };
  const datasets = names.map((name) => datasetNamed(name, api.target.project));
  for (const [name, dataset] of new Map(datasets.map((each) => [`${each.projectId}.${each.datasetId}`, each]))) {
    const file = pulledFileOf(folder, dataset);
    try {
      const before = pulledBefore(file, dataset);
      const onTable = (done: number, total: number): void => onStep(`${name}: ${done} of ${total}`);
      const { tables, listedOnly, gone, failures } = await fetchDataset(api, dataset, onTable, signal);
      const kept = new Map(before.map((table) => [table.tableReference.tableId, table]));
      for (const { tableId, message } of failures)
        pull.failures.push(
          `Could not read ${name}.${tableId}${kept.has(tableId) ? ', which keeps its earlier metadata' : ''}: ${message}`,
        );
      if (tables.length === 0)
        throw new InputError(failures.length > 0 ? 'none of its tables could be read.' : 'it has no tables.');
      await savePulled(file, [...tables, ...failures.flatMap(({ tableId }) => kept.get(tableId) ?? [])]);
      const estimated = listedOnly > 0 ? ` The size of ${counted(listedOnly, 'date shard')} is estimated from the others.` : '';
      const dropped = gone.length > 0 ? ` Dropped in the meantime: ${gone.join(', ')}.` : '';
      pull.saved.push(`Saved ${counted(tables.length, 'table')} of ${name} in ${file}.${estimated}${dropped}`);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      pull.failures.push(`Did not save ${name}: ${error.message}`);
      if (error instanceof BigQueryError && error.kind === 'connection') break;
    }
  }
  // BigQuery's own messages have no full stop.
  return { ...pull, failures: pull.failures.map((failure) => withFullStop(failure.replace(/\s+/g, ' '))) };
}
