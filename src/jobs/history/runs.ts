import { spilledBytesOf } from '../findings/spill';
import { sumOf } from '../../format/collections';
import type { Job } from '../job';

import { statementsOf, type JobStatement } from './job-keys';

/** Beyond it, the jobs that were added first are forgotten. */
const MOST_JOBS = 2000;
/** Failures that say nothing of how the query runs. */
const NEVER_RAN = ['invalidQuery', 'invalid', 'notFound', 'accessDenied', 'bytesBilledLimitExceeded', 'duplicate'];

/** One run of a statement. */
export interface Run {
  /** Names `top` among the runs that are known. */
  key: string;
  /** The statement's own job, or a script's whose children are not known. */
  job: Job;
  /** The script that it is a child of, or else itself. */
  top: Job;
}

/** The jobs that the user has opened or listed, by the statements that they ran. */
export class Runs {
  private readonly jobs = new Map<string, Job>();
  private readonly statements = new WeakMap<Job, JobStatement[]>();
  private latest?: Map<string, Run>;

  get isEmpty(): boolean {
    return this.jobs.size === 0;
  }

  job(key: string): Job | undefined {
    return this.jobs.get(key);
  }

  /** Gives whether any was news. A list's copy of a job has no more in it than one that is known. */
  add(jobs: Job[]): boolean {
    const detailOf = ({ stages, children }: Job): number =>
      stages.length + children.length + (sumOf(children.map(detailOf)) ?? 0);
    const news = jobs.filter((job) => {
      const known = this.jobs.get(keyOf(job));
      return (
        !known ||
        known.endMs === undefined ||
        job.endMs !== known.endMs ||
        job.sql !== known.sql ||
        detailOf(job) > detailOf(known)
      );
    });
    for (const job of news) this.jobs.set(keyOf(job), job);
    for (const key of [...this.jobs.keys()].slice(0, -MOST_JOBS)) this.jobs.delete(key);
    if (news.length > 0) this.latest = undefined;
    return news.length > 0;
  }

  /** By fingerprints and by the keys of a model. */
  lastRunOf(names: string[]): Run | undefined {
    const latest = (this.latest ??= this.index());
    return names
      .flatMap((name) => latest.get(name) ?? [])
      .reduce<Run | undefined>((last, run) => (supersedes(run, last) ? run : last), undefined);
  }

  /** Equal for the runs of one query or script. Empty where the job has no SQL to go by. */
  queryKeyOf(job: Job): string {
    return this.statementsOf(job)
      .map(({ fingerprint }) => fingerprint)
      .join(';');
  }

  private statementsOf(job: Job, top = job): JobStatement[] {
    const statements = this.statements.get(job) ?? statementsOf(job, top);
    this.statements.set(job, statements);
    return statements;
  }

  private index(): Map<string, Run> {
    const latest = new Map<string, Run>();
    for (const [key, top] of this.jobs) {
      for (const job of [top, ...top.children].filter(didRun)) {
        const run = { key, job, top };
        // Where a script's children are known, each speaks for its own statement.
        const own = this.statementsOf(job, top).filter(({ isBlock }) => isBlock || job.children.length === 0);
        for (const name of own.flatMap(({ fingerprint, modelKeys }) => [fingerprint, ...modelKeys]))
          if (supersedes(run, latest.get(name))) latest.set(name, run);
      }
    }
    return latest;
  }
}

export function keyOf({ id, startMs, sql }: Job): string {
  return id ?? `${startMs} ${sql}`;
}

/** The later run, or of one loop's passes the one that failed, or else spilled most. */
function supersedes(run: Run, other: Run | undefined): boolean {
  if (!other) return true;
  const harmOf = ({ job }: Run): number => (job.state === 'failed' ? Number.MAX_VALUE : (spilledBytesOf(job) ?? 0));
  const moreHarm = run.top === other.top ? harmOf(run) - harmOf(other) : 0;
  return (moreHarm || (run.job.startMs ?? 0) - (other.job.startMs ?? 0)) >= 0;
}

function didRun({ type, isDryRun, isCacheHit, state, error, stages }: Job): boolean {
  const neverRan = stages.length === 0 && NEVER_RAN.includes(error?.reason ?? '');
  return type === 'QUERY' && !isDryRun && !isCacheHit && state !== 'pending' && state !== 'running' && !neverRan;
}
