import { NAME, SKIPPED } from './ddl';
import { partsOf } from './names';

const PSEUDOCOLUMN = /_PARTITION(TIME|DATE)\b/i;
const READ = String.raw`\bFROM\s+(?<name>${NAME})(?:\s+(?:AS\s+)?(?<alias>\w+))??\s+WHERE\b`;
const END = String.raw`\b(?:SELECT|FROM|JOIN|WHEN|GROUP|ORDER|UNION)\b|;`;
const PIECES = new RegExp(
  String.raw`${SKIPPED}|${READ}|(?<end>${END})|[()]|(?:\b(?<owner>\w+)\.)?(?<time>\b${PSEUDOCOLUMN.source})`,
  'giu',
);

/**
 * Finds the tables that a text filters on `_PARTITIONTIME` or `_PARTITIONDATE`, which only a table that is partitioned by
 * ingestion time has. The text is scanned and not parsed, so only a table that is alone in its `FROM` counts.
 */
export function ingestionTimeTablesIn(text: string): string[][] {
  if (!PSEUDOCOLUMN.test(text)) return [];
  const found: string[][] = [];
  let open: { name: string; alias?: string; depth: number } | undefined;
  for (const { 0: piece, groups: { name, alias, end, owner, time } = {} } of text.matchAll(PIECES)) {
    if (name) open = { name, alias, depth: 0 };
    else if (!open) continue;
    else if (piece === '(') open.depth++;
    else if (end ?? (piece === ')' && --open.depth < 0)) open = undefined;
    else if (time && (owner === undefined || owner === open.alias)) {
      found.push(partsOf(open.name));
      open = undefined;
    }
  }
  // A name without a dataset may be a CTE.
  return found.filter(({ length }) => length > 1);
}
