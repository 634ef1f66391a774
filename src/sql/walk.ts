import type { Node } from './tree';

/**
 * Visits `root` and all below it, parents first. A visitor that returns `false` skips the node's children.
 * It keeps its own stack, since a chain such as `a + b + c + …` is as deep as it is long.
 */
export function walk(root: Node, visit: (node: Node, parent: Node | undefined) => unknown): void {
  const pending: [Node, Node | undefined][] = [[root, undefined]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [node, parent] = next;
    if (visit(node, parent) === false) continue;
    for (const child of childrenOf(node).reverse()) pending.push([child, node]);
  }
}

export function childrenOf(node: Node): Node[] {
  const children: Node[] = [];
  for (const value of Object.values(node) as unknown[]) {
    if (isNode(value)) children.push(value);
    else if (Array.isArray(value)) for (const element of value) if (isNode(element)) children.push(element);
  }
  return children;
}

/** Every node of a kind at or below `root`, without entering those that `enter` rejects. */
export function findAll<Kind extends Node['kind']>(
  root: Node,
  kind: Kind,
  enter: (node: Node) => boolean = () => true,
): Extract<Node, { kind: Kind }>[] {
  const found: Extract<Node, { kind: Kind }>[] = [];
  walk(root, (node) => {
    if (node.kind === kind) found.push(node as Extract<Node, { kind: Kind }>);
    return enter(node);
  });
  return found;
}

export function outsideSubqueries(node: Node): boolean {
  return node.kind !== 'subquery';
}

function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && 'kind' in value;
}
