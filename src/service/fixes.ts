import type { Catalog } from '../catalog/facts';
import type { RuleSettings } from '../rules/config';
import type { Fix } from '../rules/rule';
import { edited, type Edit } from '../sql/edit';
import { hasTemplate } from '../sql/lexer';
import { overlaps, startingIn, textOf } from '../sql/range';
import { readScript, type Script } from '../sql/script';
import { findingsOf, type Finding } from './findings';

/** One fix can uncover another, or lie inside it. */
const MOST_PASSES = 10;

/** A finding's fix, with the user's comments and line ends. Nothing where it would edit across a template. */
export function fixOf(script: Script, finding: Finding): Fix | undefined {
  const fix = finding.fix?.();
  const { text, comments, tags } = finding.reading ?? script;
  const touchesTemplate = (edit: Edit): boolean =>
    hasTemplate(textOf(text, edit)) ||
    edit.text.includes('{%') ||
    tags.some((tag) => tag.start < edit.end && edit.start < tag.end);
  if (!fix || fix.edits.some(touchesTemplate)) return undefined;
  const lineEnd = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const edits = fix.edits.map((edit) => {
    const lost = startingIn(comments, edit, ({ start }) => start)
      .map((comment) => textOf(text, comment))
      .filter((comment) => !fix.edits.some((other) => other.text.includes(comment)));
    const kept = lost.map((comment) => (comment.startsWith('/*') ? ` ${comment} ` : ` ${comment}\n`)).join('');
    // Without it, `ORDER BY(x)UNION` would leave two words joined.
    const gap = edit.text === '' && kept === '' && /^\w\w$/.test(text.charAt(edit.start - 1) + text.charAt(edit.end)) ? ' ' : '';
    return { ...edit, text: (kept + edit.text + gap).replace(/(?<!\r)\n/g, lineEnd) };
  });
  return { ...fix, edits };
}

/** The text with every safe fix applied. */
export function withSafeFixes(original: string, catalog: Catalog, settings?: RuleSettings): { text: string; count: number } {
  let [text, count] = [original, 0];
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const script = readScript(text, catalog);
    const chosen: Edit[] = [];
    for (const finding of findingsOf(script, settings)) {
      const fix = fixOf(script, finding);
      const clashes = (edit: Edit): boolean => chosen.some((other) => overlaps(other, edit));
      if (!fix || fix.review !== undefined || fix.edits.some(clashes)) continue;
      chosen.push(...fix.edits);
      count++;
    }
    if (chosen.length === 0) break;
    text = edited(text, chosen);
  }
  return { text, count };
}
