import { alternativesOf, mayTakeArray } from '../../../semantics/functions';
import type { Semantics } from '../../../semantics/semantics';
import { contains } from '../../../syntax/range';
import type { Call, Expression, Node } from '../../../syntax/tree';

/** How the place where a value is used would treat NULL and `[]`, if the value were an array. */
export type Context =
  /** An array is not allowed here. */
  | 'scalar'
  /** NULL and `[]` act alike. */
  | 'indifferent'
  /** NULL and `[]` fall into different groups. */
  | 'grouping'
  /** NULL and `[]` give different answers. */
  | 'sensitive'
  /** It is an item of a select list, so its readers decide. */
  | 'output';

export function contextOf(semantics: Semantics, node: Node): Context {
  const parent = semantics.parentOf(node);
  switch (parent?.kind) {
    case undefined:
    case 'unnest':
    case 'field':
    case 'star':
    case 'array':
      return 'indifferent';
    case 'in':
      return parent.form === 'unnest' && !contains(parent.operand, node) ? 'indifferent' : 'scalar';
    case 'binary':
      return parent.operator === '||' ? 'sensitive' : 'scalar';
    case 'is':
      return parent.test === 'NULL' ? 'sensitive' : 'scalar';
    case 'cast':
      return ['ARRAY', 'STRUCT'].includes(parent.type.name) ? 'sensitive' : 'scalar';
    case 'case':
      return parent.results.some((result) => contains(result, node)) ? 'sensitive' : 'scalar';
    case 'subscript':
      return contains(parent.operand, node) ? 'sensitive' : 'scalar';
    case 'call':
      return takesArray(parent, node) ? 'sensitive' : 'scalar';
    case 'window':
      return 'grouping';
    case 'item': {
      const holder = semantics.parentOf(parent)?.kind;
      return holder === 'select' || holder === 'star' ? 'output' : holder === 'group-by' ? 'grouping' : 'sensitive';
    }
    case 'named-argument':
    case 'lambda':
    case 'with-expression':
    case 'table-operator':
      return 'sensitive';
    default:
      return 'scalar';
  }
}

/** The operands that an expression returns or concatenates. They are arrays if the expression is an array. */
export function partsOf(node: Node): Expression[] | undefined {
  return node.kind === 'binary' && node.operator === '||' ? [node.left, node.right] : alternativesOf(node);
}

function takesArray(call: Call, argument: Node): boolean {
  return mayTakeArray(call) || (alternativesOf(call)?.some((alternative) => contains(alternative, argument)) ?? false);
}
