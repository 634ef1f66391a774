import { readdir } from 'node:fs/promises';
import path from 'node:path';
import { readCompiledGraph } from './models/dataform-graph';
import { fromRoot, ModelIndex, newestOf, sourcesIn, stalenessAt, type Artifacts, type ModelProject } from './model-project';

/** The compiled graph is the newest JSON file in the project's folder that has one's keys, whatever its name. */
export async function loadDataformProject(root: string, artifacts: Artifacts): Promise<ModelProject> {
  const isGraph = (text: string): boolean => text.includes('"projectConfig"') && text.includes('"fileName"');
  const [graph] = (await readdir(root))
    .filter((name) => name.endsWith('.json'))
    .map((name) =>
      artifacts.of(path.join(root, name), (text, source) => (isGraph(text) ? readCompiledGraph(text, source) : undefined)),
    )
    .filter(({ value, problem }) => value ?? problem)
    .sort((first, second) => second.at - first.at);
  const index = new ModelIndex(root, await sourcesIn(root, ['definitions'], '.sqlx'), graph?.value ?? []);
  const sharedAt = newestOf(root, ['workflow_settings.yaml', 'dataform.json', ...(await sourcesIn(root, ['includes'], '.js'))]);
  return {
    problem: graph?.problem,
    isGenerated: () => false,
    modelOf: (file) =>
      index.sources.has(fromRoot(root, file))
        ? { ...index.modelAt(fromRoot(root, file)), tool: 'dataform', staleness: stalenessAt(graph?.at ?? 0, file, sharedAt) }
        : undefined,
    metadataOf: (name) => index.metadataOf(name),
  };
}
