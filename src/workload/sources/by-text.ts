import { rankedBy, sum } from '../../format/collections';
import { textOf } from '../../syntax/range';
import { fillsTableOf } from './by-table';
import { bestOf, type Candidate, type GroupWithSql, type Place } from './place';
import { fitOf } from './shape';
import type { ShapedStatement } from './statements';

/** A match between a statement of a job and a statement in a file. */
interface Pair {
  written: ShapedStatement;
  fit: number;
  /** How long the job's statement is, without what a scheduler put around it. */
  size: number;
  /** How many of the file's values the job lacks. */
  otherValues: number;
  isExact: boolean;
}

/** Finds the files that contain the job's SQL. Returns several only if they match equally well. */
export function placesByText(origin: GroupWithSql, candidates: Candidate[]): Place[] {
  const sizeOf = ({ shapes }: ShapedStatement): number => shapes.at(-1)?.words.length ?? 0;
  const found = candidates.flatMap((candidate) => {
    const pairs = origin.pieces.flatMap((piece) => pairsOf(piece, candidate.pieces).slice(0, 1));
    // Many scripts share a function or a variable, so most of a script must be there.
    const isMost = sum(pairs.map(({ size }) => size)) * 2 > sum(origin.pieces.map(sizeOf));
    const isExact = pairs.length === origin.pieces.length && pairs.every((pair) => pair.isExact);
    return isMost ? { candidate, pairs, isExact } : [];
  });
  const sql = origin.sql?.replaceAll('\r\n', '\n') ?? '';
  const holds = (text: string): number => Number(sql.includes(text.replaceAll('\r\n', '\n').trim().replace(/;$/, '')));
  return bestOf(
    found,
    ({ isExact }) => Number(isExact),
    ({ pairs }) => sum(pairs.map(({ fit }) => fit)),
    ({ pairs }) => -sum(pairs.map(({ otherValues }) => otherValues)),
    ({ candidate }) => fillsTableOf(origin, candidate),
    // Copies may differ in their layout or their comments.
    ({ candidate, pairs }) => sum(pairs.map(({ written }) => holds(textOf(candidate.text, written)))),
    ({ candidate }) => holds(candidate.text) * candidate.text.trim().length,
  ).map(({ candidate, pairs, isExact }) => ({
    candidate,
    match: isExact ? 'exact' : 'similar',
    statements: rankedBy(pairs, ({ fit }) => fit).map(({ written }) => written),
  }));
}

function pairsOf({ shapes, isCut = false }: ShapedStatement, pieces: ShapedStatement[]): Pair[] {
  const pairs = pieces.flatMap((written) =>
    written.shapes.flatMap((own) =>
      shapes.flatMap((ran, form): Pair[] => {
        // A scheduler wraps only whole queries, and never a subquery that sets a variable.
        const fit = form === 0 || written.kind === 'query-statement' ? fitOf(own, ran, isCut) : 0;
        if (fit === 0) return [];
        const [expected, there] = isCut ? [ran.values, new Set(own.values)] : [own.values, new Set(ran.values)];
        const isExact = !isCut && own.words === ran.words && own.values.join('\0') === ran.values.join('\0');
        return [
          { written, fit, size: ran.words.length, otherValues: expected.filter((value) => !there.has(value)).length, isExact },
        ];
      }),
    ),
  );
  return bestOf(
    pairs,
    ({ isExact }) => Number(isExact),
    ({ fit }) => fit,
    ({ otherValues }) => -otherValues,
  );
}
