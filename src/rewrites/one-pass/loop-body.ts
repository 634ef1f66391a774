import type { Semantics } from '../../semantics/semantics';
import type { Range } from '../../syntax/range';
import { refuse } from '../refusal';
import type { Loop } from './loops';
import type { Scan } from './scans';
import { withTail, type TailedScan } from './tails';

/** The `UNION ALL` between two iterations, in each of its usual spellings. `#` is `first` or `last`. */
const SEPARATOR = String.raw`\{%[-+]?\s*if\s+not\s+loop\.#\s*[-+]?%\}\s*union\s+all\s*\{%[-+]?\s*endif\s*[-+]?%\}|\{\{-?\s*["']\s*union\s+all\s*["']\s+if\s+not\s+loop\.#(\s+else\s+["']\s*["'])?\s*-?\}\}`;
const [LEADING, TRAILING] = ['first', 'last'].map((word) => new RegExp(SEPARATOR.replaceAll('#', word), 'gi')) as [
  RegExp,
  RegExp,
];

/** Refuses unless the loop contains only these scans and the `UNION ALL`s between them. */
export function bodyOf(semantics: Semantics, loop: Loop, scans: Scan[]): TailedScan[] {
  return extentsOf(semantics, loop, scans).map(
    (extent, index) =>
      withTail(semantics, scans[index] as Scan, extent, loop) ??
      refuse('template', 'A template tag changes the queries inside the loop.'),
  );
}

/** Returns the range of each query, including the tags at its end. */
function extentsOf(semantics: Semantics, { body }: Loop, scans: Scan[]): Range[] {
  const text = semantics.textOf(body);
  const separators = [LEADING, TRAILING].map((pattern) =>
    [...text.matchAll(pattern)].map(({ 0: whole, index }) => ({
      start: body.start + index,
      end: body.start + index + whole.length,
    })),
  );
  const [[leading] = [], [trailing] = []] = separators;
  const extents = scans.map(({ select }, index) => {
    const next = scans[index + 1]?.select;
    return { start: select.start, end: next ? semantics.tokenAt(next.start, -2).start : (trailing?.start ?? body.end) };
  });
  const wordsOf = (start: number, end: number): string =>
    start > end
      ? '?'
      : semantics
          .textOf({ start, end })
          .replace(/--.*|\/\*[^]*?\*\/|\{#[^]*?#\}|\s/g, '')
          .toUpperCase();
  const isExact =
    separators.flat().length === 1 &&
    (!leading || wordsOf(body.start, leading.start) === '') &&
    (!trailing || wordsOf(trailing.end, body.end) === '') &&
    extents.every((extent, index) => {
      const before = extents[index - 1];
      const { select } = scans[index] as Scan;
      return (
        wordsOf(before?.end ?? leading?.end ?? body.start, extent.start) === (before ? 'UNIONALL' : '') &&
        select.end <= extent.end &&
        semantics.tokensIn({ start: select.end, end: extent.end }).length === 0 &&
        !/\{\{-|-\}\}/.test(semantics.textOf(select))
      );
    });
  if (!isExact)
    refuse(
      'template',
      'The loop must contain only queries that read the same tables in each iteration, with `UNION ALL` between them.',
    );
  return extents;
}
