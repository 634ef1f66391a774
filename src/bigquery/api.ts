import type { TableMetadata } from '../catalog/metadata';
import { tableMetadataFrom } from '../catalog/table-json';
import type { ApiQuery, Reply, ResultColumn } from './dry-run/estimate';
import type { Job } from '../jobs/job';
import { jobsIn } from '../jobs/read/jobs';
import { defaultDatasetOf } from '../format/connection';
import { BigQueryError } from './problems';
import { Transport } from './transport';

export const SOURCE = "BigQuery's response";

/** The free calls for queries and tables. */
export class Api extends Transport {
  /** Checks the login, the project, the location and the default dataset, without sending any of the user's SQL. */
  async check(signal: AbortSignal): Promise<void> {
    const dataset = defaultDatasetOf(this.target);
    const { location } = this.target;
    const reply = await this.dryRun({ sql: 'SELECT 1', parameters: [] }, signal);
    if (dataset) {
      const found = (await this.call({ project: dataset.projectId, path: ['datasets', dataset.datasetId] }, signal)) as {
        location?: string;
      };
      if (location && found.location && found.location.toLowerCase() !== location.toLowerCase())
        throw new BigQueryError(
          'connection',
          `The dataset ${dataset.datasetId} is in ${found.location}, not ${location}. Connect with the location ${found.location}.`,
        );
    }
    if (reply.rejection !== undefined) throw new BigQueryError('connection', reply.rejection);
  }

  async dryRun(apiQuery: ApiQuery, signal: AbortSignal): Promise<Reply> {
    const jobReference = { projectId: this.target.project, location: this.target.location };
    const body = { jobReference, configuration: { dryRun: true, query: this.queryConfiguration(apiQuery) } };
    try {
      const answer = (await this.call({ path: ['jobs'], body }, signal)) as {
        statistics?: { query?: { schema?: { fields?: ResultColumn[] } } };
      };
      const job = soleJobIn(answer);
      return job.error ? { rejection: job.error.message } : { job, columns: answer.statistics?.query?.schema?.fields };
    } catch (error) {
      if (error instanceof BigQueryError && error.kind === 'request') return { rejection: error.message };
      throw error;
    }
  }

  /** The API's default dialect is legacy SQL, and a cached result would hide both the bytes and the plan. */
  queryConfiguration({ sql, parameters }: ApiQuery): object {
    return {
      query: sql,
      useLegacySql: false,
      useQueryCache: false,
      defaultDataset: defaultDatasetOf(this.target),
      ...(parameters.length > 0 && { parameterMode: 'NAMED', queryParameters: parameters }),
    };
  }

  /** Returns undefined if the table does not exist or the user may not see it. */
  async table(project: string, dataset: string, table: string, signal: AbortSignal): Promise<TableMetadata | undefined> {
    try {
      const answer = (await this.call({ project, path: ['datasets', dataset, 'tables', table] }, signal)) as object;
      return 'schema' in answer ? tableMetadataFrom(answer, SOURCE) : undefined;
    } catch (error) {
      if (error instanceof BigQueryError && error.kind === 'request') return undefined;
      throw error;
    }
  }
}

export function soleJobIn(answer: unknown): Job {
  const [job] = jobsIn(answer, SOURCE);
  if (!job) throw new BigQueryError('request', `${SOURCE} contains no job.`);
  return job;
}
