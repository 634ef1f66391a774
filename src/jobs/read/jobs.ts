import { addTo, maxOf, sumOf } from '../../format/collections';
import { InputError } from '../../format/input-error';
import { parseJsonValues, validated } from '../../format/json';
import type { Job } from '../job';
import { jobFrom } from './convert';
import { restJobsIn } from './forms';
import { savedJob } from './schema';

const MAX_STAGES = 5000;

export interface JobText {
  /** What to call it in a message. */
  source: string;
  text: string;
}

/** The top-level jobs in some saved texts, each script with the children found among them. Throws an `InputError`. */
export function readJobs(texts: JobText[]): Job[] {
  return intoFamilies(
    texts.flatMap(({ source, text }) => {
      const found = jobsIn(parseJsonValues(text, source), source);
      if (found.length === 0) throw new InputError(`${source} is a list with no jobs in it.`);
      return found;
    }),
  );
}

/** The jobs in one JSON value. */
export function jobsIn(value: unknown, source: string): Job[] {
  const jobs = restJobsIn(value, source).map((job) =>
    jobFrom(validated(savedJob, job, source, 'a BigQuery job as the API gives it')),
  );
  if (jobs.some(({ stages }) => stages.length > MAX_STAGES))
    throw new InputError(`${source} has a plan of more than ${MAX_STAGES} stages, the most that is read.`);
  return jobs;
}

/** Moves each script's children under it. */
export function intoFamilies(jobs: Job[]): Job[] {
  // A job can be both in a list and saved on its own. The copy with the plan counts.
  const byId = new Map<string | Job, Job>();
  for (const job of jobs) if ((byId.get(job.id ?? job)?.stages.length ?? -1) < job.stages.length) byId.set(job.id ?? job, job);

  const families = new Map<string, Job[]>();
  for (const job of byId.values()) if (job.parentId) addTo(families, job.parentId, job);
  for (const [id, children] of families) {
    const parent = byId.get(id) ?? (children.length > 1 ? standInFor(id, children) : undefined);
    if (!parent || parent.parentId) continue;
    byId.set(id, { ...parent, children: children.toSorted((first, second) => (first.createdMs ?? 0) - (second.createdMs ?? 0)) });
    for (const child of children) byId.delete(child.id ?? child);
  }
  return [...byId.values()];
}

/** `bq ls --parent_job_id` lists a script's children without the script. */
function standInFor(id: string, children: Job[]): Job {
  const starts = children.flatMap(({ startMs }) => startMs ?? []);
  return {
    ...jobFrom(savedJob.parse({ jobReference: { jobId: id }, statistics: { query: { statementType: 'SCRIPT' } } })),
    state: children.find(({ state }) => state && state !== 'done')?.state,
    startMs: starts.length > 0 ? Math.min(...starts) : undefined,
    endMs: maxOf(children.map(({ endMs }) => endMs)),
    slotMs: sumOf(children.map(({ slotMs }) => slotMs)),
  };
}
