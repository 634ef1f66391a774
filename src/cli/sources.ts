import { BigQueryError } from '../bigquery/problems';
import type { Catalog } from '../catalog/facts';
import { addTo } from '../format/collections';
import { InputError } from '../format/input-error';
import { printable } from '../format/plain-text';
import { readText, sqlFilesIn } from '../workspace/files';
import { catalogIn, Projects, type Surroundings } from '../workspace/projects';
import { loadCatalog } from '../workspace/tables';

export interface Source extends Surroundings {
  file: string;
  text: string;
  catalog: Catalog;
}

/** One file, with what its project says of it. */
export async function sourceOf(file: string, tables: Catalog, known?: Surroundings): Promise<Source> {
  const surroundings = known ?? (await new Projects().surroundingsOf(file));
  return { ...surroundings, file, text: await readText(file), catalog: catalogIn(surroundings, tables) };
}

/**
 * A file that fails is reported, and the others go on. A bad configuration stops them all. Files of another dialect are
 * passed over, as are those that dbt writes, unless they are named themselves.
 */
export async function forEachSource(
  paths: string[],
  tables: string | undefined,
  use: (source: Source) => unknown,
): Promise<{ read: number; failed: number }> {
  const [catalog, projects] = [await loadCatalog(tables), new Projects()];
  const counts = { read: 0, failed: 0 };
  const [skipped, problems] = [new Map<string, string[]>(), new Set<string>()];
  for (const file of await sqlFilesIn(paths)) {
    const surroundings = await projects.surroundingsOf(file);
    const { foreignness, isGenerated, problem } = surroundings;
    if (problem) problems.add(problem);
    if (foreignness) addTo(skipped, foreignness, file);
    if (foreignness ?? (isGenerated && !paths.includes(file))) continue;
    try {
      await use(await sourceOf(file, catalog, surroundings));
      counts.read++;
    } catch (error) {
      if (!(error instanceof InputError) || error instanceof BigQueryError) throw error;
      console.error(printable(`bqopt: ${error.message}`));
      counts.failed++;
    }
  }
  for (const [reason, [file = '', ...more]] of skipped)
    problems.add(`Skipped ${file}, as ${reason}${more.length > 0 ? `, and ${more.length} more` : ''}.`);
  for (const problem of problems) console.error(printable(`bqopt: ${problem}`));
  return counts;
}
