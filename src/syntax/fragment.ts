import type { Range } from './range';
import type { Node } from './tree';

/** Generated text mixed with ranges of the user's text. It is put together once all edits to the user's text are known. */
export type Fragment = (string | Range)[];

export function nodesOf(fragment: Fragment): Node[] {
  return fragment.filter((piece): piece is Node => typeof piece !== 'string' && 'kind' in piece);
}
