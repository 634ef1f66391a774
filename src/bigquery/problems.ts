import { withFullStop } from '../format/figures';
import { InputError } from '../format/input-error';
import type { Connection } from '../format/connection';

/**
 * A `connection` problem fails every call until the user acts. After a `transient` problem, the call may succeed if it is
 * tried again. A `request` problem means that BigQuery rejects this one call.
 */
export type ProblemKind = 'connection' | 'transient' | 'request';

/** A failed call. Its message has the cause and the fix, and never contains a credential. */
export class BigQueryError extends InputError {
  constructor(
    readonly kind: ProblemKind,
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** What Google's libraries throw. `code` is an HTTP status or a system error's name. */
interface Thrown {
  code?: number | string;
  status?: number;
  message?: string;
  errors?: { reason?: string; message?: string }[];
  response?: { headers?: Record<string, string | undefined> };
}

const LOG_IN = 'Run `gcloud auth application-default login`';
const QUOTA_PROJECT = /serviceusage\.services\.use|serviceUsageConsumer|quota project|^Project '[^']+' not found or deleted/i;
export const DRIVE_REFUSAL = /Drive (credentials|scope)/i;

/** The library's own message can quote the key file, so it is only matched, and never passed on. */
export function credentialsProblem(error: unknown, { keyFile }: Connection): BigQueryError {
  const { code, status = 0, message = '' } = error as Thrown;
  const file = keyFile ?? process.env.GOOGLE_APPLICATION_CREDENTIALS;
  const problem = (text: string): BigQueryError => new BigQueryError('connection', text);
  if (file && (code === 'ENOENT' || message.includes('does not exist')))
    return problem(`No credentials: the key file ${file} does not exist. Check its path, or use your gcloud login.`);
  if (message.includes('Could not load the default credentials'))
    return problem(`No credentials were found. ${LOG_IN}, or use a key file.`);
  if (/invalid_grant|invalid_rapt|reauth/i.test(message)) return expired(file);
  if (/^E(NOTFOUND|AI_AGAIN|CONN|TIMEDOUT|HOSTUNREACH|NETUNREACH)/.test(String(code)) || status >= 500)
    return new BigQueryError('transient', "Google's sign-in service cannot be reached. Check your network and proxy.");
  return problem(
    file
      ? `${file} is not a usable key file. Download a service account's key as JSON.`
      : `Your login cannot be used. ${LOG_IN} again.`,
  );
}

function expired(keyFile: string | undefined): BigQueryError {
  const message = keyFile
    ? `The key in ${keyFile} has expired or was revoked. Create a new one.`
    : `Your login has expired. ${LOG_IN}.`;
  return new BigQueryError('connection', message, 401);
}

/** Only a message in the API's own error format is quoted: a proxy's page could echo the request's headers. */
export function callProblem(error: unknown, { project, location, keyFile }: Connection): BigQueryError {
  const { code, errors, message: whole = '' } = error as Thrown;
  if (typeof code !== 'number')
    return new BigQueryError(
      'transient',
      `BigQuery cannot be reached (${code ?? 'the connection dropped'}). Check your network and proxy.`,
    );
  const { reason, message = `HTTP ${code}` } = errors?.[0] ?? {};
  const problem = (kind: ProblemKind, text: string): BigQueryError => new BigQueryError(kind, text, code);

  if (code === 401) return expired(keyFile);
  if (code === 429 || reason === 'rateLimitExceeded')
    return problem('transient', `BigQuery is limiting requests (${message}). Try again in a minute.`);
  if (code === 408 || code >= 500) return problem('transient', `BigQuery failed to respond (${message}). Try again.`);
  if (reason !== 'invalidQuery' && QUOTA_PROJECT.test(whole))
    return problem(
      'connection',
      `Your login's quota project is missing, or you do not have permission to use it. Run \`gcloud auth application-default set-quota-project ${project}\`, which needs the role Service Usage Consumer (roles/serviceusage.serviceUsageConsumer) there. Or log in again with \`--disable-quota-project\`.`,
    );
  if (DRIVE_REFUSAL.test(message)) return problem('request', `${withFullStop(message)} ${driveAdvice(keyFile)}`);
  const [, refusing = project] = /has not been used in project ([a-z][\w.:-]+) before/.exec(message) ?? [];
  if (refusing !== project)
    return problem(
      'connection',
      `The BigQuery API is not enabled in ${refusing}, your login's quota project. Run \`gcloud auth application-default set-quota-project ${project}\`.`,
    );
  if (reason === 'insufficientPermissions')
    return problem('connection', `Your login does not have the BigQuery scope. ${LOG_IN} without \`--scopes\`.`);
  if (reason === 'accessNotConfigured' || message.includes('has not enabled BigQuery'))
    return problem(
      'connection',
      `The BigQuery API is not enabled in ${project}. Run \`gcloud services enable bigquery.googleapis.com --project ${project}\`.`,
    );
  if (message.includes('bigquery.jobs.create'))
    return problem(
      'connection',
      `You do not have permission to run queries in ${project}. Ask for the role BigQuery Job User (roles/bigquery.jobUser) there, or use another project.`,
    );
  if (/^(Not found: Project|Invalid project ID|Project \S+ (is )?not found)/i.test(message) && message.includes(project))
    return problem(
      'connection',
      `There is no project ${project}. Use its id, not its name: \`gcloud projects list\` shows yours.`,
    );
  if (location && /^(Invalid value for location|Location \S+ does not support)/i.test(message))
    return problem(
      'connection',
      `BigQuery has no location ${location}. Use a location such as US, EU or europe-west2, or leave it empty.`,
    );
  if (reason === undefined)
    return problem('connection', `The endpoint refused the call (${message}). Check the endpoint and your proxy.`);
  if (location && message.includes('was not found in location'))
    return problem('request', `${message}. If it is elsewhere, connect with its location in place of ${location}.`);
  if (reason === 'accessDenied' && /^Access Denied: (Table|Dataset)/.test(message))
    return problem('request', `${withFullStop(message)} If it exists, ask for the role BigQuery Data Viewer on it.`);
  return problem('request', message);
}

function driveAdvice(keyFile: string | undefined): string {
  return keyFile
    ? 'Share the file on Drive with the service account.'
    : 'You need access to the file, and a login with the Drive scope: run `gcloud auth login --enable-gdrive-access --update-adc`, and connect again.';
}

/** Returns the time from which the `Retry-After` header allows another call. The header has seconds or a date. */
export function retryTimeOf(error: unknown): number | undefined {
  const asked = (error as Thrown).response?.headers?.['retry-after']?.trim() ?? '';
  return (/^[\d.]+$/.test(asked) ? Date.now() + Number(asked) * 1000 : Date.parse(asked)) || undefined;
}
