import { Hash } from '../../format/hash';
import { stableName } from '../../jobs/history/stable-name';
import type { JobRecord } from '../../jobs/job';
import { RUN_LABELS } from '../attribution';
import { Figures, Integers, known } from './columns';
import { Keys, Texts, type SavedKeys, type SavedTexts } from './pools';

export const FIGURES = [
  'createdMs',
  'startMs',
  'endMs',
  'firstMs',
  'slotMs',
  'bytesBilled',
  'bytesProcessed',
  'spilledBytes',
] as const;
const INTEGERS = [
  'traits',
  'labels',
  'tables',
  'destination',
  'queryHash',
  'model',
  'query',
  'textHash',
  'parent',
  'childCount',
  'runs',
] as const;

/** What many jobs have in common, kept once. */
export interface Traits extends Pick<
  JobRecord,
  'project' | 'location' | 'type' | 'state' | 'isCacheHit' | 'statementType' | 'user' | 'reservation'
> {
  errorReason?: string;
  trainsModel: boolean;
  /** True if the row sums the child jobs of scripts. */
  sumsChildren: boolean;
}

/** What is kept of a job's SQL. */
export interface SqlFacts {
  /** The fingerprint. It is negative for truncated SQL, and 0 if there is no SQL. */
  pattern: number;
  textHash: number;
  model: string;
  trainsModel: boolean;
}

export interface SavedRows {
  ids: SavedTexts;
  names: SavedTexts;
  patterns: SavedKeys;
  traitKeys: SavedKeys;
  traits: Traits[];
  figures: Figures['pages'][];
  integers: Integers['pages'][];
}

/** The job type of a script that is known only from its child jobs so far. */
export const UNSEEN = '';
const NO_TRAITS: Traits = { type: UNSEEN, isCacheHit: false, trainsModel: false, sumsChildren: false };
const hash = new Hash();

/** One row for each job, numbered from 1, in columns. In a column of names, 0 is none. */
export class Rows {
  /** A job's row is the number of its id. */
  readonly ids: Texts;
  /** Labels, tables, destinations, query hashes and models. */
  readonly names: Texts;
  /** A query is the number of its pattern. */
  readonly patterns: Keys;
  readonly figures: Record<(typeof FIGURES)[number], Figures>;
  readonly integers: Record<(typeof INTEGERS)[number], Integers>;
  readonly traits: Traits[];
  private readonly traitKeys: Keys;

  constructor(saved?: SavedRows) {
    this.ids = new Texts(saved?.ids);
    this.names = new Texts(saved?.names);
    this.patterns = new Keys(saved?.patterns);
    this.traitKeys = new Keys(saved?.traitKeys);
    this.traits = saved?.traits ?? [NO_TRAITS];
    this.figures = Object.fromEntries(FIGURES.map((name, at) => [name, new Figures(saved?.figures[at])])) as Rows['figures'];
    this.integers = Object.fromEntries(INTEGERS.map((name, at) => [name, new Integers(saved?.integers[at])])) as Rows['integers'];
  }

  traitsOf(row: number): Traits {
    return this.traits[this.integers.traits.get(row)] ?? NO_TRAITS;
  }

  /** When a job was created, or else ran. NaN where that is unknown. */
  timeOf(row: number): number {
    const { createdMs, startMs, endMs } = this.figures;
    const created = createdMs.at(row);
    return Number.isNaN(created) ? (known(startMs.at(row)) ?? endMs.at(row)) : created;
  }

  write(row: number, job: JobRecord, facts: SqlFacts, parent: number): void {
    const { figures, integers } = this;
    figures.createdMs.set(row, job.createdMs);
    figures.startMs.set(row, job.startMs);
    figures.endMs.set(row, job.endMs);
    figures.firstMs.set(row, job.firstMs);
    figures.slotMs.set(row, job.slotMs);
    figures.bytesBilled.set(row, job.bytesBilled);
    figures.bytesProcessed.set(row, job.bytesProcessed);
    figures.spilledBytes.set(row, job.spilledBytes);
    integers.traits.set(row, this.traitsNumberOf(job, facts.trainsModel));
    integers.labels.set(row, job.labels ? this.labelsNumberOf(job.labels) : 0);
    integers.tables.set(row, this.tablesNumberOf(job.tables));
    integers.destination.set(row, this.numberOf(job.destination));
    integers.queryHash.set(row, this.numberOf(job.queryHash));
    integers.model.set(row, this.numberOf(facts.model));
    integers.query.set(row, facts.pattern && this.patterns.numberOf(facts.pattern));
    integers.textHash.set(row, facts.textHash);
    integers.parent.set(row, parent);
    integers.childCount.set(row, job.childCount ?? 0);
    integers.runs.set(row, job.runs ?? 0);
  }

  /** Returns the job without its SQL. */
  read(row: number): JobRecord {
    const { figures, integers, names } = this;
    const { project, location, type, state, isCacheHit, statementType, user, reservation, errorReason, sumsChildren } =
      this.traitsOf(row);
    return {
      id: this.ids.get(row) || undefined,
      project,
      location,
      type,
      state,
      isDryRun: false,
      isCacheHit,
      statementType,
      user,
      reservation,
      error: errorReason === undefined ? undefined : { reason: errorReason, message: errorReason },
      labels: integers.labels.get(row) ? Object.fromEntries(this.labelPairsOf(integers.labels.get(row))) : undefined,
      tables: this.tablesOf(integers.tables.get(row)),
      destination: names.get(integers.destination.get(row)) || undefined,
      queryHash: names.get(integers.queryHash.get(row)) || undefined,
      createdMs: figures.createdMs.get(row),
      startMs: figures.startMs.get(row),
      endMs: figures.endMs.get(row),
      firstMs: figures.firstMs.get(row),
      slotMs: figures.slotMs.get(row),
      bytesBilled: figures.bytesBilled.get(row),
      bytesProcessed: figures.bytesProcessed.get(row),
      spilledBytes: figures.spilledBytes.get(row),
      parentId: sumsChildren ? 'script' : this.ids.get(integers.parent.get(row)) || undefined,
      childCount: integers.childCount.get(row) || undefined,
      runs: integers.runs.get(row) || undefined,
    };
  }

  factsOf(row: number): SqlFacts {
    const { query, textHash, model } = this.integers;
    const pattern = query.get(row) && this.patterns.hashOf(query.get(row));
    return {
      pattern,
      textHash: textHash.get(row),
      model: this.names.get(model.get(row)),
      trainsModel: this.traitsOf(row).trainsModel,
    };
  }

  labelPairsOf(number: number): [string, string][] {
    return number === 0 ? [] : (JSON.parse(this.names.get(number)) as [string, string][]);
  }

  tablesOf(number: number): string[] {
    return number === 0 ? [] : this.names.get(number).split('\n');
  }

  save(): SavedRows {
    return {
      ids: this.ids.save(),
      names: this.names.save(),
      patterns: this.patterns.save(),
      traitKeys: this.traitKeys.save(),
      traits: this.traits,
      figures: FIGURES.map((name) => this.figures[name].pages),
      integers: INTEGERS.map((name) => this.integers[name].pages),
    };
  }

  private traitsNumberOf(job: JobRecord, trainsModel: boolean): number {
    const { project, location, type, state, isCacheHit, statementType, user, reservation } = job;
    const errorReason = job.error?.reason;
    const sumsChildren = job.runs !== undefined && job.parentId !== undefined;
    hash.start().addText(project).addText(location).addText(type).addText(state).addText(statementType).addText(user);
    hash
      .addText(reservation)
      .addText(errorReason)
      .add(Number(isCacheHit) + 2 * Number(trainsModel) + 4 * Number(sumsChildren));
    const number = this.traitKeys.numberOf(hash.value);
    this.traits[number] ??= {
      project,
      location,
      type,
      state,
      isCacheHit,
      statementType,
      user,
      reservation,
      errorReason,
      trainsModel,
      sumsChildren,
    };
    return number;
  }

  private numberOf(name: string | undefined): number {
    if (!name) return 0;
    const key = hash.start().addText(name).value;
    return this.names.find(key) || this.names.add(key, name);
  }

  private labelsNumberOf(labels: Record<string, string>): number {
    const keys = Object.keys(labels).filter((key) => !RUN_LABELS.has(key));
    if (keys.length === 0) return 0;
    hash.start().add(1);
    for (const key of keys) hash.addText(key).addText(labels[key]);
    const key = hash.value;
    return this.names.find(key) || this.names.add(key, JSON.stringify(keys.sort().map((name) => [name, labels[name]])));
  }

  /** A table's shards are one name, so that a query over a year of them stays small. */
  private tablesNumberOf(tables: string[]): number {
    if (tables.length === 0) return 0;
    hash.start().add(2);
    for (const table of tables) hash.addText(table);
    const key = hash.value;
    return this.names.find(key) || this.names.add(key, [...new Set(tables.map(stableName))].sort().join('\n'));
  }
}

/** An export may leave out the project or the location. */
export function mayBeSamePlace(
  one: Pick<JobRecord, 'project' | 'location'>,
  other: Pick<JobRecord, 'project' | 'location'>,
): boolean {
  const mayEqual = (a?: string, b?: string): boolean => !a || !b || a === b || a.toLowerCase() === b.toLowerCase();
  return mayEqual(one.project, other.project) && mayEqual(one.location, other.location);
}
