import type { Node } from './tree';

type Visitor = (node: Node, parent: Node | undefined) => unknown;

/**
 * Visits `root` and all below it, parents first. A visitor that returns `false` skips the node's children.
 * It keeps its own stack, since a chain such as `a + b + c + …` is as deep as it is long.
 */
export function walk(root: Node, visit: Visitor): void {
  if (visit(root, undefined) === false) return;
  // The stack contains pairs: a parent, and then its child.
  const pending: Node[] = [];
  pushChildren(pending, root);
  while (pending.length > 0) {
    const node = pending.pop() as Node;
    if (visit(node, pending.pop()) !== false) pushChildren(pending, node);
  }
}

/** Pushes the last child first. Nine nodes in ten are of these kinds, and naming their children is much faster than a search. */
function pushChildren(pending: Node[], node: Node): void {
  switch (node.kind) {
    case 'name':
    case 'literal':
    case 'table-name':
    case 'keyword':
    case 'parameter':
      return;
    case 'path':
      pushAll(pending, node, node.parts);
      return;
    case 'item':
      // A variable of a `WITH` expression has its name first.
      if (node.alias?.start === node.start) break;
      if (node.alias) pending.push(node, node.alias);
      pending.push(node, node.expression);
      return;
    case 'binary':
      pending.push(node, node.right, node, node.left);
      return;
    case 'logical':
      pushAll(pending, node, node.operands);
      return;
    case 'call':
      if (node.over) pending.push(node, node.over);
      pushAll(pending, node, node.modifierOperands);
      pushAll(pending, node, node.args);
      return;
  }
  pushAll(pending, node, childrenOf(node));
}

function pushAll(pending: Node[], parent: Node, children: Node[]): void {
  for (let index = children.length - 1; index >= 0; index--) pending.push(parent, children[index] as Node);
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
  enter?: (node: Node) => boolean,
): Extract<Node, { kind: Kind }>[] {
  const found: Extract<Node, { kind: Kind }>[] = [];
  walk(root, (node) => {
    if (node.kind === kind) found.push(node as Extract<Node, { kind: Kind }>);
    return enter?.(node);
  });
  return found;
}

export function outsideSubqueries(node: Node): boolean {
  return node.kind !== 'subquery';
}

function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && 'kind' in value;
}
