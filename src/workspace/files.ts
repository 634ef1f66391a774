import { readdir, readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { InputError } from '../format/input-error';

/** Hidden files and folders, and installed packages. */
const NOT_THE_USERS = /(^|[\\/])(\.|node_modules[\\/])/;

/** A file's text, or standard input's for `-`. A byte-order mark picks UTF-8 or UTF-16, and is dropped. */
export async function readText(file: string): Promise<string> {
  return legacyHookDecode(await explained(file, file === '-' ? buffer(process.stdin) : readFile(file)), 'utf-8');
}

/** The files named, and the SQL files under the folders named. */
export async function sqlFilesIn(paths: string[]): Promise<string[]> {
  const found = await Promise.all(paths.map((given) => filesIn(given, ['.sql', '.bqsql', '.sqlx'])));
  return [...new Set(found.flat())];
}

export async function filesIn(given: string, extensions: string[]): Promise<string[]> {
  if (given === '-' || !(await explained(given, stat(given))).isDirectory()) return [given];
  const all = await explained(given, readdir(given, { recursive: true }));
  const names = all.filter((name) => extensions.includes(path.extname(name).toLowerCase()) && !NOT_THE_USERS.test(name));
  if (names.length === 0) throw new InputError(`${given} holds no ${extensions.join(' or ')} file.`);
  return names.sort().map((name) => path.join(given, name));
}

async function explained<Result>(file: string, reading: Promise<Result>): Promise<Result> {
  try {
    return await reading;
  } catch (error) {
    const { errno, message } = error as NodeJS.ErrnoException;
    throw new InputError(`Cannot read ${file}: ${getSystemErrorMap().get(errno ?? 0)?.[1] ?? message}.`);
  }
}
