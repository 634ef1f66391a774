import type { Semantics } from '../../semantics/semantics';
import type { Node } from '../../syntax/tree';
import type { Work } from '../rule';
import { isLarge } from './sizes';

/** Whether the `SELECT` that holds a node reads a table, CTE or subquery that may be large. */
export function readsManyAt(semantics: Semantics, node: Node): boolean {
  return rowsAt(semantics, node).inputs.some((input) => input.kind !== 'array' && isLarge(semantics, input));
}

/** Work on each row of the `SELECT` that holds a node. */
export function rowsAt(semantics: Semantics, node: Node): Work {
  const select = node.kind === 'select' ? node : semantics.holderOf(node);
  const scope = select?.kind === 'select' ? semantics.resolution.scopeOf.get(select) : undefined;
  return { measure: 'rows', inputs: scope?.inputs ?? [] };
}
