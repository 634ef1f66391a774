import path from 'node:path';
import * as z from 'zod/mini';
import { addTo, lazily, once } from '../../format/collections';
import { fieldsOf, type Fields } from '../../format/json';
import { hasTemplate } from '../../syntax/lexer';
import type { Referent } from '../repository/catalog';
import { columnOfWrittenType } from '../repository/ddl';
import type { Definition } from '../repository/definition';
import { partsOf } from '../repository/names';
import { parsedYaml, type Texts } from '../repository/texts';
import { configOfSettings } from './dbt-manifest';
import type { ModelConfig } from '../../catalog/metadata';

const LAYOUT = ['materialized', 'partition_by', 'cluster_by', 'require_partition_filter'];
const SETTINGS = [
  ...LAYOUT,
  'incremental_strategy',
  'unique_key',
  'incremental_predicates',
  'predicates',
  'partitions',
  'event_time',
  'contract',
];
/** A YAML alias may contain settings. */
const ANY_SETTING = new RegExp(String.raw`(?:${SETTINGS.join('|')}):|\bconfig:\s*(?:\*|<<)`);
const NAMED = /(?<![\w-])(?:name|identifier):[ \t]*["']?([\w.-]+)/g;
const DEFINED_IN = /(?<=\bdefined_in:[ \t]*["']?)\w+/g;

const text = z.catch(z.optional(z.string()), undefined);
const listOf = <Element extends z.ZodMiniType>(element: Element): z.ZodMiniCatch<z.ZodMiniArray<Element>> =>
  z.catch(z.array(element), []);
const table = z.object({
  name: text,
  identifier: text,
  config: z.pipe(z.optional(z.unknown()), z.transform(fieldsOf)),
  columns: listOf(z.object({ name: text, data_type: text })),
});
const properties = z.object({
  models: listOf(table),
  sources: listOf(z.object({ name: text, database: text, project: text, schema: text, dataset: text, tables: listOf(table) })),
});
type Properties = z.output<typeof properties>;
type InheritedConfig = ModelConfig & { isMaterializationSet: boolean };

/** Reads dbt_project.yml and the YAML files among a project's models. A file is parsed only when a name in it is looked up. */
export class DbtProperties {
  private readonly index = lazily(() =>
    indexOf([...this.files].map((file) => [file, this.texts.peek(path.join(this.root, file)) ?? ''])),
  );
  private readonly parsed = new Map<string, Properties | undefined>();
  private readonly folders = new Map<string, { levels: Fields[]; config: InheritedConfig }>();

  /** `tree` is the `models` of dbt_project.yml, and `files` are relative to `root`. */
  constructor(
    private readonly root: string,
    private readonly project: { name: string; tree: unknown; folders: string[] },
    private readonly files: Set<string>,
    private readonly texts: Texts,
  ) {}

  /**
   * A nearer folder's setting wins, and the model's own YAML entry wins over all folders. `isMaterializationSet` is true even
   * if a template computes it.
   */
  configOf(file: string): InheritedConfig {
    const { dir, name } = path.posix.parse(file);
    const { levels, config } = this.folderOf(dir);
    const entry = levels.at(-1)?.[name];
    const described = (this.index().models.get(name) ?? []).filter(({ hasSettings }) => hasSettings);
    if (entry === undefined && described.length === 0) return config;
    return configOfLevels([...levels, fieldsOf(entry), ...described.map((each) => this.modelIn(each.file, name)?.config ?? {})]);
  }

  /** Returns the settings of this model alone, without those that it inherits from its folder. */
  ownSettingsOf(file: string): Record<string, unknown> {
    const { dir, name } = path.posix.parse(file);
    const configs = (this.index().models.get(name) ?? []).map((each) => this.modelIn(each.file, name)?.config ?? {});
    const entries = [fieldsOf(this.folderOf(dir).levels.at(-1)?.[name]), ...configs].flatMap((level) => Object.entries(level));
    return Object.fromEntries(entries.map(([key, value]) => [key.replace(/^\+/, ''), value]));
  }

  /** A version's file has the model's name, with or without a suffix such as `_v2`, or is named in `defined_in`. */
  isVersioned(name: string): boolean {
    const { versioned } = this.index();
    return versioned.has(name) || versioned.has(name.replace(/_v[^_]+(_\d+)*$/, ''));
  }

  /** The columns that a model's documentation lists. */
  documentationOf(name: string): Definition[] {
    return (this.index().models.get(name) ?? []).map(({ file }) =>
      documented(path.join(this.root, file), [name], () => this.modelIn(file, name)),
    );
  }

  mayBeSource(table: string): boolean {
    return this.index().sources.has(table);
  }

  sourceOf(source: string, name: string): Referent | undefined {
    const [found, another] = (this.index().sources.get(name) ?? []).flatMap((file) =>
      (this.read(file)?.sources ?? [])
        .filter((each) => each.name === source)
        .flatMap((each) => each.tables.filter((entry) => entry.name === name).map((entry) => ({ file, each, entry }))),
    );
    if (!found || another) return undefined;
    const { file, each, entry } = found;
    const project = each.database ?? each.project;
    const parts = [...(project === undefined ? [] : [project]), each.schema ?? each.dataset ?? source, entry.identifier ?? name];
    const written = partsOf(parts.join('.'));
    return {
      relation: parts.some((part) => hasTemplate(part)) ? undefined : written,
      definitions: [documented(path.join(this.root, file), written, () => entry)],
    };
  }

  /** The settings of dbt_project.yml from its top down to a folder's entry, and the config that they give. */
  private folderOf(dir: string): { levels: Fields[]; config: InheritedConfig } {
    return once(this.folders, dir, () => {
      const top = this.project.folders.map((folder) => path.posix.relative(folder, dir)).find((inner) => !inner.startsWith('..'));
      const levels = [fieldsOf(this.project.tree)];
      for (const step of [this.project.name, ...(top ? top.split('/') : [])]) levels.push(fieldsOf(levels.at(-1)?.[step]));
      return { levels, config: configOfLevels(levels) };
    });
  }

  private modelIn(file: string, name: string): z.output<typeof table> | undefined {
    return this.read(file)?.models.find((model) => model.name === name);
  }

  private read(file: string): Properties | undefined {
    return once(this.parsed, file, () => properties.safeParse(parsedYaml(this.texts.peek(path.join(this.root, file)))).data);
  }
}

/** A later level's setting wins. */
function configOfLevels(levels: Fields[]): InheritedConfig {
  const settings: Fields = {};
  for (const level of levels)
    for (const key of SETTINGS) {
      const value = level[`+${key}`] ?? level[key];
      if (value !== undefined) settings[key] = value;
    }
  const plain = Object.entries(settings).filter(([key, value]) => !LAYOUT.includes(key) || !hasTemplate(JSON.stringify(value)));
  return { isMaterializationSet: 'materialized' in settings, ...configOfSettings(Object.fromEntries(plain)) };
}

/**
 * Scans YAML files, without parsing them, for the files that have an entry for each model or may have one for a source's
 * table.
 */
function indexOf(files: [string, string][]): {
  models: Map<string, { file: string; hasSettings: boolean }[]>;
  sources: Map<string, string[]>;
  versioned: Set<string>;
} {
  const index: ReturnType<typeof indexOf> = { models: new Map(), sources: new Map(), versioned: new Set() };
  const namesIn = (yaml: string): string[] => [...new Set([...yaml.matchAll(NAMED)].map(([, name = '']) => name))];
  for (const [file, yaml] of files)
    for (const section of yaml.split(/^(?=\w)/m)) {
      if (section.startsWith('sources:')) for (const name of namesIn(section)) addTo(index.sources, name, file);
      if (!section.startsWith('models:')) continue;
      const indent = /^ *(?=-)/m.exec(section)?.[0] ?? '';
      for (const entry of section.split(new RegExp(`^(?=${indent}-)`, 'm'))) {
        // Its columns have names too, after its own or indented further.
        const [name] = namesIn(new RegExp(`^${indent}[- ] (\\{ *)?name:.*`, 'm').exec(entry)?.[0] ?? entry);
        if (name) addTo(index.models, name, { file, hasSettings: ANY_SETTING.test(entry) });
        if (name && entry.includes('versions:'))
          for (const each of [name, ...(entry.match(DEFINED_IN) ?? [])]) index.versioned.add(each);
      }
    }
  return index;
}

function documented(file: string, name: string[], entry: () => z.output<typeof table> | undefined): Definition {
  return {
    file,
    path: name,
    listsSome: true,
    columns: () =>
      entry()?.columns.flatMap((column) =>
        column.name && !column.name.includes('.') ? columnOfWrittenType(column.name, column.data_type) : [],
      ),
  };
}
