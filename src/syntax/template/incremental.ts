import { lex } from '../lexer';
import { textOf, type Range } from '../range';
import { endOfLiteral, listAt } from './lists';

const WHEN = /^\$\{\s*(?:ctx\.)?when\s*\((?=\s*(!)?\s*(?:ctx\.)?incremental\(\)\s*,)/;
const TERNARY = /^\$\{\s*(?:ctx\.)?incremental\(\)\s*\?\s*(?=`)/;

/**
 * Returns a SQLX file as an incremental run sees it. Each `${when(incremental(), …)}` is replaced by spaces around its SQL, so
 * that no offset changes. `branches` are those pieces of SQL.
 */
export function incrementalRunText(text: string): { text: string; branches: Range[] } {
  const branches: Range[] = [];
  let [result, position] = ['', 0];
  for (const token of lex(text).tokens) {
    const branch = token.kind === 'template' ? branchOf(text, token) : undefined;
    if (!branch) continue;
    const blank = (start: number, end: number): string => text.slice(start, end).replace(/[^\r\n]/g, ' ');
    const sql = textOf(text, branch).replace(/\\`([^`]*)\\`/g, ' `$1` ');
    result += text.slice(position, token.start) + blank(token.start, branch.start) + sql + blank(branch.end, token.end);
    position = token.end;
    branches.push(branch);
  }
  return { text: result + text.slice(position), branches };
}

/** Returns undefined unless the branch is one string, or is left out. */
function branchOf(text: string, token: Range): Range | undefined {
  const [when, ternary] = [WHEN, TERNARY].map((form) => form.exec(textOf(text, token)));
  if (ternary) {
    const start = token.start + ternary[0].length;
    const end = endOfLiteral(text, start);
    return /^\s*:/.test(text.slice(end, token.end)) ? { start: start + 1, end: end - 1 } : undefined;
  }
  const list = when && listAt(text, token.start + when[0].length - 1);
  if (!list || text.slice(list.end, token.end).trim() !== '}') return undefined;
  const argument = list.items[when[1] ? 2 : 1];
  if (!argument) return { start: list.end, end: list.end };
  const isString =
    text[argument.start] === '`'
      ? endOfLiteral(text, argument.start) === argument.end
      : /^("[^"\\$]*"|'[^'\\$]*')$/.test(textOf(text, argument));
  return isString && !/\\[^`]/.test(textOf(text, argument)) ? { start: argument.start + 1, end: argument.end - 1 } : undefined;
}
