import { homedir } from 'node:os';
import path from 'node:path';
import * as z from 'zod/mini';
import { CUT_INPUT } from '../format/dbt-sql';
import { isUnder } from './files';
import { readDbtCatalog } from './models/dbt-catalog';
import { DbtProperties } from './models/dbt-properties';
import { dbtTables } from './models/dbt-tables';
import type { Definition } from './repository/definition';
import { parsedYaml, type Texts } from './repository/texts';
import { readManifest } from './models/dbt-manifest';
import type { ModelConfig } from '../catalog/metadata';
import { lazily } from '../format/collections';
import { choosesWarehouse } from '../syntax/template/macros';
import { macrosIn, readersIn } from './models/model-file';
import { isSameSql, type Model } from './models/model';
import {
  fromRoot,
  ModelIndex,
  modifiedAt,
  newestOf,
  sourcesIn,
  stalenessAt,
  textIfThere,
  type ModelProject,
  type ProjectFiles,
} from './model-project';

const folder = (name: string): z.ZodMiniCatch<z.ZodMiniString> => z.catch(z.string().check(z.regex(/^[^{]+$/)), name);
const project = z.object({
  name: z.catch(z.string(), ''),
  profile: z.catch(z.string(), ''),
  'model-paths': z.catch(z.array(z.string()), ['models']),
  'seed-paths': z.catch(z.array(z.string()), ['seeds']),
  'macro-paths': z.catch(z.array(z.string()), ['macros']),
  models: z.optional(z.unknown()),
  'target-path': folder('target'),
  'packages-install-path': folder('dbt_packages'),
});
const profile = z.object({
  target: z.optional(z.string()),
  outputs: z.record(z.string(), z.object({ type: z.optional(z.string()) })),
});

export function loadDbtProject(root: string, { artifacts, texts, folders }: ProjectFiles): ModelProject {
  const settings = project.parse(yamlIn(textIfThere(path.join(root, 'dbt_project.yml'))));
  const [target, packages] = [path.resolve(root, settings['target-path']), path.resolve(root, settings['packages-install-path'])];
  const {
    value: manifest,
    at,
    problem,
  } = artifacts.of(path.join(target, 'manifest.json'), (text, source) => readManifest(text, source, settings.name));
  const modelPaths = settings['model-paths'];
  const files = [...sourcesIn(root, folders, modelPaths, '.sql', '.py', '.yml', '.yaml')];
  const sources = new Set(files.filter((file) => file.endsWith('.sql')));
  const yamlFiles = new Set(files.filter((file) => /\.ya?ml$/.test(file)));
  const properties = new DbtProperties(
    root,
    { name: settings.name, tree: settings.models, folders: modelPaths },
    yamlFiles,
    texts,
  );
  const inheritedBy = (file: string): ModelConfig => properties.configOf(file);
  const index = new ModelIndex(
    root,
    sources,
    { artifact: path.join(target, 'manifest.json'), built: manifest?.models ?? [], inheritedBy },
    texts,
  );
  const readCatalog = (): Map<string, Definition> | undefined =>
    artifacts.of(path.join(target, 'catalog.json'), readDbtCatalog).value;
  const compiledFolder = path.join(target, 'compiled', settings.name);
  const adapter = manifest?.adapter ?? adapterOf(root, settings.profile, texts);

  const macroFiles = [...sourcesIn(root, folders, settings['macro-paths'], '.sql')];
  const sharedAt = lazily(() => newestOf(root, ['dbt_project.yml', ...macroFiles]));
  const seeds = sourcesIn(root, folders, settings['seed-paths'], '.csv');
  const macroNamed = macrosIn(
    macroFiles.map((file) => path.join(root, file)),
    texts,
  );
  const hasOtherWarehouses = lazily(() => macroFiles.some((file) => choosesWarehouse(texts.peek(path.join(root, file)) ?? '')));
  const readersOf = readersIn(root, sources, texts);
  const names = lazily(
    () =>
      new Set(
        [
          ...[...files, ...seeds].map((file) => path.posix.parse(file).name),
          ...(manifest?.models ?? []).map(({ name }) => name),
        ].map((name) => name.toLowerCase()),
      ),
  );

  const sourceOf = (given: string): string | undefined => {
    const file = fromRoot(isUnder(compiledFolder, given) ? compiledFolder : root, given);
    return sources.has(file) ? file : undefined;
  };
  const modelOf = (given: string): Model | undefined => {
    const file = sourceOf(given);
    if (file === undefined) return undefined;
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
        : stalenessAt(modifiedAt(compiledFile) || at, path.join(root, file), sharedAt()),
      isOfTwoRuns: !isSameSql(compiledSql ?? '', built.compiledSql ?? ''),
      ...(isUnder(compiledFolder, given) && { source: compiledSql }),
    };
  };
  return {
    problem,
    otherDialect: adapter === 'bigquery' ? undefined : adapter,
    isGenerated: (file) => isUnder(target, file) || isUnder(packages, file),
    sourceOf,
    configAt: (file) => index.configAt(file),
    modelOf,
    factsAt: (file) => ({
      isTaken: (name) => names().has(name.toLowerCase()),
      inheritedBy: (name) => inheritedBy(path.posix.join(path.posix.dirname(file), `${name}.sql`)),
      ownSettings: () => properties.ownSettingsOf(file),
      isVersioned: () => properties.isVersioned(path.posix.parse(file).name),
      hasOtherWarehouses,
      macro: (name) => macroNamed(name.replace(`${settings.name}.`, '')),
      readerAt: (reader) => texts.readerAt(path.join(root, reader)),
      readers: () => readersOf(path.posix.parse(file).name),
    }),
    ...dbtTables(root, index, properties, readCatalog, seeds, texts),
  };
}

/** Profiles contain secrets, so only the adapter's name is read from them, and no error quotes them. */
function adapterOf(root: string, name: string, texts: Texts): string | undefined {
  const folders = [process.env.DBT_PROFILES_DIR ?? [], root, path.join(homedir(), '.dbt')].flat();
  const found = folders
    .map((each) => profile.safeParse(yamlIn(texts.peek(path.resolve(root, each, 'profiles.yml')))[name]).data)
    .find(Boolean);
  const outputs = Object.entries(found?.outputs ?? {});
  const types = (outputs.some(([key]) => key === found?.target) ? outputs.filter(([key]) => key === found?.target) : outputs).map(
    ([, { type }]) => type,
  );
  return types.every((type) => /^\w+$/.test(type ?? '') && type !== 'bigquery') ? types[0] : undefined;
}

function yamlIn(text: string | undefined): Record<string, unknown> {
  return { ...(parsedYaml(text) as object) };
}
