import path from 'node:path';
import { lazily } from '../format/collections';
import { lexedForConfig, modelNamedBy, OWN_MODEL } from '../syntax/template/model';
import { configInSource } from '../semantics/models/source-config';
import { creationsIn, definitionBy } from './repository/ddl';
import { actionsIn, constantNamedBy, inSchema } from './models/dataform-names';
import { readersIn } from './models/model-file';
import type { Referent } from './repository/catalog';
import { readCompiledGraph } from './models/dataform-graph';
import { fromRoot, ModelIndex, newestOf, sourcesIn, stalenessAt, type ModelProject, type ProjectFiles } from './model-project';

/** The compiled graph is the newest JSON file in the project's folder that has a graph's keys, whatever its name. */
export function loadDataformProject(root: string, { artifacts, texts, folders }: ProjectFiles): ModelProject {
  const isGraph = (text: string): boolean => text.includes('"projectConfig"') && text.includes('"fileName"');
  const [graph] = folders
    .entriesOf(root)
    .filter(({ name }) => name.endsWith('.json'))
    .map(({ name }) => path.join(root, name))
    .map((file) => ({
      file,
      ...artifacts.of(file, (text, source) => (isGraph(text) ? readCompiledGraph(text, source) : undefined)),
    }))
    .filter(({ value, problem }) => value ?? problem)
    .sort((first, second) => second.at - first.at);
  const files = [...sourcesIn(root, folders, ['definitions'], '.sqlx', '.js')];
  const sources = new Set(files.filter((file) => file.endsWith('.sqlx')));
  const index = new ModelIndex(root, sources, { artifact: graph?.file ?? root, built: graph?.value ?? [] }, texts);
  const actions = lazily(() => actionsIn(root, files, texts));
  const referentOf = (name: string, schema?: string): Referent | undefined => {
    const namesakes = actions().get(name) ?? [];
    const meant = schema === undefined ? namesakes : inSchema(namesakes, schema);
    const [action, another] = meant;
    if (meant.length < namesakes.length) {
      if (!action || another) return undefined;
      return action.isDeclaration ? { relation: action.relation, definitions: [] } : withOwnDdl(index.referentAt(action.file));
    }
    if (!action?.isDeclaration || another || graph?.value?.some((model) => model.name === name))
      return withOwnDdl(index.referentOf(name, () => (action && !another ? [action.file] : [])) ?? { definitions: [] });
    return { relation: action.relation, definitions: [] };
  };
  const sharedAt = lazily(() =>
    newestOf(root, ['workflow_settings.yaml', 'dataform.json', ...sourcesIn(root, folders, ['includes'], '.js')]),
  );
  const readersOf = readersIn(root, sources, texts);
  const sourceOf = (given: string): string | undefined => [fromRoot(root, given)].find((file) => sources.has(file));
  return {
    problem: graph?.problem,
    isGenerated: () => false,
    sourceOf,
    configAt: (file) => index.configAt(file),
    modelOf(given) {
      const file = sourceOf(given);
      return file === undefined
        ? undefined
        : { ...index.modelAt(file), tool: 'dataform', staleness: stalenessAt(graph?.at ?? 0, given, sharedAt()) };
    },
    factsAt: (file) => ({
      isTaken: (name) => actions().has(name) || graph?.value?.some((model) => model.name === name) === true,
      readerAt: (reader) => texts.readerAt(path.join(root, reader)),
      readers: () => {
        const own = [...actions()].find(([, [action, another]]) => !another && action?.file === file);
        return own ? readersOf(own[0]) : new Map<string, number>();
      },
    }),
    referentOf,
    referentByConstant(written) {
      const constant = constantNamedBy(written, root, texts);
      if (!constant) return undefined;
      const { name, file } = constant;
      const referent = referentOf(name);
      // The declaration of a source often takes its name from the same constant.
      return referent?.relation || referent?.definitions.length ? referent : { definitions: [{ file, path: [name] }] };
    },
    referentAt: (file) => withOwnDdl(index.referentAt(file)),
    tablesNamed: (table) => index.tablesNamed(table),
  };
}

/** Adds what a model's own source says: an operation's `CREATE` statement, or that a view is `materialized`. */
function withOwnDdl({ relation, config, definitions }: Referent): Referent {
  const completed = definitions.map((model) => {
    const source = model.sql?.() ?? '';
    if (model.type === 'VIEW' && /\bmaterialized["']?\s*:\s*true/.test(source)) {
      const { partitioning, clustering } = configInSource(lexedForConfig(source));
      return { ...model, type: 'MATERIALIZED_VIEW', layout: { partitioning, clustering } };
    }
    const own = model.type ? undefined : creationsIn(source).find(({ path: [name = ''] }) => modelNamedBy(name) === OWN_MODEL);
    return own ? { ...model, sql: undefined, ...definitionBy({ ...own, path: model.path }, model.file) } : model;
  });
  return { relation, config, definitions: completed };
}
