import { counted } from '../../format/figures';
import { isGeneratedName } from '../../syntax/generated';
import { merged, replacing, type Edit } from '../../syntax/edit';
import { firstFrom, textOf } from '../../syntax/range';
import type { Script, Unit } from '../../semantics/script';
import type { Compound, Declare, Expression, Query } from '../../syntax/tree';

/** The loop of a split. It is found in the script's text, because the user may have edited the script. */
export interface SplitLoop {
  block: Compound;
  /** The declaration of the chunk size. */
  declaration: Declare;
  sizeValue: Expression;
  size: number;
  buckets: number;
  /** The variables for the chunk's size and first bucket, in lower case. */
  names: { size: string; start: string };
  /** The `INSERT` of one chunk, and its query. */
  insert: Unit;
  chunk: Query;
}

export function splitLoopsIn(script: Script): SplitLoop[] {
  const numberOf = (node: Expression | undefined): number => (node?.kind === 'literal' ? Number(textOf(script.text, node)) : NaN);
  return script.units.flatMap((insert) => {
    const { statement, ancestors } = insert;
    const loop = ancestors.at(-1);
    const test = loop?.form === 'WHILE' ? loop.conditions[0] : undefined;
    if (statement.kind !== 'insert' || !statement.query || test?.kind !== 'binary' || test.left.kind !== 'path') return [];
    const start = test.left.parts[0].key;
    if (!isGeneratedName(start) || !start.endsWith('_start')) return [];

    const names = { start, size: start.replace(/start$/, 'chunk_size') };
    return ancestors.flatMap((block) => {
      const declaration = block.bodies[0]?.statements.find(
        (each): each is Declare => each.kind === 'declare' && each.variables[0]?.key === names.size,
      );
      const [size, buckets] = [numberOf(declaration?.value), numberOf(test.right)];
      if (!declaration?.value || !statement.query || !(size >= 1 && buckets >= 1)) return [];
      return { block, declaration, sizeValue: declaration.value, size, buckets, names, insert, chunk: statement.query };
    });
  });
}

/** Returns sizes around the current size, smallest first. */
export function suggestedSizes({ size, buckets }: SplitLoop): number[] {
  return [...new Set([0.2, 0.5, 1, 2, 4].map((factor) => Math.min(buckets, Math.max(1, Math.round(size * factor)))))];
}

/** Sets the chunk size, and the comment after it on its line. The header is prose, and is left as it is. */
export function sizeEdit({ text, tokens, comments }: Script, { declaration, sizeValue, buckets }: SplitLoop, size: number): Edit {
  const { end } = tokens[firstFrom(tokens, declaration.end, ({ start }) => start)] ?? declaration;
  const comment = comments[firstFrom(comments, end, ({ start }) => start)];
  const old = { start: end, end: comment && /^[ \t]*$/.test(text.slice(end, comment.start)) ? comment.end : end };
  const note = `Tuned to ${counted(Math.ceil(buckets / size), 'chunk')}. The header's count and price are from before tuning.`;
  const endsLine = /^[ \t]*([\r\n]|$)/.test(text.slice(old.end));
  return merged(text, [replacing(sizeValue, String(size)), replacing(old, endsLine ? ` -- ${note}` : ` /* ${note} */`)]);
}
