import { groupedBy } from './collections';
import { counted, listed } from './figures';

const MOST_NAMED = 4;

/** What Apply All Safe Fixes did. `titles` has the title of each fix that was applied. */
export function describeSafeFixes(titles: string[], hasOtherFindings: boolean): string {
  if (titles.length === 0)
    return hasOtherFindings
      ? 'No finding in this file has a safe fix. Click the light bulb on a finding to see the fixes that you can review.'
      : 'This file has no findings, so there is nothing to fix.';
  const named = [...groupedBy(titles, String)].slice(0, MOST_NAMED);
  const others = titles.filter((title) => !named.some(([each]) => each === title)).length;
  const list = named.map(([title, { length: count }]) => `“${title}”${count > 1 ? ` (${count} times)` : ''}`);
  const applied = `Applied ${counted(titles.length, 'safe fix', 'safe fixes')}: ${listed(others > 0 ? [...list, `${others} more`] : list)}.`;
  return `${applied} The result is the same.${hasOtherFindings ? ' The other findings have no safe fix: click their light bulbs to review them.' : ''}`;
}
