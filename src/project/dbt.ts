import { homedir } from 'node:os';
import path from 'node:path';
import { parseDocument } from 'yaml';
import * as z from 'zod/mini';
import { readManifest } from './models/dbt-manifest';
import { isSameSql, type Model } from './models/model';
import {
  fromRoot,
  ModelIndex,
  modifiedAt,
  newestOf,
  sourcesIn,
  stalenessAt,
  textIfThere,
  type Artifacts,
  type ModelProject,
} from './model-project';

const folder = (name: string): z.ZodMiniCatch<z.ZodMiniString> => z.catch(z.string().check(z.regex(/^[^{]+$/)), name);
const project = z.object({
  name: z.catch(z.string(), ''),
  profile: z.catch(z.string(), ''),
  'model-paths': z.catch(z.array(z.string()), ['models']),
  'macro-paths': z.catch(z.array(z.string()), ['macros']),
  'target-path': folder('target'),
  'packages-install-path': folder('dbt_packages'),
});
const profile = z.object({
  target: z.optional(z.string()),
  outputs: z.record(z.string(), z.object({ type: z.optional(z.string()) })),
});

/** What dbt makes of a `ref` to read none of its rows, or those of a span of time. */
const CUT_INPUT = /\(select \* from [^\n]{1,300}? where (false limit 0|[^\n]{1,100}? >= '[^']+' and [^\n]{1,100}? < ')/;

export async function loadDbtProject(root: string, artifacts: Artifacts): Promise<ModelProject> {
  const settings = project.parse(yamlIn(path.join(root, 'dbt_project.yml')));
  const [target, packages] = [path.resolve(root, settings['target-path']), path.resolve(root, settings['packages-install-path'])];
  const {
    value: manifest,
    at,
    problem,
  } = artifacts.of(path.join(target, 'manifest.json'), (text, source) => readManifest(text, source, settings.name));
  const index = new ModelIndex(root, await sourcesIn(root, settings['model-paths'], '.sql'), manifest?.models ?? []);
  const compiledFolder = path.join(target, 'compiled', settings.name);
  const adapter = manifest?.adapter ?? adapterOf(root, settings.profile);

  const sharedAt = newestOf(root, ['dbt_project.yml', ...(await sourcesIn(root, settings['macro-paths'], '.sql'))]);

  const modelOf = (given: string): Model | undefined => {
    const isCompiled = isUnder(compiledFolder, given);
    const file = fromRoot(isCompiled ? compiledFolder : root, given);
    if (!index.sources.has(file)) return undefined;
    const built = index.modelAt(file);
    // `dbt parse` writes a manifest with no compiled SQL, and leaves the compiled files as they were.
    const compiledFile = path.join(compiledFolder, file);
    const compiledSql = textIfThere(compiledFile) ?? built.compiledSql;
    const isCut = CUT_INPUT.test(compiledSql ?? '') && !CUT_INPUT.test(built.source ?? '');
    return {
      id: `model.${settings.name}.${built.name}`,
      ...built,
      tool: 'dbt',
      compiledSql,
      staleness: isCut
        ? 'The compiled SQL is from a run with `--empty` or `--sample`'
        : stalenessAt(modifiedAt(compiledFile) || at, path.join(root, file), sharedAt),
      isOfTwoRuns: !isSameSql(compiledSql ?? '', built.compiledSql ?? ''),
      ...(isCompiled && { source: compiledSql }),
    };
  };
  return {
    problem,
    otherDialect: adapter === 'bigquery' ? undefined : adapter,
    isGenerated: (file) => isUnder(target, file) || isUnder(packages, file),
    modelOf,
    metadataOf: (name) => index.metadataOf(name),
  };
}

/** Profiles hold secrets. Only the adapter's name is taken from them, and no fault in them is quoted. */
function adapterOf(root: string, name: string): string | undefined {
  const folders = [process.env.DBT_PROFILES_DIR ?? [], root, path.join(homedir(), '.dbt')].flat();
  const found = folders
    .map((each) => profile.safeParse(yamlIn(path.resolve(root, each, 'profiles.yml'))[name]).data)
    .find(Boolean);
  const outputs = Object.entries(found?.outputs ?? {});
  const types = (outputs.some(([key]) => key === found?.target) ? outputs.filter(([key]) => key === found?.target) : outputs).map(
    ([, { type }]) => type,
  );
  return types.every((type) => /^\w+$/.test(type ?? '') && type !== 'bigquery') ? types[0] : undefined;
}

/** dbt's YAML may hold Jinja that is not YAML until it is rendered, so what cannot be read is left out. */
function yamlIn(file: string): Record<string, unknown> {
  try {
    return { ...(parseDocument(textIfThere(file) ?? '', { merge: true, logLevel: 'silent' }).toJS() as object) };
  } catch {
    return {};
  }
}

function isUnder(parent: string, file: string): boolean {
  return file.startsWith(parent + path.sep);
}
