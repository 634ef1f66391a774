import { TextDocument } from 'vscode-languageserver-textdocument';
import { addTo } from '../format/collections';
import { datasetProblem, locationProblem, projectProblem, type Connection } from '../format/connection';
import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import { printableLine } from '../format/plain-text';
import { DEFAULT_PRICES } from '../format/prices';
import { Optimizer } from '../service/optimizer';
import type { SqlFile } from '../service/sql-file';
import type { Range } from '../syntax/range';
import { complain } from './output';

export interface CommonFlags {
  tables?: string;
  pricePerTib?: number;
  pricePerSlotHour?: number;
}

export async function optimizerFor(flags: CommonFlags, parameters: Record<string, string> = {}): Promise<Optimizer> {
  const { pricePerTib = DEFAULT_PRICES.perTiB, pricePerSlotHour = DEFAULT_PRICES.perSlotHour } = flags;
  const optimizer = new Optimizer({ prices: { perTiB: pricePerTib, perSlotHour: pricePerSlotHour }, parameters });
  optimizer.on('notice', complain).on('warning', complain);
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
  const problem = projectProblem(project) ?? locationProblem(location ?? '') ?? datasetProblem(dataset ?? '');
  if (problem) throw new InputError(problem);
  return { project, location, dataset, keyFile, endpoint };
}

/** What became of the files that a command was given. Each failure and each skip is a sentence that names a path. */
export interface FileTally {
  read: number;
  failures: string[];
  skips: string[];
}

/** A path that fails or is skipped is reported, and the others go on. */
export async function forEachFile(
  optimizer: Optimizer,
  paths: string[],
  use: (file: SqlFile, path: string) => unknown,
): Promise<FileTally> {
  const listing = await optimizer.filesIn(paths);
  const named = new Set(paths);
  const failures = new Set<string>();
  const fail = (failure: string): void => {
    if (!failures.has(failure)) complain(printableLine(failure));
    failures.add(failure);
  };
  listing.failures.forEach(fail);
  let read = 0;
  const skipped = new Map<string, string[]>();
  for (const path of listing.files) {
    const outcome = await optimizer.visit(path, (file) => use(file, path), { isNamed: named.has(path) });
    if ('result' in outcome) read++;
    else if ('failure' in outcome) fail(outcome.failure);
    else if (outcome.skipReason) addTo(skipped, outcome.skipReason, path);
  }
  const skips = [...skipped].map(
    ([reason, [path = '', ...more]]) => `Skipped ${path}, as ${reason}${more.length > 0 ? `, and ${more.length} more` : ''}.`,
  );
  for (const skip of skips) complain(printableLine(skip));
  return { read, failures: [...failures], skips };
}

/** One file, and the range of the line that `--line` names in it. */
export async function placeIn(path: string, flags: CommonFlags & { line?: number }): Promise<{ file: SqlFile; range?: Range }> {
  const [file, { line }] = [await (await optimizerFor(flags)).read(path), flags];
  if (line === undefined) return { file };
  const document = TextDocument.create(path, 'sql', 0, file.text);
  if (line > document.lineCount) throw new InputError(`${path} has only ${counted(document.lineCount, 'line')}.`);
  const offsetAt = (character: number): number => document.offsetAt({ line: line - 1, character });
  return { file, range: { start: offsetAt(0), end: offsetAt(Infinity) } };
}
