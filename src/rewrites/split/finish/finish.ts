import type { Range } from '../../../syntax/range';
import type { Node } from '../../../syntax/tree';
import type { Block } from '../analysis/block';
import type { ArrayLoss } from '../arrays/guards';
import type { Edit } from '../../../syntax/edit';

/**
 * What each chunk writes. `rows` are final. `distinct`, `top-n` and `top-k` are reduced in each chunk and once more
 * at the end. `partial` are partial aggregates. `general` is the whole fan-out.
 */
export type FinishKind = 'rows' | 'distinct' | 'top-n' | 'top-k' | 'partial' | 'general';

export interface Finish {
  kind: FinishKind;
  /** The parts of the block that each chunk evaluates. */
  loopNodes: Node[];
  /** The query of one chunk. `edits` put the staged inputs in. */
  writeChunk(edits: Edit[]): string;
  /** Undefined if the chunks are written straight to the destination. */
  collection?: Collection;
  /** Explains a form in the chunk's query that the user would not expect. */
  note?: string;
}

/** Chunks gather in a temporary table, and the user's statement runs once over it. */
export interface Collection {
  arrayLosses: ArrayLoss[];
  /** Turns the block into a query over `source`. */
  editsOver: (source: string, edits: Edit[]) => Edit[];
}

/** From the keyword `FROM` to the end of `WHERE`. */
export function joinedRows({ semantics, select }: Block): Range {
  return {
    start: semantics.tokenAt(select.from?.start ?? select.end, -1).start,
    end: (select.where ?? select.from ?? select).end,
  };
}
