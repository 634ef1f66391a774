import { textOf, type Range } from '../../syntax/range';
import { tokensIn, type Script, type Unit } from '../../semantics/script';
import type { Node } from '../../syntax/tree';
import { walk } from '../../syntax/walk';

/** Whether a statement can be a job that is worth matching. */
export function isRunnable({ statement, resolution, ancestors }: Unit): boolean {
  if (statement.kind === 'compound') return ancestors.length === 0;
  return resolution.scopes.length > 0 && statement.kind !== 'create-function';
}

/** Equal for SQL that differs only in comments, layout, case, backticks, literals and the length of a list of them. */
export function fingerprintOf(script: Script, root: Node): string {
  const spellings = new Map<number, Range & { word: string }>();
  walk(root, (node) => {
    const word = spellingOf(script, node);
    if (word !== undefined) spellings.set(node.start, { start: node.start, end: node.end, word });
    return word === undefined;
  });
  const words: string[] = [];
  let covered = root.start;
  for (const token of tokensIn(script, root)) {
    if (token.start < covered) continue;
    const spelling = spellings.get(token.start);
    covered = spelling?.end ?? covered;
    const isLiteral = ['int', 'float', 'string', 'bytes'].includes(token.kind);
    words.push(spelling?.word ?? (isLiteral ? '?' : textOf(script.text, token).replaceAll('`', '')));
  }
  return words
    .join(' ')
    .toUpperCase()
    .replace(/(IN \(|\[) \?(?: , \?)+/g, '$1 ?');
}

function spellingOf({ text }: Script, node: Node): string | undefined {
  if (node.kind === 'table-name') return node.written ?? node.parts.join('.');
  if (node.kind === 'literal') return node.type === 'NULL' ? undefined : '?';
  const isSigned = node.kind === 'unary' && text[node.start] === '-' && node.operand.kind === 'literal';
  return isSigned ? '?' : undefined;
}
