import { maxOf } from '../format/collections';
import { heatByLine, tintByLine, type Heat, type Tint } from '../jobs/heat';
import type { Range } from '../syntax/range';

/**
 * Some tools write a whole query on one line. In a line this long, each operation starts a new row, with its figures next to
 * it.
 */
const LONG_LINE = 200;
const SHORT_PART = 'RIGHT OUTER JOIN ('.length;

/** A line of SQL, or a part of a long one. */
export interface SqlRow extends Range {
  line: number;
  isContinued: boolean;
  /** The operations that begin in it, the most expensive first. */
  heats: Heat[];
  tint?: Tint;
}

export function rowsOf(sql: string, heats: Heat[]): SqlRow[] {
  const [byLine, tints] = [heatByLine(heats), tintByLine(heats)];
  let next = 0;
  return sql
    .trimEnd()
    .split(/(?<=\n|\r(?!\n))/)
    .flatMap((text, index) => {
      const [start, line] = [next, index + 1];
      next += text.length;
      const end = start + text.replace(/\r?\n?$/, '').length;
      const row = { start, end, line, isContinued: false, heats: byLine.get(line) ?? [], tint: tints.get(line) };
      return end - start < LONG_LINE || row.heats.length === 0 ? row : partsOf(row);
    });
}

/** A join stays with the table after it. */
function partsOf({ start, end, line, heats }: SqlRow): SqlRow[] {
  const cuts = [start];
  for (const { place } of heats.toSorted((first, second) => first.place.start - second.place.start)) {
    const last = cuts.at(-1) ?? start;
    if (place.start - last >= SHORT_PART) cuts.push(place.start);
  }
  return cuts.flatMap((from, index): SqlRow[] => {
    const to = cuts[index + 1] ?? end;
    const own = heats.filter(({ place }) => place.start >= from && place.start < to);
    const row = { start: from, end: to, line, isContinued: index > 0, heats: own, tint: own.find(({ tint }) => tint)?.tint };
    const rest = maxOf(own.map(({ place }) => place.end)) ?? to;
    if (to - rest < LONG_LINE) return [row];
    return [
      { ...row, end: rest },
      { start: rest, end: to, line, isContinued: true, heats: [] },
    ];
  });
}
