import { Hash } from '../format/hash';
import { jobReferenceOf } from '../format/job-id';
import { withoutPauses, type Steps } from '../format/steps';
import { trainsModel } from '../jobs/cost';
import { hashOf, hashOfCut, patternOf } from '../jobs/history/fingerprint';
import type { Job, JobRecord, JobSink } from '../jobs/job';
import { modelTextOf, type ModelRef } from './attribution';
import { Ledger } from './ledger';
import { Integers } from './store/columns';
import { mergedFacts, mergedJob } from './store/merge';
import { Keys } from './store/pools';
import { mayBeSamePlace, Rows, UNSEEN, type SavedRows, type SqlFacts } from './store/rows';
import { Samples, type SavedSamples } from './store/samples';

/** Plain data with typed arrays and maps, for `v8.serialize`. It shares memory with its history. */
export interface Snapshot {
  rows: SavedRows;
  samples: SavedSamples;
}

const NO_SQL: SqlFacts = { pattern: 0, textHash: 0, model: '', trainsModel: false };
const hash = new Hash();

/** Jobs, each once, however often and in whatever order they are added. Rows are numbered from 1 to `size`. */
export class History {
  /** Grows when a job is new or has changed. */
  version = 0;
  /** The columns, for a scan of all jobs. */
  readonly rows: Rows;
  readonly samples: Samples;
  private lastLedger?: { version: number; ledger: Ledger };
  /** How often each file had each row that has no id. */
  private readonly copies = { keys: new Keys(), counts: new Integers() };

  constructor(snapshot?: Snapshot) {
    this.rows = new Rows(snapshot?.rows);
    this.samples = new Samples(this.rows, snapshot?.samples);
  }

  /** Includes scripts that are known only from their child jobs, for which `isSeen` is false. */
  get size(): number {
    return this.rows.ids.size;
  }

  /** The runs of each group, with each job counted once. */
  get ledger(): Ledger {
    return this.lastLedger?.version === this.version ? this.lastLedger.ledger : withoutPauses(this.ledgerInSteps());
  }

  /** Builds the ledger in steps, for a caller that must stay responsive. Do not add jobs before the last step. */
  *ledgerInSteps(): Steps<Ledger> {
    const { version } = this;
    if (this.lastLedger?.version !== version) this.lastLedger = { version, ledger: yield* Ledger.of(this.rows, this.samples) };
    return this.lastLedger.ledger;
  }

  readonly add: JobSink = (record, whole) => {
    if (record.isDryRun) return;
    const job = withBareIds(record);
    const words = job.sql ? patternOf(job.sql) : undefined;
    // SQL that ran must have been complete, so the export truncated it.
    const isCut = job.isSqlCut === true || (words?.isUnfinished === true && job.state !== 'failed');
    const facts = {
      pattern: !words?.count ? 0 : isCut ? -hashOfCut(words) : hashOf(words),
      textHash: words?.exact ?? 0,
      model: modelTextOf(job),
      trainsModel: trainsModel(job),
    };
    this.put(job.id === undefined ? this.rowOfContent(job, facts) : this.rowOfId(job.id, job), job, facts, whole);
  };

  /** Copies a job of another history, with its text and plan. */
  addRow(other: History, row: number): void {
    if (!other.isSeen(row)) return;
    const job = other.record(row);
    const key = other.rows.ids.hashOf(row);
    const own = job.id === undefined ? this.rows.ids.find(key) || this.rows.ids.add(key, '') : this.rowOfId(job.id, job);
    const plan = other.samples.hasPlan(row) ? (): Job => other.samples.planOf(row) as Job : undefined;
    this.put(own, job, other.rows.factsOf(row), plan, true);
  }

  snapshot(): Snapshot {
    return { rows: this.rows.save(), samples: this.samples.save() };
  }

  isSeen(row: number): boolean {
    return this.rows.traitsOf(row).type !== UNSEEN;
  }

  /** The record's `sql` comes from the query's last run, and the date shards in its `tables` are merged. */
  record(row: number): JobRecord {
    const job = this.rows.read(row);
    const query = this.rows.integers.query.get(row);
    job.sql = this.samples.textOf(query);
    if (this.rows.patterns.hashOf(query) < 0) job.isSqlCut = true;
    return job;
  }

  modelOf(row: number): ModelRef | undefined {
    const { model } = this.rows.integers;
    // A script's child may lack the comment.
    return this.ledger.modelOf(model.get(row) || model.get(this.ledger.parentOf(row) ?? 0));
  }

  /** Returns the job with its plan, if the plan was kept. A script's `children` are not filled in. */
  plan(row: number): Job | undefined {
    return this.samples.planOf(row);
  }

  /** Names a job in any history that has it. */
  keyOf(row: number): string {
    return this.rows.ids.hashOf(row).toString(36);
  }

  rowOf(key: string): number | undefined {
    return this.rows.ids.find(parseInt(key, 36)) || undefined;
  }

  private put(row: number, job: JobRecord, facts: SqlFacts, whole: (() => Job) | undefined, isCopy = false): void {
    const { rows, samples } = this;
    const { parent, query, traits } = rows.integers;
    const ownParent = job.parentId && job.runs === undefined ? this.rowOfParent(job.parentId, job) : parent.get(row);
    const oldQuery = query.get(row);
    const isNew = !this.isSeen(row);
    if (traits.get(row) === 0) {
      rows.write(row, job, facts, ownParent);
      this.version++;
    } else {
      const [old, oldFacts] = [rows.read(row), rows.factsOf(row)];
      const before = this.stampOf(row);
      rows.write(row, mergedJob(old, job), mergedFacts(oldFacts, facts), ownParent);
      if (this.stampOf(row) !== before) this.version++;
    }
    if (isNew || query.get(row) !== oldQuery) samples.weigh(row);
    if (job.sql && facts.pattern === rows.patterns.hashOf(query.get(row))) samples.offerText(row, job.sql);
    if (!whole) return;
    const hadPlan = samples.hasPlan(row);
    samples.offerPlan(row, whole, isCopy);
    if (!hadPlan && samples.hasPlan(row)) this.version++;
  }

  private stampOf(row: number): number {
    hash.start();
    for (const column of Object.values(this.rows.figures)) hash.addNumber(column.get(row));
    // The same list has several numbers if its names came in different orders, so hash its text.
    const { labels, tables, ...others } = this.rows.integers;
    for (const column of [labels, tables]) hash.addText(this.rows.names.get(column.get(row)));
    for (const column of Object.values(others)) hash.add(column.get(row));
    return hash.value;
  }

  /**
   * An id is unique only in its project and location, which a copy may omit. A row that sums jobs is separate from its last
   * job.
   */
  private rowOfId(id: string, job: Pick<JobRecord, 'project' | 'location' | 'runs'>): number {
    const { ids } = this.rows;
    for (let occurrence = 0; ; occurrence++) {
      const key = hash
        .start()
        .add(job.runs === undefined ? occurrence : ~occurrence)
        .addText(id).value;
      const row = ids.find(key);
      if (!row) return ids.add(key, id);
      if (mayBeSamePlace(this.rows.traitsOf(row), job)) return row;
    }
  }

  private rowOfParent(id: string, { project, location }: JobRecord): number {
    const row = this.rowOfId(id, { project, location });
    if (this.rows.integers.traits.get(row) === 0)
      this.rows.write(row, { project, location, type: UNSEEN, isDryRun: false, isCacheHit: false, tables: [] }, NO_SQL, 0);
    return row;
  }

  /**
   * For a job with no id. The nth of several equal rows in one file is the same job as the nth in another file, unless they
   * have no time.
   */
  private rowOfContent(job: JobRecord, { pattern, textHash }: SqlFacts): number {
    const time = job.createdMs ?? job.startMs ?? job.endMs;
    hash
      .start()
      .addNumber(time && time / 1000)
      .addNumber(pattern)
      .add(textHash)
      .addText(job.user);
    const content = hash.addNumber(job.bytesBilled).addNumber(job.slotMs).value;
    const { keys, counts } = this.copies;
    const copy = keys.numberOf(hash.start().addNumber(content).addNumber(job.source).value);
    counts.set(copy, counts.get(copy) + 1);
    const key = hash
      .start()
      .addNumber(content)
      .add(counts.get(copy))
      .addNumber(time === undefined ? job.source : -1).value;
    return this.rows.ids.find(key) || this.rows.ids.add(key, '');
  }
}

/** An id may be written with its project and location. */
function withBareIds(job: JobRecord): JobRecord {
  const isQualified = (id: string | undefined): id is string => id !== undefined && /[:./]/.test(id);
  if (!isQualified(job.id) && !isQualified(job.parentId)) return job;
  const [own, parent] = [job.id, job.parentId].map((id) => (isQualified(id) ? jobReferenceOf(id) : undefined));
  return {
    ...job,
    id: own?.id ?? job.id,
    parentId: parent?.id ?? job.parentId,
    project: job.project ?? own?.project,
    location: job.location ?? own?.location,
  };
}
