import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';

/** A unified diff, which `patch -p0` applies. */
export function diffOf(path: string, before: string, after: string): string {
  return createTwoFilesPatch(path, path, before, after, undefined, undefined, { context: 3, headerOptions: FILE_HEADERS_ONLY });
}
