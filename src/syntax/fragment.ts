import type { Range } from './range';
import type { Node } from './tree';

/** Generated text and parts of the user's, to be put together once all edits to the user's are known. */
export type Fragment = (string | Range)[];

export function nodesOf(fragment: Fragment): Node[] {
  return fragment.filter((piece): piece is Node => typeof piece !== 'string' && 'kind' in piece);
}
