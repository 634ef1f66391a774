import { addTo } from '../format/collections';
import { nameOfItem } from '../syntax/predicates';
import { contains } from '../syntax/range';
import type { Item, Node, Select } from '../syntax/tree';
import { childrenOf } from '../syntax/walk';
import { starsOf } from './readers';
import type { Semantics } from './semantics';

/**
 * Returns the nodes under some roots that can affect their result, which is all but the unread columns of inner queries. Columns
 * are followed by name alone, which can keep too many nodes but never too few.
 */
export function nodesThatMatter(semantics: Semantics, roots: Node[]): Node[] {
  const [found, pending] = [[] as Node[], [...roots]];
  const [names, waiting] = [new Set<string>(), new Map<string, Node[]>()];
  let readsWholeRows = false;
  const want = (key: string): void => {
    names.add(key);
    pending.push(...(waiting.get(key) ?? []));
    waiting.delete(key);
  };
  for (let node = pending.pop(); node; node = pending.pop()) {
    found.push(node);
    if (node.kind === 'name') want(node.key);
    if (node.kind === 'table-name') for (const part of node.parts.slice(1)) want(part.toLowerCase());
    readsWholeRows ||= readsAllColumns(semantics, node);
    if (readsWholeRows) for (const key of [...waiting.keys()]) want(key);
    const select = node;
    for (const child of node.kind === 'item' ? [node.expression] : childrenOf(node)) {
      const key = select.kind === 'select' && child.kind === 'item' ? optionalNameOf(semantics, select, child) : undefined;
      if (key === undefined || readsWholeRows || names.has(key)) pending.push(child);
      else addTo(waiting, key, child);
    }
  }
  return found;
}

/** Returns the name of an item that has no effect unless an outer query reads it. Returns undefined for any other item. */
function optionalNameOf(semantics: Semantics, select: Select, item: Item): string | undefined {
  const parent = semantics.parentOf(select);
  const operation = parent?.kind === 'set-operation' ? parent : undefined;
  const query = operation ? semantics.parentOf(operation) : parent;
  const holder = query && semantics.parentOf(query);
  const isKey = select.groupBy !== undefined && !semantics.multiRowCallsOf(select).some((call) => contains(item, call));
  if (!/^(cte|derived-table)$/.test(holder?.kind ?? '') || select.distinct || select.valueTable || isKey) return undefined;
  // The first operand of a union names the columns, and a later one can use its own names in its own clauses.
  const [first = select] = operation?.operands ?? [];
  if (operation && (readsAllColumns(semantics, operation) || operation.operator !== 'UNION ALL' || first.kind !== 'select'))
    return undefined;
  const named = first.kind === 'select' && first !== select ? first.items[select.items.indexOf(item)] : item;
  const isUsedWithin = first !== select && semantics.usesIn(select).some((use) => use.item === item);
  return item.expression.kind === 'star' || isUsedWithin || !named ? undefined : nameOfItem(named)?.key;
}

/** Whether a node can depend on columns that it does not name, or rename them. */
function readsAllColumns(semantics: Semantics, node: Node): boolean {
  const hasStar = (operand: Node): boolean => operand.kind !== 'select' || starsOf(operand).length > 0;
  switch (node.kind) {
    case 'path':
      return semantics.useOf(node)?.kind === 'row' && semantics.parentOf(node)?.kind !== 'star';
    case 'select': {
      const isValue = semantics.ancestorsOf(node)[1]?.kind === 'subquery' || node.valueTable !== undefined;
      return hasStar(node) && (node.distinct || node.groupBy !== undefined || isValue);
    }
    case 'set-operation':
      return node.byName || node.operands.some(hasStar);
    case 'join':
      return node.natural;
    default:
      return node.kind === 'pipe' || node.kind === 'table-operator' || node.kind === 'table-function';
  }
}
