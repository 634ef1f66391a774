import { addTo, maxOf, sumOf } from '../../format/collections';
import { InputError } from '../../format/input-error';
import type { Job, JobSink } from '../job';
import { jobFrom } from './convert';
import { findJobs } from './forms';
import type { FoundJob } from './record';
import { BadJob } from './values';

/** The jobs in one JSON value. Throws an `InputError` at a bad one. */
export function jobsIn(value: unknown, source: string): Job[] {
  const jobs: Job[] = [];
  findOrThrow(value, source, (found) => jobs.push(wholeJobOf(found)));
  return jobs;
}

/** Passes each job in one JSON value to a sink. This is faster than `jobsIn`, because it does not read the plans. */
export function eachJobIn(value: unknown, source: string, sink: JobSink): void {
  findOrThrow(value, source, (found) => sendTo(sink, found));
}

function findOrThrow(value: unknown, source: string, onJob: (job: FoundJob) => void): void {
  const onBad = (reason: string): never => {
    throw new InputError(`${source} ${reason}`);
  };
  findJobs(value, { onJob, onBad, onUnread: () => undefined });
}

export function wholeJobOf({ record, statistics }: FoundJob): Job {
  return jobFrom(record, statistics());
}

/** A damaged plan is noticed only when it is requested. The job then has no plan, but its figures still count. */
export function sendTo(sink: JobSink, found: FoundJob): void {
  const whole = (): Job => {
    try {
      return wholeJobOf(found);
    } catch (error) {
      if (!(error instanceof BadJob)) throw error;
      return jobFrom(found.record);
    }
  };
  sink(found.record, found.hasPlan ? whole : undefined);
}

/** Moves each script's children under it. */
export function intoFamilies(jobs: Job[]): Job[] {
  // A job can be both in a list and saved on its own. The copy with the plan counts.
  const byId = new Map<string | Job, Job>();
  for (const job of jobs) if ((byId.get(job.id ?? job)?.stages.length ?? -1) < job.stages.length) byId.set(job.id ?? job, job);

  const families = new Map<string, Job[]>();
  for (const job of byId.values()) if (job.parentId) addTo(families, job.parentId, job);
  for (const [id, children] of families) {
    const parent = byId.get(id) ?? (children.length > 1 ? placeholderScriptFor(id, children) : undefined);
    if (!parent || parent.parentId) continue;
    byId.set(id, { ...parent, children: children.toSorted((first, second) => (first.createdMs ?? 0) - (second.createdMs ?? 0)) });
    for (const child of children) byId.delete(child.id ?? child);
  }
  return [...byId.values()];
}

/** `bq ls --parent_job_id` lists a script's children without the script. */
function placeholderScriptFor(id: string, children: Job[]): Job {
  const starts = children.flatMap(({ startMs }) => startMs ?? []);
  return {
    ...jobFrom({ id, type: 'QUERY', statementType: 'SCRIPT', isDryRun: false, isCacheHit: false, tables: [] }),
    state: children.find(({ state }) => state && state !== 'done')?.state,
    startMs: starts.length > 0 ? starts.reduce((first, start) => Math.min(first, start)) : undefined,
    endMs: maxOf(children.map(({ endMs }) => endMs)),
    slotMs: sumOf(children.map(({ slotMs }) => slotMs)),
  };
}
