import { catalogOf, NO_TABLES, type Catalog } from '../catalog/metadata';
import { readTableMetadata } from '../catalog/table-json';
import { filesIn, readText } from './files';

/** The metadata in a folder of files saved from `bq show --format=json`. */
export async function loadCatalog(folder: string | undefined): Promise<Catalog> {
  if (folder === undefined) return NO_TABLES;
  const tables = [];
  for (const file of await filesIn(folder, ['.json'])) tables.push(...readTableMetadata(await readText(file), file));
  return catalogOf(tables);
}
