import { datasetProblem, locationProblem, projectProblem, type Connection } from '../format/connection';
import { InputError } from '../format/input-error';
import type { ParameterValues } from '../format/parameter-values';
import { printableLine } from '../format/plain-text';
import { DEFAULT_PRICES } from '../format/prices';
import { Optimizer } from '../service/optimizer';
import type { Say } from './caller';

export interface CommonFlags {
  tables?: string;
  pricePerTib?: number;
  pricePerSlotHour?: number;
}

/** The optimizer starts offline, and has not read any project yet. */
export async function newOptimizer(flags: CommonFlags, say: Say, parameters: ParameterValues = {}): Promise<Optimizer> {
  const { pricePerTib = DEFAULT_PRICES.perTiB, pricePerSlotHour = DEFAULT_PRICES.perSlotHour } = flags;
  const optimizer = new Optimizer({ prices: { perTiB: pricePerTib, perSlotHour: pricePerSlotHour }, parameters });
  const sayLine: Say = (message) => say(printableLine(message));
  optimizer.on('notice', sayLine).on('warning', sayLine);
  await optimizer.loadTables(flags.tables, 'throw');
  return optimizer;
}

export function connectionOf({
  project = process.env.GOOGLE_CLOUD_PROJECT,
  location,
  dataset,
  keyFile,
  endpoint,
}: Partial<Connection>): Connection {
  if (!project)
    throw new InputError('No project. Name the one that pays for queries with --project, or set GOOGLE_CLOUD_PROJECT.');
  requireValidNames({ project, location, dataset });
  return { project, location, dataset, keyFile, endpoint };
}

/** Throws an `InputError` for a project, location or dataset that is present and not valid. */
export function requireValidNames({ project, location = '', dataset = '' }: Partial<Connection>): void {
  const problem =
    (project === undefined ? undefined : projectProblem(project)) ?? locationProblem(location) ?? datasetProblem(dataset);
  if (problem) throw new InputError(problem);
}
