import { InputError } from '../../format/input-error';

type Fields = Record<string, unknown>;

const MAX_DEPTH = 200;
const NOT_A_JOB = 'Save one with `bq show --format=json -j JOB_ID`.';

/** The jobs in one JSON value, each in the form of the REST API. */
export function restJobsIn(value: unknown, source: string): Fields[] {
  return jobsAmong(camelCased(value, source, 0), source);
}

function jobsAmong(fields: unknown, source: string): Fields[] {
  if (Array.isArray(fields)) return fields.flatMap((element) => jobsAmong(element, source));
  if (!isFields(fields)) throw new InputError(`${source} is not a BigQuery job. ${NOT_A_JOB}`);

  if (Array.isArray(fields.jobs) || fields.kind === 'bigquery#jobList') return jobsAmong(fields.jobs ?? [], source);
  if (isFields(fields.statistics) || (isFields(fields.jobReference) && (fields.status ?? fields.state))) return [fields];
  if (fields.kind === 'bigquery#queryResponse') return [fromQueryResponse(fields)];
  if (
    'jobStages' in fields ||
    ('jobId' in fields && ['creationTime', 'totalSlotMs', 'state', 'query', 'jobType'].some((key) => key in fields))
  )
    return [fromRow(fields)];

  if (isFields(fields.error) && typeof fields.error.message === 'string') {
    throw new InputError(`${source} holds an error from BigQuery's API, not a job: ${fields.error.message}`);
  }
  throw new InputError(
    `${source} ${fields.tableReference ? 'describes a table, not a job' : 'is not a BigQuery job'}. ${NOT_A_JOB}`,
  );
}

/** A row of INFORMATION_SCHEMA.JOBS has the job's statistics as its own columns. */
function fromRow(row: Fields): Fields {
  const queryInfo = isFields(row.queryInfo) ? row.queryInfo : {};
  const isQuery = (row.jobType ?? 'QUERY') === 'QUERY';
  return {
    jobReference: row,
    status: row,
    configuration: { jobType: row.jobType, query: isQuery ? row : undefined },
    statistics: {
      ...row,
      query: isQuery ? { ...row, queryPlan: row.jobStages, performanceInsights: queryInfo.performanceInsights } : undefined,
    },
  };
}

/** The answer of `jobs.query`. For a dry run it has no job id, as a query run without a job has a query id. */
function fromQueryResponse(response: Fields): Fields {
  const hasRun = (isFields(response.jobReference) && 'jobId' in response.jobReference) || 'queryId' in response;
  return {
    jobReference: response.jobReference,
    configuration: { dryRun: !hasRun, query: {} },
    statistics: { ...response, query: response },
  };
}

/** An export writes NULL where the API leaves a field out. */
function camelCased(value: unknown, source: string, depth: number): unknown {
  if (depth > MAX_DEPTH) throw new InputError(`${source} nests more than ${MAX_DEPTH} levels deep, which no BigQuery job does.`);
  if (Array.isArray(value)) return value.map((element) => camelCased(element, source, depth + 1));
  if (!isFields(value)) return value;
  const entries = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(
    entries.map(([key, inner]) => [
      key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
      camelCased(inner, source, depth + 1),
    ]),
  );
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
