import { replacing, type Edit } from '../syntax/edit';
import { firstFrom, textOf, type Range } from '../syntax/range';
import type { Script } from '../semantics/script';

const DIRECTIVE = /^(?:--|#|\/\*|\{#-?)\s*bqopt-ignore(-file)?(?![\w-])((?:[ \t,]+[a-z]+(?:-[a-z]+)+)*)/;

/** Tells whether a comment silences a rule at an offset. With no rule named, a comment silences them all. */
export function silencer({ text, comments, tokens }: Script): (rule: string, offset: number) => boolean {
  const directives = (text.includes('bqopt-ignore') ? comments : []).flatMap((comment) => {
    const [found, isForFile, names = ''] = DIRECTIVE.exec(textOf(text, comment)) ?? [];
    if (!found) return [];
    // Beside code it is for that line, and on a line of its own for the next line of code.
    const next = firstFrom(tokens, comment.start, ({ start }) => start);
    const own = lineAt(text, comment.start);
    const range = isForFile
      ? { start: 0, end: text.length }
      : (tokens[next - 1]?.end ?? -1) > own.start
        ? own
        : lineAt(text, tokens[next]?.start ?? text.length);
    return { ...range, rules: names.split(/[\s,]+/).filter(Boolean) };
  });
  return (rule, offset) =>
    directives.some(({ start, end, rules }) => start <= offset && offset <= end && (rules.length === 0 || rules.includes(rule)));
}

/** Adds the comment that silences a rule at an offset, or without one in the whole file. */
export function silencingEdit({ text, tokens, comments, tags }: Script, rule: string, offset?: number): Edit | undefined {
  const lineEnd = /\r\n?/.exec(text)?.[0] ?? '\n';
  if (offset === undefined) {
    // A dialect prefix must stay first.
    const start = /^\s*#(standard|legacy)SQL.*\r?\n/i.exec(text)?.[0].length ?? 0;
    return replacing({ start, end: start }, `-- bqopt-ignore-file ${rule}${lineEnd}`);
  }
  const { start } = lineAt(text, offset);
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
