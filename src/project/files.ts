import { createReadStream, readFileSync, statSync, type Stats } from 'node:fs';
import { access, constants, mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import writeFileAtomic from 'write-file-atomic';
import { InputError } from '../format/input-error';

const MAX_BYTES = 256 * 1024 ** 2;

/** A file's text, or standard input's for `-`. */
export async function readText(file: string): Promise<string> {
  return decoded(await readBytes(file));
}

/** What a file's bytes have that its text does not show. */
export interface Encoding {
  hasByteOrderMark?: boolean;
  /** The first line with bytes of another encoding. They are read as U+FFFD, which a valid file may contain too. */
  invalidLine?: number;
}

export async function readSqlText(file: string): Promise<{ text: string; encoding?: Encoding }> {
  const bytes = await readBytes(file);
  const text = decoded(bytes);
  // One NUL may be part of a string. Several mean a binary file, or UTF-16 without its byte-order mark.
  if (text.includes('\0') && (text.includes('\uFFFD') || text.indexOf('\0') < text.lastIndexOf('\0')))
    throw new InputError(`${file} is not a text file. If it contains SQL, save it as UTF-8.`);
  const again = text.includes('\uFFFD') ? encodedLike(bytes, text) : bytes;
  const hasByteOrderMark = getBOMEncoding(bytes) !== null;
  if (again.equals(bytes)) return { text, encoding: { hasByteOrderMark } };
  const valid = bytes.subarray(
    0,
    again.findIndex((byte, index) => byte !== bytes[index]),
  );
  return { text, encoding: { hasByteOrderMark, invalidLine: decoded(valid).split(/\r\n?|\n/).length } };
}

/** Reads synchronously, because handing thousands of small reads to other threads takes several times as long. */
async function readBytes(file: string): Promise<Buffer> {
  const name = file === '-' ? 'Standard input' : file;
  const stats = file === '-' ? undefined : await withFileErrors(file, () => statSync(file));
  if (stats?.isFile() && stats.size <= MAX_BYTES) return withFileErrors(file, () => readFileSync(file));
  const bytes = stats?.isFile()
    ? undefined
    : await withFileErrors(name, () => bytesUpToLimit(stats ? createReadStream(file) : process.stdin));
  if (!bytes) throw new InputError(`${name} is larger than the limit of 256 MiB.`);
  return bytes;
}

/** A pipe has no size and may never end. Returns undefined as soon as the limit is passed. */
async function bytesUpToLimit(stream: AsyncIterable<Buffer>): Promise<Buffer | undefined> {
  const pieces: Buffer[] = [];
  let length = 0;
  for await (const piece of stream) {
    length += piece.length;
    if (length > MAX_BYTES) return undefined;
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}

/** Returns undefined for a pipe, and for a file that cannot be opened. Reading that file will report the cause. */
export function sizeOf(file: string): number | undefined {
  const stats = file === '-' ? undefined : statsIfReadable(file);
  return stats?.isFile() ? stats.size : undefined;
}

/** A byte-order mark picks UTF-8 or UTF-16, and is dropped. */
export function decoded(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, 'utf-8');
}

/** Encodes `text` in the encoding of `bytes`, with the same byte-order mark. */
function encodedLike(bytes: Uint8Array, text: string): Buffer {
  const encoding = getBOMEncoding(bytes);
  const encoded = Buffer.from(encoding ? `\uFEFF${text}` : text, encoding?.startsWith('utf-16') ? 'utf16le' : 'utf8');
  return encoding === 'utf-16be' ? encoded.swap16() : encoded;
}

/** Replaces a file atomically, in its own encoding. Throws if its text is no longer `before`. */
export async function rewriteFile(file: string, before: string, after: string): Promise<void> {
  const bytes = await withFileErrors(file, () => readFileSync(file));
  if (decoded(bytes) !== before) throw new InputError(`${file} changed while it was being fixed, and was left as it is.`);
  // A rename would replace a read-only file too.
  await withFileErrors(file, () => access(file, constants.W_OK), 'write');
  await withFileErrors(file, () => writeFileAtomic(file, encodedLike(bytes, after)), 'write');
}

/** Fails if the file exists. */
export async function createFile(file: string, text: string): Promise<void> {
  await withFileErrors(file, () => writeFile(file, text, { flag: 'wx' }), 'create');
}

/** Creates or replaces a file atomically. */
export async function saveFile(file: string, text: string): Promise<void> {
  await withFileErrors(path.dirname(file), () => mkdir(path.dirname(file), { recursive: true }), 'create the folder');
  await withFileErrors(file, () => writeFileAtomic(file, text), 'write');
}

/** Nearest first. */
export function foldersAbove(file: string): string[] {
  const folder = path.dirname(file);
  return folder === file ? [] : [folder, ...foldersAbove(folder)];
}

export function isUnder(parent: string, file: string): boolean {
  return file.startsWith(parent + path.sep);
}

/** Returns undefined for a missing file, a broken link, or a file in a folder that may not be entered. */
export function statsIfReadable(file: string): Stats | undefined {
  try {
    return statSync(file, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Turns a failure of `reading` into an `InputError` that names the file. */
export async function withFileErrors<Result>(
  file: string,
  reading: () => Result | Promise<Result>,
  verb = 'read',
): Promise<Result> {
  try {
    return await reading();
  } catch (error) {
    throw fileError(file, error, verb);
  }
}

export function fileError(file: string, error: unknown, verb = 'read'): InputError {
  const { code, errno, message } = error as NodeJS.ErrnoException;
  if (code === 'EISDIR') return new InputError(`Cannot ${verb} ${file}: it is a folder, and a file is needed.`);
  return new InputError(`Cannot ${verb} ${file}: ${getSystemErrorMap().get(errno ?? 0)?.[1] ?? message}.`);
}
