import { readFileSync } from 'node:fs';
import path from 'node:path';
import { addTo } from '../format/collections';
import { InputError } from '../format/input-error';
import type { ProjectConfig } from './config';
import type { ModelConfig } from '../catalog/metadata';
import { NEWER_SOURCE, type BuiltModel, type Model } from './models/model';
import type { ProjectFacts } from './models/model-file';
import { configInSource, configOver } from '../semantics/models/source-config';
import { lexedForConfig } from '../syntax/template/model';
import type { Referent } from './repository/catalog';
import type { Definition } from './repository/definition';
import type { Texts } from './repository/texts';
import { decoded, fileError, isUnder, statsIfReadable } from './files';
import { filesIn, type Folders } from './folders';

/** What a dbt or Dataform project says about its files. Neither tool is ever run. */
export interface ModelProject {
  /** Why its artifacts are not in use. */
  problem?: string;
  /** The warehouse, if it is known and is not BigQuery. */
  otherDialect?: string;
  /** Whether the tool writes this file. */
  isGenerated(file: string): boolean;
  /** If the file is a model or a model's compiled SQL, returns the model's source file, relative to the project's folder. */
  sourceOf(file: string): string | undefined;
  /** Returns the config of a model as it is saved. `file` is relative to the project's folder. */
  configAt(file: string): ModelConfig;
  /** Returns the model with its compiled SQL, which takes several more reads than `configAt`. */
  modelOf(file: string): Model | undefined;
  referentOf(name: string, schema?: string): Referent | undefined;
  /** Returns what a `ref` refers to, if a constant of the project has its name. */
  referentByConstant?(written: string): Referent | undefined;
  /** Returns the table that a model builds. `file` is relative to the project's folder. */
  referentAt(file: string): Referent;
  /** Returns the project's context for a model. `file` is relative to the project's folder. */
  factsAt(file: string): ProjectFacts;
  /** Returns what the artifacts say about tables of this name, for SQL that names a table without `ref`. */
  tablesNamed(table: string): Definition[];
}

/** The caches through which a project reads its files. */
export interface ProjectFiles {
  artifacts: Artifacts;
  texts: Texts;
  folders: Folders;
}

/** What a project's tool has besides the sources of its models. */
export interface Tool {
  /** The path of its manifest or compiled graph. */
  artifact: string;
  built: BuiltModel[];
  /** The settings that a model inherits from outside its file. Used if no artifact has them. */
  inheritedBy?(file: string): ModelConfig;
}

interface SourceConfigs {
  source: string;
  own: ModelConfig;
  config: ModelConfig;
}

/** A project's models, from their source files and from the tool's artifacts. */
export class ModelIndex {
  private readonly builtByName = new Map<string, BuiltModel[]>();
  private readonly builtByFile = new Map<string | undefined, BuiltModel[]>();
  private readonly builtByTable = new Map<string | undefined, BuiltModel[]>();
  private readonly configs = new Map<string, SourceConfigs>();

  /** `sources` are relative to `root`, with `/`. */
  constructor(
    private readonly root: string,
    readonly sources: Set<string>,
    private readonly tool: Tool,
    private readonly texts: Texts,
  ) {
    for (const model of tool.built) {
      addTo(this.builtByName, model.name, model);
      addTo(this.builtByFile, model.file, model);
      addTo(this.builtByTable, model.relation?.at(-1), model);
    }
  }

  /** The source's own config wins over the artifacts', which may be older, and over what it inherits. */
  configAt(file: string, source = this.texts.saved(path.join(this.root, file))): ModelConfig {
    const built = this.builtByFile.get(file)?.[0]?.config;
    const { config } = this.configsOf(file, source ?? '');
    return {
      materialized: config.materialized ?? built?.materialized,
      partitioning: config.partitioning ?? built?.partitioning,
      clustering: config.clustering ?? built?.clustering,
      incremental: { ...built?.incremental, ...config.incremental },
    };
  }

  modelAt(file: string, source = textIfThere(path.join(this.root, file))): BuiltModel {
    const [built] = this.builtByFile.get(file) ?? [];
    return {
      name: path.posix.parse(file).name,
      file,
      ...built,
      config: this.configAt(file, source ?? ''),
      source: built?.source ?? source,
    };
  }

  /**
   * Returns undefined if two models share the name. `files` lists the source files of that name, and is called only if needed.
   */
  referentOf(name: string, files: () => string[]): Referent | undefined {
    const built = this.builtByName.get(name);
    const [referent, another] = built?.map((each) => this.referentOfBuilt(each)) ?? files().map((file) => this.referentAt(file));
    return another ? undefined : referent;
  }

  referentAt(file: string): Referent {
    const source = this.texts.read(path.join(this.root, file)) ?? '';
    const model = this.modelAt(file, source);
    const stated = this.builtByFile.has(file) ? model.config : this.configsOf(file, source).own;
    const definition = definitionOfModel(model, path.join(this.root, file));
    return {
      relation: model.relation,
      config: model.config,
      definitions: [{ isSurelyTable: isTable(stated), sql: () => source, ...definition }],
    };
  }

  tablesNamed(table: string): Definition[] {
    return (this.builtByTable.get(table) ?? []).flatMap((each) =>
      this.referentOfBuilt(each).definitions.map((definition) => ({ ...definition, isSurelyTable: false })),
    );
  }

  /**
   * Returns a model's own config, and that config merged over what it inherits. It is cached, because a model is looked up
   * both as a file and as a table.
   */
  private configsOf(file: string, source: string): SourceConfigs {
    const known = this.configs.get(file);
    if (known?.source === source) return known;
    const lexed = lexedForConfig(source);
    const own = configInSource(lexed);
    const config = this.builtByFile.has(file) ? own : configOver(this.tool.inheritedBy?.(file), lexed);
    this.configs.set(file, { source, own, config });
    return { source, own, config };
  }

  private referentOfBuilt(model: BuiltModel): Referent {
    const { file, relation, compiledSql, config } = model;
    if (file && this.sources.has(file) && this.builtByFile.get(file)?.[0] === model) return this.referentAt(file);
    const definition = definitionOfModel(model, this.tool.artifact);
    return {
      relation,
      config,
      definitions: [{ ...definition, isSurelyTable: isTable(config), sql: compiledSql ? () => compiledSql : undefined }],
    };
  }
}

function isTable({ materialized }: ModelConfig): boolean {
  return materialized === 'table' || materialized === 'incremental';
}

/** A view has no layout of its own, whatever its config says. */
function definitionOfModel({ name, relation, config }: BuiltModel, file: string): Definition {
  const { materialized, partitioning, clustering } = config;
  const isView = materialized === 'view' || materialized === 'ephemeral';
  return {
    file,
    path: relation ?? name.split('.').slice(-1),
    type: isView ? 'VIEW' : isTable(config) ? 'TABLE' : undefined,
    layout: !isView && (partitioning ?? clustering) ? { partitioning, clustering } : undefined,
  };
}

/**
 * Lists the files with these extensions under a project's folders, relative to its root. A folder may be missing or
 * unreadable.
 */
export function sourcesIn(root: string, folders: Folders, names: string[], ...extensions: string[]): Set<string> {
  const search = { onBadPath: () => undefined, list: (folder: string) => folders.entriesOf(folder), mayBeEmpty: true };
  const files = names
    .map((name) => path.resolve(root, name))
    .flatMap((folder) => (statsIfReadable(folder) ? filesIn(folder, extensions, search) : []))
    .filter((file) => extensions.includes(path.extname(file)));
  return new Set(files.map((file) => fromRoot(root, file)));
}

/** Returns why compiled SQL is out of date, if it is. `sharedAt` is the last change to a file that every model may use. */
export function stalenessAt(compiledAt: number, file: string, sharedAt: number): string | undefined {
  if (modifiedAt(file) > compiledAt) return NEWER_SOURCE;
  return sharedAt > compiledAt ? "A macro, an include or the project's settings are newer than the compiled SQL" : undefined;
}

export function newestOf(root: string, files: string[]): number {
  return files.reduce((newest, file) => Math.max(newest, modifiedAt(path.join(root, file))), 0);
}

/** Both paths are absolute and normalized. */
export function fromRoot(root: string, file: string): string {
  return (isUnder(root, file) ? file.slice(root.length + 1) : path.relative(root, file)).replaceAll(path.sep, '/');
}

/** Returns undefined for a missing file. Throws an `InputError` if the file exists but cannot be read. */
export function textIfThere(file: string): string | undefined {
  try {
    return statsIfReadable(file)?.isFile() ? decoded(readFileSync(file)) : undefined;
  } catch (error) {
    throw fileError(file, error);
  }
}

/** Returns 0 for a missing file. */
export function modifiedAt(file: string): number {
  return statsIfReadable(file)?.mtimeMs ?? 0;
}

/** An artifact can be tens of megabytes, and is read again only once it has changed. */
export class Artifacts {
  /** Each `bqopt.json` as it was when it was last valid. */
  readonly validConfigs = new Map<string, ProjectConfig>();
  private readonly read = new Map<string, { at: number; value?: unknown; problem?: string }>();

  /** A damaged artifact, such as one that a build is still writing, has a problem and no value. */
  of<Value>(file: string, parse: (text: string, source: string) => Value): { at: number; value?: Value; problem?: string } {
    const [known, at] = [this.read.get(file), modifiedAt(file)];
    const entry = known?.at === at ? known : { at };
    try {
      const text = entry === known ? undefined : textIfThere(file);
      if (text !== undefined) entry.value = parse(text, file);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      entry.problem = `${error.message} Compile the project again.`;
    }
    this.read.set(file, entry);
    return entry as { at: number; value?: Value; problem?: string };
  }
}
