import { fieldsOf, isFields, type Fields } from '../../format/json';
import { errorOf, queryHashOf, normalized, spillOf, type FoundJob } from './record';
import { timeOf } from './times';
import { countOf, isAbsent, isTrue, labelsOf, listOf, sqlOf, tableOf, tablesOf, textOf, type OnUnread } from './values';

/** The most characters that Excel keeps in a cell. */
const FULL_CELL = 32_767;

/** A row of INFORMATION_SCHEMA.JOBS, with any of its columns. */
export function fromRow(row: Fields, onUnread: OnUnread): FoundJob {
  const sql = sqlOf(row.query);
  const stages = nestedIn(row.job_stages, 'job_stages', onUnread);
  const queryInfo = nestedIn(row.query_info, 'query_info', onUnread);
  const error = nestedIn(row.error_result, 'error_result', onUnread);
  const record = {
    id: textOf(row.job_id),
    project: textOf(row.project_id),
    location: textOf(row.location),
    type: textOf(row.job_type)?.toUpperCase() ?? 'QUERY',
    state: undefined,
    isDryRun: false,
    isCacheHit: isTrue(row.cache_hit),
    sql,
    isSqlCut: sql !== undefined && (isTrue(row.query_truncated) || sql.length === FULL_CELL) ? true : undefined,
    queryHash: textOf(row.query_hash) ?? queryHashOf(queryInfo),
    statementType: textOf(row.statement_type)?.toUpperCase(),
    user: textOf(row.user_email),
    labels: labelsOf(labelsIn(nestedIn(row.labels, 'labels', onUnread))),
    destination: tableOf(nestedIn(row.destination_table, 'destination_table', onUnread)),
    error: errorOf(typeof error === 'string' ? { [/\s/.test(error) ? 'message' : 'reason']: error } : error),
    createdMs: timeOf(row.creation_time, 'creation_time', onUnread),
    startMs: timeOf(row.start_time, 'start_time', onUnread),
    endMs: timeOf(row.end_time, 'end_time', onUnread),
    slotMs: countOf(row.total_slot_ms, 'total_slot_ms'),
    bytesProcessed: countOf(row.total_bytes_processed, 'total_bytes_processed'),
    bytesBilled: countOf(row.total_bytes_billed, 'total_bytes_billed'),
    spilledBytes: countOf(row.spilled_bytes, 'spilled_bytes') ?? spillOf(stages),
    // Only a job on a reservation has an edition.
    reservation: 'reservation_id' in row ? textOf(row.reservation_id) : textOf(row.edition),
    tables: tablesOf(tablesIn(nestedIn(row.referenced_tables, 'referenced_tables', onUnread))),
    parentId: textOf(row.parent_job_id),
    childCount: countOf(row.num_child_jobs, 'num_child_jobs'),
    runs: countOf(row.runs, 'runs'),
    firstMs: timeOf(row.first_creation_time, 'first_creation_time', onUnread),
  };
  return {
    record: normalized(record, row.state),
    hasPlan: listOf(stages).length > 0,
    statistics: () => {
      const cell = (column: string): unknown => nestedIn(row[column], column, onUnread);
      const info = fieldsOf(queryInfo);
      return {
        sessionInfo: cell('session_info'),
        query: {
          queryPlan: stages,
          queryInfo,
          performanceInsights: info.performance_insights ?? info.performanceInsights,
          timeline: cell('timeline'),
          biEngineStatistics: cell('bi_engine_statistics'),
          materializedViewStatistics: cell('materialized_view_statistics'),
        },
      };
    },
  };
}

/** Parses a cell that contains JSON, which the console wraps in the column's name. Other text is returned unchanged. */
export function nestedIn(cell: unknown, column: string, onUnread: OnUnread): unknown {
  if (typeof cell !== 'string') return cell;
  if (isAbsent(cell)) return undefined;
  if (!/^\s*[[{"]/.test(cell)) return cell;
  try {
    const value: unknown = JSON.parse(cell);
    return isFields(value) && typeof value[column] === 'object' ? value[column] : value;
  } catch {
    onUnread(column, cell);
    return undefined;
  }
}

/** Also accepts the form `team=data,env=prod`. */
function labelsIn(cell: unknown): unknown {
  if (typeof cell === 'string')
    return itemsIn(cell).map((label) => {
      const [key, value] = label.split(/\s*[=:]\s*/);
      return { key, value };
    });
  return isFields(cell) && 'key' in cell && 'value' in cell ? unflattened(cell) : cell;
}

function tablesIn(cell: unknown): unknown {
  return typeof cell === 'string' ? itemsIn(cell) : isFields(cell) ? unflattened(cell) : cell;
}

/** Builds a list of records from dotted columns, where each column contains one field of every record. */
function unflattened(columns: Fields): Fields[] {
  const records: Fields[] = [];
  for (const [name, cell] of Object.entries(columns))
    (typeof cell === 'string' ? itemsIn(cell) : [cell].flat()).forEach((item, index) => ((records[index] ??= {})[name] = item));
  return records;
}

function itemsIn(text: string): string[] {
  return text
    .replace(/[[\]"]/g, '')
    .split(/[,;\n]/)
    .map((item) => item.trim());
}
