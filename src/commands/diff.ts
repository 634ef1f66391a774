import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';

/**
 * Returns a unified diff for `patch -p0`, or undefined if more than `mostLines` change. Its time grows with the square of the
 * changed lines.
 */
export function diffOf(path: string, before: string, after: string, mostLines = Infinity): string | undefined {
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY, maxEditLength: mostLines };
  return createTwoFilesPatch(path, path, before, after, undefined, undefined, options);
}
