import { Api } from '../bigquery/api';
import { datasetProblem, locationProblem, projectProblem, type Connection } from '../format/connection';
import { InputError } from '../format/input-error';

export type ConnectionFlags = Partial<Connection>;

/** The command line makes only free calls, so Ctrl+C may simply end it. */
export const NEVER = new AbortController().signal;

export function apiFor({
  project = process.env.GOOGLE_CLOUD_PROJECT,
  location,
  dataset,
  keyFile,
  endpoint,
}: ConnectionFlags): Api {
  if (!project)
    throw new InputError('No project. Name the one that pays for queries with --project, or set GOOGLE_CLOUD_PROJECT.');
  const problem = projectProblem(project) ?? locationProblem(location ?? '') ?? datasetProblem(dataset ?? '');
  if (problem) throw new InputError(problem);
  return new Api({ project, location, dataset, keyFile, endpoint });
}
