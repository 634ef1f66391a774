import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { SqlFile } from '../service/sql-file';

/**
 * Returns a unified diff for `patch -p0`, or undefined if more than `mostLines` change. Its time grows with the square of the
 * changed lines.
 */
export function diffOf(path: string, file: SqlFile, after: string, mostLines = Infinity): string | undefined {
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY, maxEditLength: mostLines };
  // The first line of the diff must match that of the file on disk.
  const mark = file.hasByteOrderMark ? '\uFEFF' : '';
  return createTwoFilesPatch(path, path, mark + file.text, mark + after, undefined, undefined, options);
}
