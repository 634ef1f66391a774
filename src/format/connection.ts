/** Where to reach BigQuery, and as whom. */
export interface Connection {
  /** The project that runs and pays for jobs. */
  project: string;
  location?: string;
  /** For tables named without one: `dataset` or `project.dataset`. */
  dataset?: string;
  /** Without it, Application Default Credentials are used. */
  keyFile?: string;
  endpoint?: string;
}

export const PROJECT_ID = '(?:[a-z][a-z\\d.-]*:)?[a-z][a-z\\d-]*';

export function projectProblem(project: string): string | undefined {
  return new RegExp(`^${PROJECT_ID}$`).test(project)
    ? undefined
    : 'Give the id of the project that pays for queries, such as my-project-123. `gcloud projects list` shows yours.';
}

export function locationProblem(location: string): string | undefined {
  return /^[a-z\d-]*$/i.test(location) ? undefined : 'A location is a name such as US, EU or europe-west2.';
}

export function datasetProblem(dataset: string): string | undefined {
  return new RegExp(`^((${PROJECT_ID}\\.)?\\w+)?$`).test(dataset) ? undefined : 'Name a dataset as dataset or project.dataset.';
}

export function defaultDatasetOf({ project, dataset }: Connection): { projectId: string; datasetId: string } | undefined {
  const parts = dataset?.split('.') ?? [];
  const datasetId = parts.pop();
  return datasetId ? { projectId: parts.join('.') || project, datasetId } : undefined;
}
