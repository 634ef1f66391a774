import { fieldsOf, isFields, type Fields } from '../../format/json';
import { normalized, type FoundJob } from './record';
import { nestedIn } from './row';
import { timeOf } from './times';
import { countOf, isTrue, labelsOf, listOf, sqlOf, tableOf, tablesOf, textOf, type OnUnread } from './values';

/** Each type of job, with the name of its settings in the newer format and in the older. */
const TYPES = [
  ['QUERY', 'queryConfig', 'query'],
  ['LOAD', 'loadConfig', 'load'],
  ['COPY', 'tableCopyConfig', 'tableCopy'],
  ['EXTRACT', 'extractConfig', 'extract'],
] as const;
/** A log has Google's general error codes, and not BigQuery's reasons. */
const CANCELLED = '1';

/** The audit record of a log entry, from Cloud Logging, a sink's table or Log Analytics. */
export function auditRecordOf(entry: Fields, onUnread: OnUnread): Fields | undefined {
  const saved = entry.protoPayload ?? entry.protopayload_auditlog ?? fieldsOf(entry.proto_payload).audit_log;
  const audit = nestedIn(saved, 'protopayload_auditlog', onUnread);
  return isFields(audit) ? audit : 'metadataJson' in entry || 'logName' in entry ? entry : undefined;
}

/** Returns undefined for the many log entries that are not about a finished job. */
export function fromAuditRecord(audit: Fields, onUnread: OnUnread): FoundJob | undefined {
  const metadata = fieldsOf(nestedIn(audit.metadata ?? audit.metadataJson, 'metadataJson', onUnread));
  const older = fieldsOf(audit.serviceData ?? audit.servicedata_v1_bigquery).jobCompletedEvent;
  const event = fieldsOf(metadata.jobChange ?? metadata.jobInsertion ?? older);
  const job = fieldsOf(event.job);
  const status = fieldsOf(job.jobStatus);
  if (!isFields(event.job) || (event !== older && (event.after ?? status.jobState) !== 'DONE')) return undefined;

  const configuration = fieldsOf(job.jobConfig ?? job.jobConfiguration);
  const [type, newer = '', old = ''] = TYPES.find(([, ...names]) => names.some((name) => configuration[name])) ?? [];
  const settings = fieldsOf(configuration[newer] ?? configuration[old]);
  const statistics = fieldsOf(job.jobStats ?? job.jobStatistics);
  const query = isFields(statistics.queryStats) ? statistics.queryStats : statistics;
  const name = nameOf(job.jobName);
  const caller = fieldsOf(audit.authenticationInfo ?? audit.authentication_info);
  const error = fieldsOf(status.errorResult ?? status.error);
  const message = textOf(error.message);
  const reservation = textOf(statistics.reservation ?? fieldsOf(listOf(statistics.reservationUsage)[0]).name);
  const record = {
    id: textOf(name.jobId),
    project: textOf(name.projectId),
    location: textOf(name.location),
    type: type ?? textOf(configuration.type) ?? 'UNKNOWN',
    state: undefined,
    isDryRun: isTrue(configuration.dryRun),
    isCacheHit: isTrue(query.cacheHit),
    sql: sqlOf(settings.query),
    isSqlCut: isTrue(settings.queryTruncated) || undefined,
    statementType: textOf(settings.statementType),
    user: textOf(caller.principalEmail ?? caller.principal_email ?? audit.user_email),
    labels: labelsOf(configuration.labels),
    destination: tableOf(settings.destinationTable),
    error: message ? { reason: textOf(error.code) === CANCELLED ? 'stopped' : undefined, message } : undefined,
    createdMs: timeOf(statistics.createTime, 'createTime', onUnread),
    startMs: timeOf(statistics.startTime, 'startTime', onUnread),
    endMs: timeOf(statistics.endTime, 'endTime', onUnread),
    slotMs: countOf(statistics.totalSlotMs, 'totalSlotMs'),
    bytesProcessed: countOf(query.totalProcessedBytes, 'totalProcessedBytes'),
    bytesBilled: countOf(query.totalBilledBytes, 'totalBilledBytes'),
    reservation: reservation?.replace(/^projects\/([^/]+)\/locations\/([^/]+)\/reservations\//, '$1:$2.'),
    tables: tablesOf(query.referencedTables ?? settings.sourceTables ?? [settings.sourceTable]),
    parentId: textOf(nameOf(statistics.parentJobName).jobId),
  };
  return { record: normalized(record, 'DONE'), hasPlan: false, statistics: () => ({}) };
}

/** The newer format has `projects/PROJECT/jobs/JOB`. */
function nameOf(jobName: unknown): Fields {
  if (typeof jobName !== 'string') return fieldsOf(jobName);
  const [, projectId, jobId] = /^projects\/([^/]+)\/(?:.*\/)?jobs\/(.+)$/.exec(jobName) ?? [];
  return { projectId, jobId };
}
