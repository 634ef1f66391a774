import { createReadStream } from 'node:fs';
import { addAbortSignal, pipeline, promises as streams, type Readable } from 'node:stream';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { InputError } from '../format/input-error';
import { fileError } from './files';

/** Smaller pieces cost more calls, and larger ones are collected late. */
const PIECE_BYTES = 120 * 1024;
const MAX_ROW_BYTES = 256 * 1024 ** 2;

/** Yields a file's text in pieces, or standard input's for `-`. `onBytes` receives the size of each read from the disk. */
export async function* textPiecesOf(
  file: string,
  onBytes: (bytes: number) => void,
  signal?: AbortSignal,
): AsyncGenerator<string> {
  const gunzip = /\.gz$/i.test(file) ? (await import('node:zlib')).createGunzip({ chunkSize: PIECE_BYTES }) : undefined;
  const saved: Readable = file === '-' ? process.stdin : createReadStream(file, { highWaterMark: PIECE_BYTES });
  if (signal) addAbortSignal(signal, saved);
  if (gunzip) saved.on('data', ({ length }: Buffer) => onBytes(length));
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    for await (const bytes of (gunzip ? pipeline(saved, gunzip, () => undefined) : saved) as AsyncIterable<Buffer>) {
      if (!gunzip) onBytes(bytes.length);
      decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8');
      yield decoder.decode(bytes, { stream: true });
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw gunzip && (error as NodeJS.ErrnoException).code?.startsWith('Z_')
      ? new InputError(`Cannot unpack ${file}: ${(error as Error).message}.`)
      : fileError(file, error);
  }
}

/** Returns false if a quote never closes, in which case the rest of the file is lost. */
export async function readCsv(
  pieces: AsyncIterable<string>,
  delimiter: string,
  onRow: (cells: string[]) => void,
): Promise<boolean> {
  const { CsvError, parse } = await import('csv-parse');
  const parser = parse({
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    ltrim: true,
    relax_quotes: true,
    relax_column_count: true,
    max_record_size: MAX_ROW_BYTES,
    // A stream that fails drops the rows that it still holds.
    on_record: (cells) => {
      onRow(cells);
      return null;
    },
  });
  try {
    await streams.pipeline(pieces, parser.resume());
    return true;
  } catch (error) {
    if (error instanceof CsvError) return false;
    throw error;
  }
}
