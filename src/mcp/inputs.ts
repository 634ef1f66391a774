import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import * as z from 'zod';
import { InputError, notAFile } from '../format/input-error';
import type { Optimizer } from '../service/optimizer';
import type { SqlFile } from '../service/sql-file';

export const PATH = z.string().min(1);
export const TABLES = PATH.optional().describe(
  "A file or folder of table metadata, such as the output of `bq show --format=json`. By default, the server's --tables. The repository's own metadata is always used.",
);

/** A file, a text, or a text that replaces a file's content. */
export const ONE_FILE = {
  path: PATH.optional().describe('A SQL file, a dbt model or a Dataform SQLX file.'),
  sql: z
    .string()
    .optional()
    .describe(
      "The SQL text. If you also pass `path`, this text replaces the file's content, and the file's project and settings apply.",
    ),
};

export const MANY_FILES = { ...ONE_FILE, paths: z.array(PATH).optional().describe('Several SQL files, or folders to search.') };

export function limitOf(what: string, usual: number): z.ZodDefault<z.ZodInt> {
  return z.int().min(1).default(usual).describe(`The maximum number of ${what} to return.`);
}

/** Standard input carries the protocol, so no path may lead to it: neither `-` nor a device such as `/dev/stdin`. */
export function localPath(path: string): string {
  // No shell has expanded a ~ in an agent's arguments or in its configuration.
  const local = path === '-' ? './-' : path.replace(/^~(?=$|[/\\])/, homedir);
  if (isPipeOrDevice(local)) throw new InputError(notAFile(path));
  return local;
}

/** Like `localPath`, but a bad path goes to `onBadPath`, and the others are returned. */
export function localPaths(paths: string[], onBadPath: (problem: string) => void): string[] {
  return paths.flatMap((path) => {
    try {
      return localPath(path);
    } catch (error) {
      onBadPath((error as InputError).message);
      return [];
    }
  });
}

function isPipeOrDevice(path: string): boolean {
  try {
    const stats = statSync(path);
    return !stats.isFile() && !stats.isDirectory();
  } catch {
    // Reading the file will report the error.
    return false;
  }
}

/** The name that results use for a text without a path. */
export const NO_PATH = '(sql)';

/** Makes the optimizer read `sql` where it would read a file. Returns the path to ask it for. */
function pathOfText(optimizer: Optimizer, sql: string, path = NO_PATH): string {
  const local = localPath(path);
  optimizer.supply(local, sql);
  return local;
}

export async function fileOf(optimizer: Optimizer, { path, sql }: { path?: string; sql?: string }): Promise<SqlFile> {
  if (sql !== undefined) return optimizer.read(pathOfText(optimizer, sql, path));
  if (path === undefined) throw new InputError('Give the SQL text in `sql`, or a file in `path`.');
  return optimizer.read(localPath(path));
}

export function pathsOf(
  optimizer: Optimizer,
  { path, paths = [], sql }: { path?: string; paths?: string[]; sql?: string },
  onBadPath: (problem: string) => void,
): string[] {
  const given = sql === undefined && path !== undefined ? [path, ...paths] : paths;
  if (sql === undefined && given.length === 0)
    throw new InputError('Give the SQL text in `sql`, a file in `path`, or files and folders in `paths`.');
  return [...(sql === undefined ? [] : [pathOfText(optimizer, sql, path)]), ...localPaths(given, onBadPath)];
}
