import { unparenthesized } from '../../../syntax/predicates';
import { contains } from '../../../syntax/range';
import { nullingJoin } from '../../../semantics/scope/conditions';
import { columnOf, soleOwner, type Input, type NameUse } from '../../../semantics/scope/model';
import { metadataOf } from '../../../semantics/scope/shapes';
import type { Expression, Node } from '../../../syntax/tree';
import { traitsOfCall } from '../analysis/calls';
import type { Semantics } from '../../../semantics/semantics';
import { fieldsOf } from '../../../semantics/statement-index';
import { alternativesOf, contextOf } from './context';

/** Whether a value can be a NULL array. A table never holds one, but what looks like a table may be a view. */
export type NullArrayRisk = 'none' | 'if-view' | 'real';

const GIVES_ARRAY =
  /^(ARRAY_(?!LENGTH|TO_STRING|FIRST|LAST|INCLUDES)\w+|GENERATE_\w*ARRAY|\w+_ARRAY|SPLIT|REGEXP_EXTRACT_ALL|TO_CODE_POINTS|APPROX_(QUANTILES|TOP_\w+)|JSON_KEYS|ST_DUMP\w*|ST_INTERIORRINGS|S2_COVERINGCELLIDS|TEXT_ANALYZE|BAG_OF_WORDS|TF_IDF|KLL_QUANTILES\.(EXTRACT|MERGE)_(INT|FLOAT)64|(ML|AI)\..*)$/;
/** Past this many steps through columns and operands, the answer is the cautious one. */
const MAX_STEPS = 2000;

export function riskOfExpression(semantics: Semantics, expression: Expression): NullArrayRisk {
  const inner = unparenthesized(expression);
  const isNeverNull = inner.kind === 'array' || (inner.kind === 'subquery' && inner.form === 'array');
  if (isNeverNull || isNoArray(semantics, expression)) return 'none';
  const use = semantics.useOf(expression);
  if (use?.kind !== 'column') return 'real';
  // A field of a NULL struct is NULL, even in a table.
  return fieldsOf(use).length > 0 ? 'real' : riskAfterJoins(semantics, use.owner.inputs, use.name.key);
}

/** Of a column that is one of these inputs', once the joins of their query are done. */
export function riskAfterJoins(semantics: Semantics, inputs: Input[], key: string): NullArrayRisk {
  const risks = inputs.map((input) =>
    nullingJoin(input) && !isNoArrayColumn(semantics, input, key) ? 'real' : riskOfColumn(semantics, input, key),
  );
  return risks.includes('real') ? 'real' : risks.includes('if-view') ? 'if-view' : 'none';
}

/** Of a column as its input gives it, before any join of this query. */
export function riskOfColumn(semantics: Semantics, input: Input, key: string): NullArrayRisk {
  const column = columnOf(input.shape, key);
  if (isNoArrayColumn(semantics, input, key)) return 'none';
  if (input.kind === 'table') return input.metadata?.type === 'TABLE' ? 'none' : input.metadata && column ? 'real' : 'if-view';

  const passesTableColumn = originsOf(semantics, column?.expressions ?? []).every((origin) => {
    const use = semantics.useOf(origin);
    return use?.kind === 'column' && fieldsOf(use).length === 0;
  });
  return input.query && passesTableColumn && !hasOuterJoin(semantics, input) ? 'if-view' : 'real';
}

/** The expressions that compute a value, followed through the columns of CTEs and subqueries. */
export function originsOf(semantics: Semantics, expressions: Expression[]): Expression[] {
  const reached = new Set(expressions);
  const origins: Expression[] = [];
  for (const expression of reached) {
    const earlier = earlierExpressions(semantics.useOf(expression));
    if (earlier.length === 0) origins.push(unparenthesized(expression));
    for (const next of earlier) reached.add(next);
  }
  return origins;
}

/** Whether the SQL or table metadata prove that an expression is not an array. One proof among its alternatives will do. */
export function isNoArray(semantics: Semantics, root: Expression): boolean {
  const reached = new Set<Expression>([root]);
  for (const expression of reached) {
    const inner = unparenthesized(expression);
    if (reached.size > MAX_STEPS) return false;
    if (provesNoArray(semantics, inner)) return true;
    const scalarItem =
      inner.kind === 'subquery' && inner.form === 'scalar' ? semantics.resolution.shapes.get(inner.query)?.columns[0] : undefined;
    for (const next of alternativesOf(inner) ?? scalarItem?.expressions ?? earlierExpressions(semantics.useOf(inner)))
      reached.add(next);
  }
  return false;
}

function isNoArrayColumn(semantics: Semantics, input: Input, key: string): boolean {
  const column = columnOf(input.shape, key);
  if (column?.metadata?.repeated === false || usedAsScalar(semantics, input, key)) return true;
  return column?.expressions.some((expression) => isNoArray(semantics, expression)) ?? false;
}

function provesNoArray(semantics: Semantics, expression: Expression): boolean {
  if (alternativesOf(expression)) return false;
  switch (expression.kind) {
    case 'path': {
      const use = semantics.useOf(expression);
      const input = use?.kind === 'column' ? soleOwner(use.owner) : undefined;
      if (use?.kind === 'row' || use?.kind === 'clock' || metadataOf(expression, semantics.resolution)?.repeated === false)
        return true;
      return use !== undefined && input !== undefined && usedAsScalar(semantics, input, use.name.key, fieldsOf(use));
    }
    case 'literal':
      return expression.type !== 'NULL';
    case 'cast':
      return expression.type.name !== 'ARRAY';
    case 'call':
      return !GIVES_ARRAY.test(expression.name) && !traitsOfCall(expression, semantics.script).isUserDefined;
    case 'subquery':
      return (
        expression.form === 'exists' ||
        (expression.form === 'scalar' && semantics.resolution.shapes.get(expression.query)?.isValueTable === true)
      );
    default:
      return !['array', 'field', 'parameter', 'system-variable', 'with-expression'].includes(expression.kind);
  }
}

function usedAsScalar(semantics: Semantics, input: Input, key: string, fields: string[] = []): boolean {
  const isJoinKey = input.scope.joins.some(({ using }) =>
    using.some(({ name, left, right }) => name.key === key && [...left.inputs, ...right.inputs].includes(input)),
  );
  if (isJoinKey && fields.length === 0) return true;
  return semantics.usesOf(input).some((use) => {
    const path = fieldsOf(use);
    if (use.kind !== 'column' || use.name.key !== key || fields.some((field, index) => path[index] !== field)) return false;
    return path.length > fields.length || contextOf(semantics, use.path) === 'scalar';
  });
}

function earlierExpressions(use: NameUse | undefined): Expression[] {
  if (use?.item) return [use.item.expression];
  if (use?.kind !== 'column' || fieldsOf(use).length > 0) return [];
  return use.owner.inputs.flatMap((input) => columnOf(input.shape, use.name.key)?.expressions ?? []);
}

/** Whether an outer join inside a CTE or subquery, or inside those it reads, can make its columns NULL. */
function hasOuterJoin(semantics: Semantics, { query }: Input): boolean {
  const reached = new Set<Node>(query ? [query] : []);
  for (const node of reached) {
    for (const input of semantics.inputs) {
      if (!contains(node, input.node)) continue;
      if (nullingJoin(input)) return true;
      if (input.cte) reached.add(input.cte);
    }
  }
  return false;
}
