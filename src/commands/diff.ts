import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';

/**
 * A unified diff, which `patch -p0` applies. Its time grows with the square of the lines that change, so a caller may
 * give up after `mostLines`, and then gets nothing.
 */
export function diffOf(path: string, before: string, after: string, mostLines = Infinity): string | undefined {
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY, maxEditLength: mostLines };
  return createTwoFilesPatch(path, path, before, after, undefined, undefined, options);
}
