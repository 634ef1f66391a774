import { maxOf } from '../../format/collections';
import type { JobRecord } from '../../jobs/job';
import { FIGURES, UNSEEN, type SqlFacts } from './rows';

const STATES = [undefined, 'pending', 'running', 'done', 'failed', 'cancelled'];

/** One job from two copies of it. The result is the same in either order. */
export function mergedJob(one: JobRecord, other: JobRecord): JobRecord {
  if (one.type === UNSEEN) return { ...other, project: other.project ?? one.project, location: other.location ?? one.location };
  const [earlier, later] = progressOf(one) > progressOf(other) ? [other, one] : [one, other];
  // The figures of an unfinished job are outdated by the finished copy, and so is a sum of fewer runs by the larger sum.
  const isOutdated = (isUnfinished(earlier) && !isUnfinished(later)) || (earlier.runs ?? 0) < (later.runs ?? 0);
  const merged: JobRecord = {
    id: later.id,
    project: longerOf(one.project, other.project),
    location: longerOf(one.location, other.location),
    type:
      one.type === 'UNKNOWN' ? other.type : other.type === 'UNKNOWN' ? one.type : (longerOf(one.type, other.type) ?? one.type),
    state: isOutdated ? later.state : STATES.indexOf(one.state) > STATES.indexOf(other.state) ? one.state : other.state,
    isDryRun: false,
    isCacheHit: one.isCacheHit || other.isCacheHit,
    queryHash: longerOf(one.queryHash, other.queryHash),
    statementType: longerOf(one.statementType, other.statementType),
    user: longerOf(one.user, other.user),
    labels: (one.labels ?? other.labels) && { ...one.labels, ...other.labels },
    destination: longerOf(one.destination, other.destination),
    error: later.error ?? earlier.error,
    reservation: longerOf(one.reservation, other.reservation),
    tables: one.tables.length >= other.tables.length ? one.tables : other.tables,
    parentId: one.parentId ?? other.parentId,
    childCount: maxOf([one.childCount, other.childCount]),
    runs: later.runs,
  };
  for (const figure of FIGURES) merged[figure] = isOutdated ? later[figure] : maxOf([one[figure], other[figure]]);
  merged.createdMs ??= earlier.createdMs;
  merged.startMs ??= earlier.startMs;
  return merged;
}

/** Prefers complete SQL to truncated SQL. */
export function mergedFacts(one: SqlFacts, other: SqlFacts): SqlFacts {
  const rankOf = ({ pattern }: SqlFacts): number => (pattern === 0 ? -Infinity : pattern);
  const { pattern, textHash } = rankOf(one) >= rankOf(other) ? one : other;
  // The comment has the model's id as it is written, and the label a copy without dots.
  const [dotted, plain] = [one.model, other.model].sort(
    (a, b) => Number(b.includes('.')) - Number(a.includes('.')) || b.length - a.length,
  );
  return { pattern, textHash, model: dotted ?? plain ?? '', trainsModel: one.trainsModel || other.trainsModel };
}

function isUnfinished({ state }: JobRecord): boolean {
  return state === 'pending' || state === 'running';
}

function progressOf(job: JobRecord): number {
  if (job.runs !== undefined) return job.runs;
  return isUnfinished(job) ? STATES.indexOf(job.state) : STATES.length;
}

function longerOf(one: string | undefined, other: string | undefined): string | undefined {
  if (one === undefined || other === undefined) return one ?? other;
  return (one.length === other.length ? one < other : one.length > other.length) ? one : other;
}
