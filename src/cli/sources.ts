import type { Catalog } from '../catalog/facts';
import { InputError } from '../format/input-error';
import { printable } from '../format/plain-text';
import { readText, sqlFilesIn } from '../workspace/files';
import { Projects, type Surroundings } from '../workspace/projects';
import { loadCatalog } from '../workspace/tables';

export interface Source extends Surroundings {
  file: string;
  text: string;
  catalog: Catalog;
}

/** A file that fails is reported, and the others go on. A bad configuration stops them all. */
export async function forEachSource(
  paths: string[],
  tables: string | undefined,
  use: (source: Source) => unknown,
): Promise<{ read: number; failed: number }> {
  const [catalog, projects] = [await loadCatalog(tables), new Projects()];
  const counts = { read: 0, failed: 0 };
  for (const file of await sqlFilesIn(paths)) {
    const surroundings = await projects.surroundingsOf(file);
    try {
      await use({ ...surroundings, file, text: await readText(file), catalog });
      counts.read++;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      console.error(printable(`bqopt: ${error.message}`));
      counts.failed++;
    }
  }
  return counts;
}
