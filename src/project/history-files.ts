import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { deserialize, serialize } from 'node:v8';
import { gunzip, gzip } from 'node:zlib';
import writeFileAtomic from 'write-file-atomic';
import { InputError } from '../format/input-error';
import { withFileErrors } from './files';

/** Raise it with any change to what a piece contains, including the hashes of SQL, and keep reading the older formats. */
const FORMAT = 1;
const ENDING = '.jobs';
const CHUNKS = { chunkSize: 1024 ** 2 };
const PROJECT = 'project-';

export interface PieceFile {
  name: string;
  bytes: number;
  savedMs: number;
}

/**
 * Stores each project's job history as a folder of files, called pieces. A piece is written once, under a unique name, so
 * windows need no lock. It starts with a line that names the format, followed by gzipped `v8.serialize`.
 */
export class HistoryFiles<Piece> {
  /** The folder for jobs without a project. Each workspace has its own, because such jobs may be unrelated. */
  private readonly unnamed: string;

  constructor(
    private readonly folder: string,
    workspace = '',
  ) {
    this.unnamed = `workspace-${createHash('sha256').update(workspace).digest('hex').slice(0, 16)}`;
  }

  async projects(): Promise<string[]> {
    return (await namesIn(this.folder)).flatMap((name) =>
      name === this.unnamed
        ? ''
        : name.startsWith(PROJECT)
          ? (new URLSearchParams(`=${name.slice(PROJECT.length)}`).get('') ?? [])
          : [],
    );
  }

  /** The largest first. */
  async pieces(project: string): Promise<PieceFile[]> {
    const names = (await namesIn(this.pathOf(project))).filter((name) => name.endsWith(ENDING));
    const found = await Promise.all(names.map((name) => unlessGone(this.pathOf(project, name), stat)));
    return names
      .flatMap((name, at) => (found[at] ? { name, bytes: Number(found[at].size), savedMs: Number(found[at].mtimeMs) } : []))
      .sort((first, second) => second.bytes - first.bytes);
  }

  /** Returns undefined if another window has just removed the piece. Throws an `InputError` if the file cannot be used. */
  async read<Result>(project: string, name: string, open: (piece: Piece) => Result): Promise<Result | undefined> {
    const file = this.pathOf(project, name);
    const bytes = await unlessGone(file, (given) => readFile(given));
    if (!bytes) return undefined;
    const [header = '', format] = /^bqopt-history (\d+)\n/.exec(bytes.toString('latin1', 0, 32)) ?? [];
    if (Number(format) > FORMAT)
      throw new InputError(`${file} is from a newer version of BigQuery Optimizer. Update the extension to see its jobs.`);
    try {
      return open(deserialize(await promisify(gunzip)(bytes.subarray(header.length), CHUNKS)) as Piece);
    } catch {
      throw new InputError(`${file} is damaged, so its jobs are missing. Import them again, and delete that file.`);
    }
  }

  /** Returns the new piece's name. Only the user can read its folder, because it contains other people's SQL. */
  async write(project: string, piece: Piece): Promise<string> {
    const name = randomUUID() + ENDING;
    const packed = await promisify(gzip)(serialize(piece), { level: 1, ...CHUNKS });
    const file = this.pathOf(project, name);
    await withFileErrors(file, () => mkdir(path.dirname(file), { recursive: true, mode: 0o700 }), 'write');
    await withFileErrors(
      file,
      () => writeFileAtomic(file, Buffer.concat([Buffer.from(`bqopt-history ${FORMAT}\n`), packed])),
      'write',
    );
    return name;
  }

  /** Removes one piece, or all pieces of a project, or without arguments the whole history. */
  async remove(project?: string, name?: string): Promise<void> {
    const target = project === undefined ? this.folder : this.pathOf(project, name);
    await withFileErrors(target, () => rm(target, { recursive: true, force: true, maxRetries: 3 }), 'delete');
  }

  /** The name is escaped, because a file of jobs can have any text as its project. */
  private pathOf(project: string, name = ''): string {
    const escaped = project.replace(/[^a-z\d-]/gu, (sign) => Buffer.from(sign).toString('hex').replace(/../g, '%$&'));
    return path.join(this.folder, project === '' ? this.unnamed : PROJECT + escaped, name);
  }
}

async function namesIn(folder: string): Promise<string[]> {
  return (await unlessGone(folder, (given) => readdir(given))) ?? [];
}

function unlessGone<Result>(file: string, read: (file: string) => Promise<Result>): Promise<Result | undefined> {
  return withFileErrors(file, () =>
    read(file).catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }),
  );
}
