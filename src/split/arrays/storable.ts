import { nameOfItem, termsOf, unparenthesized } from '../../sql/predicates';
import type { Expression, Item, Node } from '../../sql/tree';
import { findAll } from '../../sql/walk';
import { fieldsOf, type StatementIndex } from '../analysis/statement';
import { refuse } from '../refusal';
import { alternativesOf, contextOf } from './context';
import { Flow } from './flow';
import { isNoArray, originsOf, riskOfExpression } from './values';

/** Refuses computed values that a table would reject or alter, in ways that a flag beside them cannot undo. */
export function refuseUnstorable(statement: StatementIndex, expressions: Expression[], flow: Flow): void {
  const origins = new Set(originsOf(statement, expressions));
  for (const origin of origins) {
    if (mayHoldNullElement(statement, origin) && flow.isRead()) {
      refuse('null-array', `The array ${statement.quote(origin)} may hold a NULL element, which a table rejects. Leave NULLs out, as with \`IGNORE NULLS\`.`);
    }
    const field = structFields(origin).find((item) => isReadForNull(statement, item, flow));
    if (field) {
      refuse('null-array', `${statement.quote(field)} may be a NULL array inside a struct, which a table stores as \`[]\`. Select it as a column of its own, or supply table facts.`);
    }
    const parts = origin.kind === 'call' && /^ARRAY_(CONCAT|REVERSE|SLICE)/.test(origin.name) ? origin.args : alternativesOf(origin);
    for (const part of originsOf(statement, parts ?? [])) origins.add(part);
  }
}

function mayHoldNullElement(statement: StatementIndex, array: Expression): boolean {
  const mayBeNull = (element: Expression): boolean => {
    const inner = unparenthesized(element);
    if (inner.kind === 'literal') return inner.type === 'NULL';
    if (inner.kind === 'call' && ['COALESCE', 'IFNULL'].includes(inner.name)) return inner.args.every(mayBeNull);
    return inner.kind !== 'struct' && statement.useOf(inner)?.kind !== 'row' && !isFilteredNotNull(statement, inner);
  };
  if (array.kind === 'array') return array.elements.some(mayBeNull);
  if (array.kind === 'call') return array.name === 'ARRAY_AGG' && !array.modifiers.includes('IGNORE NULLS') && array.args.some(mayBeNull);
  if (array.kind !== 'subquery' || array.form !== 'array') return false;
  const shape = statement.resolution.shapes.get(array.query);
  return shape?.isValueTable !== true && (shape?.columns[0]?.expressions.some(mayBeNull) ?? true);
}

/** Whether the `WHERE` of an expression's own query says that it `IS NOT NULL`. */
function isFilteredNotNull(statement: StatementIndex, expression: Expression): boolean {
  const select = statement.ancestorsOf(expression).find(({ kind }) => kind === 'select');
  return termsOf(select?.kind === 'select' ? select.where : undefined, 'AND')
    .map(unparenthesized)
    .some((test) => test.kind === 'is' && test.negated && test.test === 'NULL' && statement.signatureOf(test.operand) === statement.signatureOf(expression));
}

function structFields(value: Node): Item[] {
  const selected = findAll(value, 'select').flatMap(({ valueTable, items }) => (valueTable === 'STRUCT' ? items : []));
  return [...findAll(value, 'struct').flatMap(({ fields }) => fields), ...selected];
}

/** Goes by the field's name: which struct a later `.name` belongs to is not followed. */
function isReadForNull(statement: StatementIndex, field: Item, flow: Flow): boolean {
  if (field.expression.kind === 'star' || riskOfExpression(statement, field.expression) !== 'real') return false;
  if (flow.isReadWhole()) return true;
  const key = nameOfItem(field)?.key;
  const paths = statement.usesIn(statement.node).filter((use) => {
    const isField = fieldsOf(use).length > 0 || use.owner.inputs.some(({ kind }) => kind === 'array');
    return isField && use.path.parts.at(-1)?.key === key;
  });
  const reads = [...paths.map(({ path }) => path), ...findAll(statement.node, 'field').filter(({ name }) => name.key === key)];
  return reads
    .filter((read) => read.start >= field.end && contextOf(statement, read) !== 'scalar' && !isNoArray(statement, read))
    .some((read) => new Flow(statement).fromNode(read).mustKeepNull('real'));
}
