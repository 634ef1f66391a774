import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { DEFAULT_SCHEMA, load, Type } from 'js-yaml';
import type { Reader } from '../../catalog/metadata';
import { decoded } from '../files';

/** A larger file is data or a dump. */
const MOST_BYTES = 4 * 1024 ** 2;
/** In characters. The files after this limit are read each time that they are needed. */
const MOST_KEPT = 16_000_000;

/** Reads the files that describe tables. An open file's unsaved text is used, and an unreadable file counts as missing. */
export class Texts {
  /** The files that some table's metadata depends on. */
  readonly used = new Set<string>();
  private readonly kept = new Map<string, string>();
  private keptLength = 0;
  private readonly readers = new Map<string, { text?: string; reader: Reader }>();

  constructor(private readonly unsaved: ReadonlyMap<string, string>) {}

  /** Reads a file, and records that metadata depends on it. */
  read(file: string): string | undefined {
    this.used.add(file);
    return this.peek(file);
  }

  /** Returns the same object until the file is edited, so that what is learned from its text can be cached. */
  readerAt(file: string): Reader {
    const [known, text] = [this.readers.get(file), this.peek(file)];
    if (known && known.text === text) return known.reader;
    const reader = { name: path.parse(file).name, read: () => this.read(file) ?? '' };
    this.readers.set(file, { text, reader });
    return reader;
  }

  /** Runs some work that reads a file for that file's own sake, so that no other file's metadata comes to rest on it. */
  readingOwn<Result>(file: string, work: () => Result): Result {
    const wasUsed = this.used.has(file);
    const result = work();
    if (!wasUsed) this.used.delete(file);
    return result;
  }

  /** Reads a file without recording it. */
  peek(file: string): string | undefined {
    return this.unsaved.get(file) ?? this.saved(file);
  }

  /** Returns the text on disk. */
  saved(file: string): string | undefined {
    return this.plain(file) ?? ifSmall(file, () => decoded(readFileSync(file)));
  }

  /** Returns the text on disk if it is plain UTF-8, as it was when it was first read. */
  plain(file: string): string | undefined {
    const known = this.kept.get(file);
    if (known !== undefined) return known;
    const text = plainTextOf(file);
    if (text !== undefined && (this.keptLength += text.length) <= MOST_KEPT) this.kept.set(file, text);
    return text;
  }

  /** Call this when a file on disk may have changed. Links can give one file several paths, so all files are read again. */
  forget(): void {
    this.kept.clear();
    this.keptLength = 0;
  }
}

/** Node.js opens, reads and decodes such a file in one call. It is valid UTF-8, with no byte-order mark and no NUL. */
function plainTextOf(file: string): string | undefined {
  const text = ifSmall(file, () => readFileSync(file, 'utf8'));
  return text?.startsWith('\uFEFF') || text?.includes('\uFFFD') || text?.includes('\0') ? undefined : text;
}

function ifSmall(file: string, read: () => string): string | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MOST_BYTES ? read() : undefined;
  } catch {
    return undefined;
  }
}

/** A project's own tags, such as `!include`, are ignored. */
const YAML_SCHEMA = DEFAULT_SCHEMA.extend(
  (['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('!', { kind, multi: true })),
);

/** With aliases, a short file can expand to billions of values, or to a value that contains itself. */
const MOST_YAML_VALUES = 1_000_000;

/** Returns undefined for invalid YAML, which dbt rejects too. */
export function parsedYaml(text = ''): unknown {
  let values = 0;
  const counted = (_key: string, value: unknown): unknown => {
    if (++values > MOST_YAML_VALUES) throw new RangeError('Too many values');
    return value;
  };
  try {
    // With `json`, the last of two equal keys wins.
    return JSON.parse(JSON.stringify(load(text, { schema: YAML_SCHEMA, json: true }), counted));
  } catch {
    return undefined;
  }
}
