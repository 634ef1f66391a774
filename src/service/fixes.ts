import type { Catalog } from '../catalog/metadata';
import { lineEndOf } from '../format/lines';
import type { RuleSettings } from '../project/config';
import type { Fix } from '../rules/rule';
import { edited, type Edit } from '../syntax/edit';
import { hasTemplate, lex } from '../syntax/lexer';
import { overlaps, startingIn, textOf } from '../syntax/range';
import { readScript, type Script } from '../semantics/script';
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
  const lineEnd = lineEndOf(text);
  const copied = fix.edits.flatMap((edit) => lex(edit.text).comments.map((comment) => textOf(edit.text, comment)));
  // Each copy stands for one comment, of several that may read alike.
  const takeCopy = (comment: string): boolean => copied.includes(comment) && copied.splice(copied.indexOf(comment), 1).length > 0;
  const edits = fix.edits.map((edit) => {
    const lost = startingIn(comments, edit, ({ start }) => start)
      .map((comment) => textOf(text, comment))
      .filter((comment) => !takeCopy(comment));
    const kept = lost.map((comment) => (comment.startsWith('/*') ? ` ${comment} ` : ` ${comment}\n`)).join('');
    const apart = keptApart(text.charAt(edit.start - 1), kept + edit.text, text.charAt(edit.end));
    return { ...edit, text: apart.replace(/(?<!\r)\n/g, lineEnd) };
  });
  return { ...fix, edits };
}

/** In `WHERE(a)` or `ORDER BY(x)UNION`, only what is replaced separates two words. */
function keptApart(before: string, replacement: string, after: string): string {
  const gap = (left: string, right: string): string => (/^\w\w$/.test(left.slice(-1) + right.charAt(0)) ? ' ' : '');
  return gap(before, replacement || after) + replacement + gap(replacement, after);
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
