import type { Node } from './tree';

/** Most nodes are of these kinds, which hold no other. */
const LEAVES: ReadonlySet<Node['kind']> = new Set(['name', 'literal', 'table-name', 'keyword', 'parameter']);

/**
 * Visits `root` and all below it, parents first. A visitor that returns `false` skips the node's children.
 * It keeps its own stack, since a chain such as `a + b + c + …` is as deep as it is long.
 */
export function walk(root: Node, visit: (node: Node, parent: Node | undefined) => unknown): void {
  const [nodes, parents]: [Node[], (Node | undefined)[]] = [[root], [undefined]];
  for (let node = nodes.pop(); node; node = nodes.pop()) {
    if (visit(node, parents.pop()) === false || LEAVES.has(node.kind)) continue;
    const children = childrenOf(node);
    for (let child = children.pop(); child; child = children.pop()) {
      nodes.push(child);
      parents.push(node);
    }
  }
}

export function childrenOf(node: Node): Node[] {
  const children: Node[] = [];
  for (const key in node) {
    const value: unknown = node[key as keyof Node];
    if (typeof value !== 'object') continue;
    if (!Array.isArray(value)) {
      if (isNode(value)) children.push(value);
    } else for (const element of value) if (isNode(element)) children.push(element);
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
