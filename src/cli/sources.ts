import { BigQueryError } from '../bigquery/problems';
import type { Catalog } from '../catalog/metadata';
import { addTo } from '../format/collections';
import { InputError } from '../format/input-error';
import { printable } from '../format/plain-text';
import { readText, sqlFilesIn } from '../project/files';
import { catalogIn, Projects, type ProjectContext } from '../project/projects';
import { loadCatalog } from '../project/tables';

export interface Source extends ProjectContext {
  file: string;
  text: string;
  catalog: Catalog;
}

/** One file, with what its project says of it. */
export async function sourceOf(file: string, tables: Catalog, known?: ProjectContext): Promise<Source> {
  const projectContext = known ?? (await new Projects().contextOf(file));
  return { ...projectContext, file, text: await readText(file), catalog: catalogIn(projectContext, tables) };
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
    const projectContext = await projects.contextOf(file);
    const { skipReason, isGenerated, problem } = projectContext;
    if (problem) problems.add(problem);
    if (skipReason) addTo(skipped, skipReason, file);
    if (skipReason ?? (isGenerated && !paths.includes(file))) continue;
    try {
      await use(await sourceOf(file, catalog, projectContext));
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
