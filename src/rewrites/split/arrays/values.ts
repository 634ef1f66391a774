import { memoized, once, weaklyMemoized } from '../../../format/collections';
import { mayGiveArray } from '../../../semantics/functions';
import { inputsUnder, selectsOf, starsOf } from '../../../semantics/readers';
import { nullingJoin, usingSidesOf } from '../../../semantics/scope/conditions';
import { columnOf, soleOwner, type Input, type NameUse } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { fieldsOf } from '../../../semantics/statement-index';
import { isStoredTable } from '../../../semantics/storage';
import { isUntyped } from '../../../semantics/types/supertype';
import { unparenthesized } from '../../../syntax/predicates';
import type { Expression, Query } from '../../../syntax/tree';
import { contextOf, partsOf } from './context';

/** Whether a value can be a NULL array. A table never contains one, but a name that looks like a table may be a view. */
export type NullArrayRisk = 'none' | 'if-view' | 'real';

/** Past this many steps through columns and operands, the answer is the cautious one. */
const MAX_STEPS = 2000;

export function riskOfExpression(semantics: Semantics, expression: Expression): NullArrayRisk {
  const inner = unparenthesized(expression);
  const isNeverNull = inner.kind === 'array' || (inner.kind === 'subquery' && inner.form === 'array');
  if (isNeverNull || isNoArray(semantics, expression)) return 'none';
  const use = semantics.useOf(expression);
  if (use?.kind !== 'column') return 'real';
  // A field of a NULL struct is NULL, even in a table.
  if (fieldsOf(use).length > 0) return 'real';
  return use.owner.certain ? riskAfterJoins(semantics, use.owner.inputs, use.name.key) : riskOfUnplaced(semantics, use);
}

/** If a view returns a NULL array in a column of unknown owner, staging has already stopped the script. */
function riskOfUnplaced(semantics: Semantics, { owner: { inputs }, name: { key } }: NameUse): NullArrayRisk {
  const isScalar = inputs
    .slice(0, 1)
    .flatMap((input) => semantics.usesOfColumn(input, key))
    .some((use) => use.owner.inputs === inputs && showsScalar(semantics, use));
  const isReal = (input: Input): boolean => riskAfterJoins(semantics, [input], key) === 'real';
  return !isScalar && risksIn(semantics).riskyAmong(inputs).some(isReal) ? 'real' : 'none';
}

/** The risk for a column of one of these inputs, after the joins of their query. */
export function riskAfterJoins(semantics: Semantics, inputs: Input[], key: string): NullArrayRisk {
  const risks = inputs.map((input) =>
    nullingJoin(input) && !isNoArrayColumn(semantics, input, key) ? 'real' : riskOfColumn(semantics, input, key),
  );
  return risks.includes('real') ? 'real' : risks.includes('if-view') ? 'if-view' : 'none';
}

/** The risk for a column as its input returns it, before any join of this query. */
export function riskOfColumn(semantics: Semantics, input: Input, key: string): NullArrayRisk {
  return once(risksIn(semantics).known(input), key, () => findRiskOfColumn(semantics, input, key));
}

const risksIn = memoized((semantics: Semantics) => ({
  known: weaklyMemoized<Input, Map<string, NullArrayRisk>>(() => new Map()),
  ofPassedColumn: weaklyMemoized((input: Input) => riskOfPassedColumn(semantics, input)),
  riskyAmong: weaklyMemoized((inputs: Input[]) => inputs.filter((input) => mayHaveRealRisk(semantics, input))),
}));

function mayHaveRealRisk(semantics: Semantics, input: Input): boolean {
  if (nullingJoin(input) ?? input.shape.columns.length > 0) return true;
  return input.kind !== 'table' && risksIn(semantics).ofPassedColumn(input) === 'real';
}

function findRiskOfColumn(semantics: Semantics, input: Input, key: string): NullArrayRisk {
  const column = columnOf(input.shape, key);
  if (isNoArrayColumn(semantics, input, key)) return 'none';
  if (input.kind === 'table') return isStoredTable(semantics, input) ? 'none' : input.metadata && column ? 'real' : 'if-view';

  const passesTableColumn = originsOf(semantics, column?.expressions ?? []).every((origin) => {
    const use = semantics.useOf(origin);
    return use?.kind === 'column' && fieldsOf(use).length === 0;
  });
  return passesTableColumn ? risksIn(semantics).ofPassedColumn(input) : 'real';
}

/** The risk for any table column that an input's queries pass on unchanged. */
function riskOfPassedColumn(semantics: Semantics, input: Input): NullArrayRisk {
  const under = inputsUnder(semantics, [input]).slice(1);
  const isPlain = ({ query }: Input): boolean => !query?.pipes.length;
  const hasGroupingSets = under.some(({ scope: { node } }) => node.kind === 'select' && node.groupBy?.hasSets);
  if (!input.query || hasGroupingSets || under.some((inner) => nullingJoin(inner))) return 'real';
  const passesStoredColumns = (inner: Input): boolean =>
    inner.kind === 'table'
      ? isStoredTable(semantics, inner)
      : inner.query !== undefined && isPlain(inner) && !hasStructStar(semantics, inner.query);
  return [input, ...under].every(passesStoredColumns) ? 'none' : 'if-view';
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
  const type = isUntyped(root) ? undefined : semantics.types.of(root);
  if (type) return type.name !== 'ARRAY';
  const reached = new Set<Expression>([root]);
  for (const expression of reached) {
    const inner = unparenthesized(expression);
    if (reached.size > MAX_STEPS) return false;
    if (provesNoArray(semantics, inner)) return true;
    const scalarItem =
      inner.kind === 'subquery' && inner.form === 'scalar' ? semantics.resolution.shapes.get(inner.query)?.columns[0] : undefined;
    for (const next of partsOf(inner) ?? scalarItem?.expressions ?? earlierExpressions(semantics.useOf(inner))) reached.add(next);
  }
  return false;
}

function isNoArrayColumn(semantics: Semantics, input: Input, key: string): boolean {
  const column = columnOf(input.shape, key);
  const type = semantics.types.ofColumn(input, key);
  if (type) return type.name !== 'ARRAY';
  if (usedAsScalar(semantics, input, key)) return true;
  return column?.expressions.some((expression) => isNoArray(semantics, expression)) ?? false;
}

function provesNoArray(semantics: Semantics, expression: Expression): boolean {
  if (partsOf(expression)) return false;
  switch (expression.kind) {
    case 'path': {
      const use = semantics.useOf(expression);
      const input = use?.kind === 'column' ? soleOwner(use.owner) : undefined;
      const type = semantics.types.of(expression);
      if (type) return type.name !== 'ARRAY';
      if (use?.kind === 'row') return !input?.shape.isValueTable || input.kind === 'array';
      return use !== undefined && input !== undefined && usedAsScalar(semantics, input, use.name.key, fieldsOf(use));
    }
    case 'literal':
      return expression.type !== 'NULL';
    case 'cast':
      return expression.type.name !== 'ARRAY';
    case 'call':
      return !mayGiveArray(expression);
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
  if (fields.length === 0 && usingSidesOf(input).some(({ name }) => name.key === key)) return true;
  return semantics.usesOfColumn(input, key).some((use) => showsScalar(semantics, use, fields));
}

/** Whether a use shows that its column, or one of that column's fields, is not an array. */
function showsScalar(semantics: Semantics, use: NameUse, fields: string[] = []): boolean {
  const path = fieldsOf(use);
  if (fields.some((field, index) => path[index] !== field)) return false;
  return path.length > fields.length || contextOf(semantics, use.path) === 'scalar';
}

function earlierExpressions(use: NameUse | undefined): Expression[] {
  if (use?.item) return [use.item.expression];
  if (use?.kind !== 'column' || fieldsOf(use).length > 0) return [];
  const { inputs, certain } = use.owner;
  return (certain ? inputs : withKnownColumns(inputs)).flatMap((input) => columnOf(input.shape, use.name.key)?.expressions ?? []);
}

const withKnownColumns = memoized((inputs: Input[]) => inputs.filter(({ shape }) => shape.columns.length > 0));

/** Whether an input may return arrays that the SQL does not show: from a view, or from the fields of a struct. */
export function mayHideArray(semantics: Semantics, input: Input): boolean {
  const mayBeView = (inner: Input): boolean =>
    inner.kind === 'table' ? !isStoredTable(semantics, inner) : inner.kind === 'computed';
  return inputsUnder(semantics, [input]).some(mayBeView) || givesFields(semantics, input);
}

/** Whether some of an input's columns may be the fields of a struct, under names that are not followed. */
export function givesFields(semantics: Semantics, input: Input): boolean {
  return inputsUnder(semantics, [input], (_, outer) => outer.shape.unknownRuns > 0).some(
    ({ kind, query, shape }) => shape.unknownRuns > 0 && (kind === 'array' || (query && hasStructStar(semantics, query))),
  );
}

/** The fields of a NULL struct are NULL, even in a table. */
function hasStructStar(semantics: Semantics, { body }: Query): boolean {
  return selectsOf(semantics, body).some(
    ({ node }) => node.kind === 'select' && starsOf(node).some((star) => !semantics.resolution.stars.has(star)),
  );
}

/** The origins of a value, and of whatever it passes on: the branches of an `IF`, the parts of a concatenation. */
export function sourcesOf(semantics: Semantics, expressions: Expression[]): Expression[] {
  const origins = new Set(originsOf(semantics, expressions));
  for (const origin of origins) {
    const shape =
      origin.kind === 'subquery' && origin.form === 'scalar' ? semantics.resolution.shapes.get(origin.query) : undefined;
    const selected = shape?.isValueTable === false ? shape.columns[0]?.expressions : undefined;
    const parts =
      origin.kind === 'call' && /^ARRAY_(CONCAT|REVERSE|SLICE)/.test(origin.name)
        ? origin.args
        : origin.kind === 'cast' && origin.type.name === 'ARRAY'
          ? [origin.operand]
          : (partsOf(origin) ?? selected);
    for (const part of originsOf(semantics, parts ?? [])) origins.add(part);
  }
  return [...origins];
}
