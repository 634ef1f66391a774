import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Node } from '../../syntax/tree';
import type { Work } from '../rule';
import { isLarge, likelyHasManyRows, tableUnderGroups } from './sizes';

/** Whether the `SELECT` that holds a node reads a table, CTE or subquery that may be large. */
export function readsManyAt(semantics: Semantics, node: Node): boolean {
  return rowsAt(semantics, node).inputs.some((input) => input.kind !== 'array' && isLarge(semantics, input));
}

/** Whether the `SELECT` that holds a node reads only groups that are likely few, such as totals by day and channel. */
export function readsFewGroupsAt(semantics: Semantics, node: Node): boolean {
  const { inputs } = rowsAt(semantics, node);
  return inputs.some((input) => isLarge(semantics, input)) && inputs.every((input) => isFewGroups(semantics, input));
}

function isFewGroups(semantics: Semantics, input: Input): boolean {
  return (
    !isLarge(semantics, input) || (tableUnderGroups(semantics, [input]) !== undefined && !likelyHasManyRows(semantics, input))
  );
}

/** Work on each row of the `SELECT` that holds a node. */
export function rowsAt(semantics: Semantics, node: Node): Work {
  const select = node.kind === 'select' ? node : semantics.holderOf(node);
  const scope = select?.kind === 'select' ? semantics.resolution.scopeOf.get(select) : undefined;
  return { measure: 'rows', inputs: scope?.inputs ?? [] };
}
