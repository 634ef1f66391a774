import type { Name, Node } from '../../syntax/tree';
import { walk } from '../../syntax/walk';
import { emptyScope, type Context } from './context';
import { addFromItem } from './from';
import { lookUp } from './lookup';
import { resolveQuery } from './queries';

/** Records what each name at or below `root` refers to, and resolves the queries there. */
export function resolveExpression(root: Node | undefined, context: Context): void {
  if (!root) return;
  walk(root, (node) => {
    switch (node.kind) {
      case 'path': {
        const use = lookUp(node, context.view, context.variables);
        if (use) context.resolution.uses.set(node, use);
        return false;
      }
      case 'query':
        resolveQuery(node, context);
        return false;
      case 'lambda':
        resolveExpression(node.body, withLocals(node, node.parameters, context));
        return false;
      case 'with-expression': {
        const names = node.variables.flatMap(({ alias }) => alias ?? []);
        [...node.variables, node.body].forEach((part, index) => {
          resolveExpression(part, withLocals(node, names.slice(0, index), context));
        });
        return false;
      }
      case 'table-argument': {
        const scope = emptyScope(node);
        if (node.table) addFromItem(node.table, scope, context);
        context.resolution.scopes.push(scope);
        return false;
      }
      default:
        return true;
    }
  });
}

function withLocals(node: Node, names: Name[], context: Context): Context {
  const locals = new Set(names.map(({ key }) => key));
  return { ...context, view: { scope: emptyScope(node), start: 0, end: 0, outer: context.view, locals } };
}
