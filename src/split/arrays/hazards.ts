import { nameOfItem, termsOf, unparenthesized } from '../../sql/predicates';
import { contains } from '../../sql/range';
import { nullingJoin } from '../../sql/scope/conditions';
import { columnOf, soleOwner } from '../../sql/scope/model';
import type { Expression, Item, Node } from '../../sql/tree';
import { findAll } from '../../sql/walk';
import { rejectsNull } from '../analysis/null-rejection';
import { fieldsOf, type StatementIndex } from '../analysis/statement';
import { refuse } from '../refusal';
import { alternativesOf, contextOf } from './context';
import { Flow } from './flow';
import type { Hazard } from './guards';
import { isNoArray, originsOf, riskOfExpression, type NullArrayRisk } from './values';

/** A value that is about to be stored: what computes it, whether it can be a NULL array, and where it goes from there. */
export interface StoredValue {
  column: string;
  expressions: Expression[];
  risk: NullArrayRisk;
  flow: Flow;
}

/** How storing would alter a value, if it would. Refuses an array inside a struct, which no guard reaches. */
export function hazardsOf(statement: StatementIndex, { column, expressions, risk, flow }: StoredValue): Hazard[] {
  const origins = sourcesOf(statement, expressions);
  for (const origin of origins) {
    const fields = structFields(origin);
    const rowColumns = statement.useOf(origin)?.kind === 'row' ? statement.useOf(origin)?.owner.inputs[0]?.shape.columns : [];
    const nested = [...fields.map(({ expression }) => expression), ...(rowColumns ?? []).flatMap((inner) => inner.expressions)];
    const array = sourcesOf(statement, nested).find((inner) => mayHoldNullElement(statement, inner));
    if (array) {
      refuse(
        'null-array',
        `The array ${statement.quote(array)} inside a struct may hold a NULL element, which a table rejects. Leave NULLs out, as with \`IGNORE NULLS\`.`,
      );
    }
    const field = fields.find((item) => isReadForNull(statement, item, flow));
    if (field) {
      refuse(
        'null-array',
        `${statement.quote(field)} may be a NULL array inside a struct, which a table stores as \`[]\`. Select it as a column of its own, or supply table facts.`,
      );
    }
  }
  const hasNullElements = origins.some((origin) => mayHoldNullElement(statement, origin));
  return hasNullElements || flow.mustKeepNull(risk) ? [{ column, hasNullElements }] : [];
}

export function hazardsOfExpression(statement: StatementIndex, column: string, expression: Expression, flow: Flow): Hazard[] {
  return hazardsOf(statement, { column, expressions: [expression], risk: riskOfExpression(statement, expression), flow });
}

/** The origins of a value, and of whatever it passes on: the branches of an `IF`, the parts of a concatenation. */
function sourcesOf(statement: StatementIndex, expressions: Expression[]): Expression[] {
  const origins = new Set(originsOf(statement, expressions));
  for (const origin of origins) {
    const shape =
      origin.kind === 'subquery' && origin.form === 'scalar' ? statement.resolution.shapes.get(origin.query) : undefined;
    const selected = shape?.isValueTable === false ? shape.columns[0]?.expressions : undefined;
    const parts =
      origin.kind === 'call' && /^ARRAY_(CONCAT|REVERSE|SLICE)/.test(origin.name)
        ? origin.args
        : (alternativesOf(origin) ?? selected);
    for (const part of originsOf(statement, parts ?? [])) origins.add(part);
  }
  return [...origins];
}

function mayHoldNullElement(statement: StatementIndex, array: Expression): boolean {
  const mayBeNull = (element: Expression): boolean => {
    const inner = unparenthesized(element);
    if (inner.kind === 'literal') return inner.type === 'NULL';
    if (inner.kind === 'call' && ['COALESCE', 'IFNULL'].includes(inner.name)) return inner.args.every(mayBeNull);
    return inner.kind !== 'struct' && statement.useOf(inner)?.kind !== 'row' && !isFilteredNotNull(statement, inner);
  };
  if (array.kind === 'array') return array.elements.some(mayBeNull);
  if (array.kind === 'call')
    return array.name === 'ARRAY_AGG' && !array.modifiers.includes('IGNORE NULLS') && array.args.some(mayBeNull);
  if (array.kind !== 'subquery' || array.form !== 'array') return false;
  const shape = statement.resolution.shapes.get(array.query);
  return shape?.isValueTable !== true && (shape?.columns[0]?.expressions.some(mayBeNull) ?? true);
}

/** Whether a `WHERE` drops the rows where a column is NULL: that of its own query, or of one that passes it on. */
function isFilteredNotNull(statement: StatementIndex, root: Expression): boolean {
  for (let expression: Expression | undefined = root; expression;) {
    const select = statement.ancestorsOf(expression).find(({ kind }) => kind === 'select');
    const signature = statement.signatureOf(expression);
    if (select?.kind !== 'select' || select.groupBy?.hasSets) return false;
    const isOnlyOf = (test: Expression): boolean =>
      statement.usesIn(test).every(({ path }) => statement.signatureOf(path) === signature);
    if (termsOf(select.where, 'AND').some((test) => isOnlyOf(test) && rejectsNull(statement, test))) return true;

    const use = statement.useOf(expression);
    const input = use?.kind === 'column' && fieldsOf(use).length === 0 ? soleOwner(use.owner) : undefined;
    if (!use || input?.query?.body.kind !== 'select' || nullingJoin(input)) return false;
    const earlier: Expression[] = columnOf(input.shape, use.name.key)?.expressions ?? [];
    // Through a `*` the expression is a deeper query's, and the joins between are not followed.
    expression = earlier.find((candidate) => statement.ancestorsOf(candidate)[1] === input.query?.body);
  }
  return false;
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
    .filter((read) => !contains(field, read) && contextOf(statement, read) !== 'scalar' && !isNoArray(statement, read))
    .some((read) => new Flow(statement).fromNode(read).mustKeepNull('real'));
}
