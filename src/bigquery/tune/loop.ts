import { counted } from '../../format/figures';
import { isGeneratedName } from '../../rewrites/split/generated';
import { merged, replacing, type Edit } from '../../syntax/edit';
import { textOf } from '../../syntax/range';
import type { Script, Unit } from '../../semantics/script';
import type { Compound, Declare, Expression, Query } from '../../syntax/tree';

const BEFORE_TUNING = '-- This price is from before tuning. More chunks bill more, and fewer less:';

/** The loop of a split, found in its text, since the user may have changed that since. */
export interface SplitLoop {
  block: Compound;
  /** Of the chunk size. */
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

/** Around the present size, smallest first. */
export function suggestedSizes({ size, buckets }: SplitLoop): number[] {
  return [...new Set([0.2, 0.5, 1, 2, 4].map((factor) => Math.min(buckets, Math.max(1, Math.round(size * factor)))))];
}

/** Sets the chunk size and the count of chunks in the header, and marks the header's price as an older one. */
export function sizeEdit({ text, comments }: Script, { block, sizeValue, buckets }: SplitLoop, size: number): Edit {
  const stated = /(?<=^-- The join runs in )[\d,]+ chunks?/;
  const header = comments.findLast((comment) => comment.end < block.start && stated.test(textOf(text, comment)));
  const isOwn = header !== undefined && /^(\s*--.*)*\s*$/.test(text.slice(header.end, block.start));
  const recount = isOwn
    ? [replacing(header, textOf(text, header).replace(stated, counted(Math.ceil(buckets / size), 'chunk')))]
    : [];
  const lead = isOwn ? comments.filter(({ start }) => start > header.start && start < block.start) : [];
  const price = lead.find((comment) => /^-- (On demand at|Bytes, price)/.test(textOf(text, comment)));
  const newLine = price && /\s*$/.exec(text.slice(header?.start, price.start))?.[0];
  const caution =
    price && !lead.some((comment) => textOf(text, comment) === BEFORE_TUNING)
      ? [replacing(price, `${BEFORE_TUNING}${newLine ?? ''}${textOf(text, price)}`)]
      : [];
  return merged(text, [...recount, ...caution, replacing(sizeValue, String(size))]);
}
