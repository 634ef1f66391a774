import { STAGING_SUFFIX, stableName } from '../jobs/history/stable-name';
import { codeIn } from '../jobs/history/words';
import type { JobRecord } from '../jobs/job';
import { toolOf } from './attribution';

const WRITE =
  /(?:^|;|\bBEGIN)\s*(CREATE(?=\s)|MERGE|INSERT|UPDATE|DELETE)\s+(?:(?<=CREATE\s+)(?:OR\s+REPLACE\s+)?(?:TABLE|MATERIALIZED\s+VIEW|MODEL)\s+(?:IF\s+NOT\s+EXISTS\s+)?|INTO\s+|FROM\s+)?((?:`[^`]+`|[\w-]+)(?:\.(?:`[^`]+`|[\w$-]+))*)/gi;
const LONGEST_TITLE = 120;
const LONGEST_READ = 200_000;

/** Tools start their SQL with comments, which do not help to tell queries apart. */
export function withoutComments(sql: string): string {
  return codeIn(sql.slice(0, LONGEST_READ)).replace(/\s+/g, ' ').trim();
}

/** The last table of a dataset that a text writes, for an export that names no destination. */
export function writtenBy(code: string): string | undefined {
  const tables = [...codeIn(code, true).matchAll(WRITE)].map(([, , table = '']) => table.replaceAll('`', ''));
  return tables.findLast((table) => table.includes('.') && !/^_SESSION\./i.test(table));
}

/** `dataset.table`, the same in every run and while its rows are staged. */
export function targetOf(destination: string): string {
  return stableName(destination).split('.').slice(-2).join('.').replace(STAGING_SUFFIX, '');
}

/** `code` is the job's SQL without comments. */
export function titleOf(job: JobRecord, code: string, model: string | undefined, destination: string | undefined): string {
  if (model) return model;
  if (destination) return job.type === 'QUERY' ? targetOf(destination) : `${kindOf(job)} into ${targetOf(destination)}`;
  const tool = toolOf(job);
  const tables = job.tables.slice(0, 3).map(targetOf).join(', ');
  const kind = tool?.endsWith(' query') ? tool : tool ? `${tool} ${kindOf(job).toLowerCase()}` : kindOf(job);
  const described = tables ? `${kind} of ${tables}` : job.user ? `${kind} by ${job.user}` : kind;
  const title = code ? (tool ? `${tool}: ${code}` : code) : described;
  return title.length > LONGEST_TITLE ? `${title.slice(0, LONGEST_TITLE - 1).replace(/[\ud800-\udbff]$/, '')}…` : title;
}

function kindOf({ type, statementType }: JobRecord): string {
  const names: Record<string, string | undefined> = {
    LOAD: 'Load',
    COPY: 'Copy',
    EXTRACT: 'Export',
    SCRIPT: 'Script',
    QUERY: 'Query',
  };
  return names[statementType ?? ''] ?? names[type] ?? 'Job';
}
