import { once } from '../format/collections';
import { excerpt } from '../format/figures';
import type { Severity } from '../format/severity';
import { replacing, type Edit } from '../syntax/edit';
import { firstFrom, RangeSet, type Range } from '../syntax/range';
import type { Script } from '../semantics/script';
import { FINDING_NAMES } from '.';
import { directiveIn, nearestName, type Directive } from './directive';
import type { Report } from './rule';

/** Returns a function that says whether a comment silences a rule at an offset. */
export function silencer(script: Script): (rule: string, offset: number) => boolean {
  const { text, tokens } = script;
  const silenced = directivesIn(script).map(({ start, isForFile, names }) => {
    // A comment after code applies to that line. On a line of its own, it applies to the next line of code.
    const next = firstFrom(tokens, start, (token) => token.start);
    const own = lineAt(text, start);
    const last = (tokens[next - 1]?.end ?? -1) > own.start ? own : lineAt(text, tokens[next]?.start ?? text.length);
    return isForFile ? { start: 0, end: text.length, names } : { start: own.start, end: last.end, names };
  });
  const byRule = new Map<string, RangeSet>();
  const rangesOf = (rule: string): RangeSet =>
    new RangeSet(silenced.filter(({ names }) => names.length === 0 || names.some(({ name }) => name === rule)));
  return (rule, offset) => once(byRule, rule, () => rangesOf(rule)).contains({ start: offset, end: offset });
}

/** Returns a finding for each unknown rule name in a silencing comment. */
export function unknownRules(script: Script): (Report & { rule: string; severity: Severity })[] {
  return directivesIn(script)
    .flatMap(({ names }) => names.filter(({ name }) => !FINDING_NAMES.includes(name)))
    .map(({ name, start, end }) => {
      const nearest = nearestName(name);
      const advice = nearest ? `Did you mean \`${nearest}\`?` : 'Name a rule, or give a reason in a few words after a colon.';
      const message = `There is no rule ${excerpt(name)}, so this comment silences nothing. ${advice}`;
      return { start, end, message, rule: 'unknown-rule', severity: 'warning' };
    });
}

export function mayHaveDirectives({ text }: Script): boolean {
  return text.includes('bqopt-ignore');
}

function directivesIn(script: Script): Directive[] {
  return mayHaveDirectives(script) ? script.comments.flatMap((comment) => directiveIn(script.text, comment) ?? []) : [];
}

/** Returns the edit that silences a rule at an offset, or in the whole file if there is no offset. */
export function silencingEdit({ text, tokens, comments, tags }: Script, rule: string, offset?: number): Edit | undefined {
  const lineEnd = /\r\n?/.exec(text)?.[0] ?? '\n';
  // Some editors send the byte-order mark, which must stay first.
  const top = text.startsWith('\uFEFF') ? 1 : 0;
  if (offset === undefined) {
    // A dialect prefix must stay first.
    const start = /^\s*#(standard|legacy)SQL.*\r?\n/i.exec(text)?.[0].length ?? top;
    return replacing({ start, end: start }, `-- bqopt-ignore-file ${rule}${lineEnd}`);
  }
  const start = Math.max(lineAt(text, offset).start, top);
  // A line can begin inside a string, which a comment would change.
  if ([tokens, comments, tags].some((pieces) => pieces.some((piece) => piece.start < start && start < piece.end)))
    return undefined;
  return replacing(
    { start, end: start },
    `${/^[ \t]*/.exec(text.slice(start, offset))?.[0] ?? ''}-- bqopt-ignore ${rule}${lineEnd}`,
  );
}

function lineAt(text: string, offset: number): Range {
  let [start, end] = [offset, offset];
  while (start > 0 && !'\r\n'.includes(text.charAt(start - 1))) start--;
  while (end < text.length && !'\r\n'.includes(text.charAt(end))) end++;
  return { start, end };
}
