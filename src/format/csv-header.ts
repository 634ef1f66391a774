const MOST_LINES_ABOVE = 50;

/**
 * Finds the header of a CSV export, below any title. Returns undefined if JSON comes first, or if no line has the names that
 * `isWanted` looks for.
 */
export function csvHeaderIn(
  head: string,
  isWanted: (names: string[]) => boolean,
): { start: number; linesAbove: number; delimiter: string } | undefined {
  let start = 0;
  for (const [linesAbove, line] of head.split(/(?<=\n|\r(?!\n))/, MOST_LINES_ABOVE).entries()) {
    if (/^\s*[[{]|":/.test(line)) break;
    // A column name contains none of these characters.
    const delimiter = /[,;\t|]/.exec(line)?.[0];
    const names = line.split(delimiter ?? ',');
    // A title may be one word, such as "Query".
    const isHeader = names.filter((name) => /\w/.test(name)).length > 1 || /^"?[a-z_]+"?\s*$/.test(line);
    if (isHeader && isWanted(names)) return { start, linesAbove, delimiter: delimiter ?? ',' };
    start += line.length;
  }
  return undefined;
}
