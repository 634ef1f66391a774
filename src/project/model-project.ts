import { readFileSync } from 'node:fs';
import path from 'node:path';
import { addTo } from '../format/collections';
import { InputError } from '../format/input-error';
import type { ProjectConfig } from './config';
import type { ModelConfig } from '../catalog/metadata';
import { NEWER_SOURCE, type BuiltModel, type Model } from './models/model';
import type { ProjectFacts } from './models/model-file';
import { configInSource, configOver } from '../semantics/models/source-config';
import { lex } from '../syntax/lexer';
import type { Referent } from './repository/catalog';
import type { Definition } from './repository/definition';
import type { Texts } from './repository/texts';
import { decoded, fileError, filesIn, statsIfReadable } from './files';

/** What a dbt or a Dataform project says of its files. Its tool is never started. */
export interface ModelProject {
  /** Why its artifacts are not in use. */
  problem?: string;
  /** The warehouse, where that is known and is not BigQuery. */
  otherDialect?: string;
  /** Whether the tool writes this file. */
  isGenerated(file: string): boolean;
  modelOf(file: string): Model | undefined;
  referentOf(name: string, schema?: string): Referent | undefined;
  /** The table that a model builds, by its file from the project's folder. */
  referentAt(file: string): Referent;
  /** For a model's file, from the project's folder. */
  factsAt(file: string): ProjectFacts;
  /** What its artifacts say of the tables of this name, for SQL that names one without `ref`. */
  tablesNamed(table: string): Definition[];
}

/** What a project's tool has besides the sources of its models. */
export interface Tool {
  /** The path of its manifest or compiled graph. */
  artifact: string;
  built: BuiltModel[];
  /** The settings that a model has from outside its file, where no artifact gives them. */
  inheritedBy?(file: string): ModelConfig;
}

interface SourceConfigs {
  source: string;
  own: ModelConfig;
  config: ModelConfig;
}

/** A project's models, from their sources and from what its tool built of them. */
export class ModelIndex {
  private readonly builtByName = new Map<string, BuiltModel[]>();
  private readonly builtByFile = new Map<string | undefined, BuiltModel[]>();
  private readonly builtByTable = new Map<string | undefined, BuiltModel[]>();
  private readonly configs = new Map<string, SourceConfigs>();

  /** `sources` are from `root`, with `/`. */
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
  modelAt(file: string, source = textIfThere(path.join(this.root, file))): BuiltModel {
    const [built] = this.builtByFile.get(file) ?? [];
    const { config } = this.configsOf(file, source ?? '');
    return {
      name: path.posix.parse(file).name,
      file,
      ...built,
      config: {
        materialized: config.materialized ?? built?.config.materialized,
        partitioning: config.partitioning ?? built?.config.partitioning,
        clustering: config.clustering ?? built?.config.clustering,
        incremental: { ...built?.config.incremental, ...config.incremental },
      },
      source: built?.source ?? source,
    };
  }

  /** Nothing where two models share the name. `files` are the sources that have it, and are read only now. */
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
      definitions: [{ ...definition, isSurelyTable: isTable(stated), sql: () => source }],
    };
  }

  tablesNamed(table: string): Definition[] {
    return (this.builtByTable.get(table) ?? []).flatMap((each) =>
      this.referentOfBuilt(each).definitions.map((definition) => ({ ...definition, isSurelyTable: false })),
    );
  }

  /** What the source alone sets, and that over what it inherits. A model is asked for once as a file, and again as a table. */
  private configsOf(file: string, source: string): SourceConfigs {
    const known = this.configs.get(file);
    if (known?.source === source) return known;
    const lexed = lex(source);
    const own = configInSource(source, lexed);
    const config = this.builtByFile.has(file) ? own : configOver(this.tool.inheritedBy?.(file), source, lexed);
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

/** The files with some extensions under some folders of a project, from its root. A folder may be missing or unreadable. */
export async function sourcesIn(root: string, folders: string[], ...extensions: string[]): Promise<Set<string>> {
  const lists = folders.map((folder) => filesIn(path.resolve(root, folder), extensions, () => undefined).catch(() => []));
  const files = (await Promise.all(lists)).flat().filter((file) => extensions.includes(path.extname(file)));
  return new Set(files.map((file) => fromRoot(root, file)));
}

/** Why a model compiled at some time is out of date. `sharedAt` is when a file that every model may use last changed. */
export function stalenessAt(compiledAt: number, file: string, sharedAt: number): string | undefined {
  if (modifiedAt(file) > compiledAt) return NEWER_SOURCE;
  return sharedAt > compiledAt ? "A macro, an include or the project's settings are newer than the compiled SQL" : undefined;
}

export function newestOf(root: string, files: string[]): number {
  return files.reduce((newest, file) => Math.max(newest, modifiedAt(path.join(root, file))), 0);
}

export function fromRoot(root: string, file: string): string {
  return path.relative(root, file).split(path.sep).join('/');
}

/** Throws an `InputError` for a file that is there and cannot be read. */
export function textIfThere(file: string): string | undefined {
  try {
    return statsIfReadable(file)?.isFile() ? decoded(readFileSync(file)) : undefined;
  } catch (error) {
    throw fileError(file, error);
  }
}

/** 0 for a file that is not there. */
export function modifiedAt(file: string): number {
  return statsIfReadable(file)?.mtimeMs ?? 0;
}

/** An artifact can be tens of megabytes, and is read again only once it has changed. */
export class Artifacts {
  /** Each `bqopt.json` as it was when it was last valid. */
  readonly validConfigs = new Map<string, ProjectConfig>();
  private readonly read = new Map<string, { at: number; value?: unknown; problem?: string }>();

  /** A damaged one, as during a build, has a problem and no value. */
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
