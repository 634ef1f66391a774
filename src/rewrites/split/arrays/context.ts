import { contains } from '../../../syntax/range';
import type { Call, Expression, Node } from '../../../syntax/tree';
import { traitsOfCall } from '../analysis/calls';
import type { Semantics } from '../../../semantics/semantics';

/** What the place of a value shows, were the value an array. */
export type Context =
  /** No array can stand here. */
  | 'scalar'
  /** NULL and `[]` act alike. */
  | 'indifferent'
  /** NULL and `[]` fall into different groups. */
  | 'grouping'
  /** NULL and `[]` give different answers. */
  | 'sensitive'
  /** It is an item of a select list, so its readers decide. */
  | 'output';

/** Functions whose result has the type of these arguments. */
const PASSES_ON: Record<string, number[] | undefined> = {
  COALESCE: [0, 1, 2, 3, 4, 5, 6, 7],
  IFNULL: [0, 1],
  IFERROR: [0, 1],
  NULLIF: [0, 1],
  NULLIFERROR: [0],
  IF: [1, 2],
  ANY_VALUE: [0],
  MAX_BY: [0],
  MIN_BY: [0],
  FIRST_VALUE: [0],
  LAST_VALUE: [0],
  NTH_VALUE: [0],
  LAG: [0, 2],
  LEAD: [0, 2],
};
const TAKES_ARRAYS =
  /^(ARRAY_\w+|COALESCE|COUNT|FORMAT|TO_JSON(_STRING)?|JSON_(ARRAY|OBJECT|SET)\w*|RANGE_BUCKET|CODE_POINTS_TO_\w+|(COSINE|EUCLIDEAN)_DISTANCE|ST_(MAKELINE|MAKEPOLYGON\w*|UNION)|APPROX_\w+|CONTAINS_SUBSTR|SEARCH|BAG_OF_WORDS|TF_IDF|(ML|AI)\..*)$/;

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
      return takesArray(semantics, parent, node) ? 'sensitive' : 'scalar';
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

/** The operands that have the type of the whole expression, and become its value. */
export function alternativesOf(expression: Node): Expression[] | undefined {
  if (expression.kind === 'case') return expression.results;
  if (expression.kind === 'binary' && expression.operator === '||') return [expression.left, expression.right];
  return expression.kind === 'call' ? PASSES_ON[expression.name]?.flatMap((index) => expression.args[index] ?? []) : undefined;
}

function takesArray(semantics: Semantics, call: Call, argument: Node): boolean {
  if (TAKES_ARRAYS.test(call.name) || traitsOfCall(call, semantics.script).isUserDefined) return true;
  return alternativesOf(call)?.some((alternative) => contains(alternative, argument)) ?? false;
}
