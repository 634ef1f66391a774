import { createHash } from 'node:crypto';
import path from 'node:path';
import { tableResourceFrom, type TableResource } from '../../catalog/table-json';
import type { Dataset } from '../../format/connection';
import { InputError } from '../../format/input-error';
import { parseJsonValues } from '../../format/json';
import { saveFile } from '../files';
import { textIfThere } from '../model-project';

/** Returns a dataset's file. Datasets that differ only in letter case get different names, on any file system. */
export function pulledFileOf(folder: string, { projectId, datasetId }: Dataset): string {
  const name = `${projectId}.${datasetId}`;
  const safe = name.replace(/[^\w.-]/g, '_').slice(0, 100);
  const mark = safe === name.toLowerCase() ? '' : `-${createHash('sha256').update(name).digest('hex').slice(0, 8)}`;
  return path.join(folder, `${safe}${mark}.json`);
}

/** Returns what an earlier pull saved. Throws if the file contains anything else, because that must not be replaced. */
export function pulledBefore(file: string, { datasetId }: Dataset): TableResource[] {
  const text = textIfThere(file);
  try {
    const tables = (text === undefined ? [] : parseJsonValues(text, file).flat()).map((value) => tableResourceFrom(value, file));
    if (tables.every(({ tableReference }) => tableReference.datasetId === datasetId)) return tables;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  throw new InputError(`${file} contains something other than this dataset's tables, so it was not replaced. Move or delete it.`);
}

/** Writes a line for each table, in a fixed order, so that a diff shows which tables have changed. */
export async function savePulled(file: string, tables: TableResource[]): Promise<void> {
  const lines = tables.map((table) => JSON.stringify(table)).sort();
  await saveFile(file, `[\n${lines.join(',\n')}\n]\n`);
}
