import { fieldsOf, type Fields } from '../../format/json';
import { errorOf, queryHashOf, normalized, spillOf, type FoundJob } from './record';
import { timeOf } from './times';
import { countOf, isTrue, labelsOf, listOf, sqlOf, tableOf, tablesOf, textOf, type OnUnread } from './values';

const OTHER_TYPES = ['copy', 'load', 'extract'];

/** Reads a job from the REST API, either a complete job or an entry in a list. */
export function fromRest(job: Fields, onUnread: OnUnread): FoundJob {
  const reference = fieldsOf(job.jobReference);
  const status = fieldsOf(job.status);
  const configuration = fieldsOf(job.configuration);
  const statistics = fieldsOf(job.statistics);
  const query = fieldsOf(statistics.query);
  const otherType = OTHER_TYPES.find((type) => configuration[type]);
  const settings = fieldsOf(configuration[otherType ?? 'query']);
  const frame = fieldsOf(listOf(fieldsOf(statistics.scriptStatistics).stackFrames)[0]);
  const isQuery = Boolean(configuration.query ?? statistics.query);
  const record = {
    id: textOf(reference.jobId),
    project: textOf(reference.projectId),
    location: textOf(reference.location),
    type: otherType?.toUpperCase() ?? (isQuery ? 'QUERY' : (textOf(configuration.jobType) ?? 'UNKNOWN')),
    state: undefined,
    isDryRun: isTrue(configuration.dryRun),
    isCacheHit: isTrue(query.cacheHit),
    sql: sqlOf(settings.query) ?? sqlOf(frame.text),
    queryHash: queryHashOf(query.queryInfo),
    statementType: textOf(query.statementType),
    user: textOf(job.user_email ?? job.userEmail),
    labels: labelsOf(configuration.labels),
    destination: tableOf(settings.destinationTable),
    error: errorOf(status.errorResult ?? job.errorResult),
    createdMs: timeOf(statistics.creationTime, 'creationTime', onUnread),
    startMs: timeOf(statistics.startTime, 'startTime', onUnread),
    endMs: timeOf(statistics.endTime, 'endTime', onUnread),
    slotMs: countOf(statistics.totalSlotMs ?? query.totalSlotMs, 'totalSlotMs'),
    bytesProcessed: countOf(query.totalBytesProcessed ?? statistics.totalBytesProcessed, 'totalBytesProcessed'),
    bytesBilled: countOf(query.totalBytesBilled, 'totalBytesBilled'),
    spilledBytes: spillOf(query.queryPlan),
    reservation:
      textOf(statistics.reservation_id ?? statistics.reservationId) ??
      textOf(fieldsOf(listOf(statistics.reservationUsage)[0]).name),
    // A copy or an extract reads its sources.
    tables: tablesOf(query.referencedTables ?? settings.sourceTables ?? [settings.sourceTable]),
    parentId: textOf(statistics.parentJobId),
    childCount: countOf(statistics.numChildJobs, 'numChildJobs'),
  };
  return {
    record: normalized(record, status.state ?? job.state),
    hasPlan: listOf(query.queryPlan).length > 0,
    statistics: () => statistics,
  };
}

/** Reads a `jobs.query` response. A dry run has no job id. A query that ran without a job has a query id instead. */
export function fromQueryResponse(response: Fields, onUnread: OnUnread): FoundJob {
  const { jobReference } = response;
  const hasRun = 'jobId' in fieldsOf(jobReference) || 'queryId' in response;
  return fromRest({ jobReference, configuration: { dryRun: !hasRun }, statistics: { ...response, query: response } }, onUnread);
}
