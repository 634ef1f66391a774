import { excerpt } from '../../format/figures';
import { passedName } from '../../semantics/filters/bounds';
import { comparisonsIn, MIRRORED, soleInputOf } from '../../semantics/joins/comparisons';
import { plainSelectOf } from '../../semantics/readers';
import { conditionsOf } from '../../semantics/scope/conditions';
import { columnOf, type Input, type Scope } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { RowChange } from '../../semantics/targets';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression, Merge } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { assumedOfClause, isFixedWith } from '../joins/templates';
import { readsClock } from '../moments';
import { refuse } from '../refusal';
import { refuseExpectedMove, refuseIngestionTime, refuseMovingValue } from './moving-rows';

/** A value of the source that limits the partitions of the rows that it can match. */
export interface Limit {
  /** The partitioning column, perhaps converted to a date. Undefined if the condition does not name it. */
  tested?: Expression;
  /** `=`, `>=` or `<=`, from the target to the source. */
  operator: string;
  /** An expression, or the name of a column. */
  value: Expression | string;
  matchesNulls?: boolean;
}

export interface Limits {
  source: Input;
  limits: Limit[];
  /** The term of the statement's condition that the range goes after. */
  anchor: Expression;
  assumes: string[];
}

/**
 * Returns the limits that the statement's condition implies for the target's partitions, or else those that its `INSERT`
 * suggests.
 */
export function limitsOf(semantics: Semantics, node: RowChange, target: Input, column: string): Limits {
  const condition = node.kind === 'merge' ? node.on : node.where;
  const terms = termsOf(condition, 'AND').filter((term) => isFixedWith(semantics, node, term));
  const [, source, another] = target.scope.inputs;
  if (another) refuse('query-shape', 'The `FROM` joins several tables. Put them in one subquery first.');
  const candidates = terms.flatMap((term) => {
    const inner = existsScopeOf(semantics, term);
    const input = inner ? inner.inputs[0] : source;
    const tests = inner ? conditionsOf(inner).map((each) => each.node) : [term];
    const limits = tests
      .filter((test) => input && isFixedWith(semantics, node, test))
      .flatMap((test) => limitsIn(semantics, test, target, column, input));
    return input && limits.length > 0
      ? { source: input, limits, anchor: term, clauses: [condition, ...(inner?.filters ?? [])] }
      : [];
  });
  const best =
    candidates.find(({ limits }) => limits.some(({ operator }) => operator === '=')) ??
    candidates.find(({ limits }) => limits.some(({ operator }) => operator === '>='));
  if (best) {
    const all = candidates.filter((each) => each.source === best.source).flatMap(({ limits }) => limits);
    const first = (operator: string): Limit[] => all.filter((limit) => limit.operator === operator).slice(0, 1);
    const limits = first('=').length > 0 ? first('=') : [...first('>='), ...first('<=')];
    return { ...best, limits, assumes: best.clauses.flatMap((clause) => assumedOfClause(semantics, clause)) };
  }

  const [anchor] = terms;
  const value = node.kind === 'merge' && source && anchor ? insertedValue(semantics, node, source, column) : undefined;
  if (!value || !source || !anchor || node.kind !== 'merge')
    refuse(
      'query-shape',
      `The statement does not compare or fill the target's ${excerpt(column)} with a value from the source, so no range can be derived.`,
    );
  refuseIngestionTime(column);
  refuseExpectedMove(semantics, node, target, column, source);
  const keys = typeof value === 'string' ? [value.toLowerCase()] : semantics.columnsIn(value).map(({ name }) => name.key);
  for (const key of keys) refuseMovingValue(semantics, source.query, key);
  // `INSERT ROW` goes by position, whatever the source calls its columns.
  const naming =
    typeof value === 'string' && !showsColumn(semantics, source, value.toLowerCase())
      ? [`The source has a column named ${excerpt(column)}. Otherwise the script fails before it changes anything.`]
      : [];
  const assumption = `A row's ${excerpt(column)} never changes: it has the same value in the source and in the target. Otherwise the row can be missed and inserted a second time.`;
  return {
    source,
    limits: [{ operator: '=', value, matchesNulls: true }],
    anchor,
    assumes: [assumption, ...naming, ...assumedOfClause(semantics, condition)],
  };
}

/** Returns the scope of an `EXISTS` that is true only if a row of its single input passes its `WHERE`. */
function existsScopeOf(semantics: Semantics, term: Expression): Scope | undefined {
  const test = unparenthesized(term);
  const query = test.kind === 'subquery' && test.form === 'exists' && !test.query.with ? test.query : undefined;
  const scope = plainSelectOf(semantics, { query });
  return scope?.inputs.length === 1 && !semantics.isAggregated(scope.node) ? scope : undefined;
}

function limitsIn(semantics: Semantics, term: Expression, target: Input, column: string, source: Input | undefined): Limit[] {
  const isTested = (side: Expression): boolean =>
    soleInputOf(semantics, side) === target && passedName(semantics, side)?.name.key === column.toLowerCase();
  const equal = equalOrBothNull(semantics, term);
  return (equal ? [{ ...equal, operator: '=' }] : comparisonsIn({ node: term })).flatMap(({ first, operator, second }) => {
    const [tested, value, turned] = isTested(first) ? [first, second, operator] : [second, first, MIRRORED[operator] ?? operator];
    if (!isTested(tested) || !isSourceValue(semantics, value, source)) return [];
    return { tested, value, operator: turned === '=' ? turned : `${turned.charAt(0)}=`, matchesNulls: equal !== undefined };
  });
}

/** `a IS NOT DISTINCT FROM b`, or the same with `OR`. */
function equalOrBothNull(semantics: Semantics, term: Expression): { first: Expression; second: Expression } | undefined {
  const branches = termsOf(term, 'OR').map(unparenthesized);
  const test = branches.find((branch) => branch.kind === 'binary');
  if (!test) return undefined;
  const sides = { first: test.left, second: test.right };
  if (branches.length === 1) return test.operator === 'IS NOT DISTINCT FROM' ? sides : undefined;
  const nulls = branches
    .filter((branch) => branch !== test)
    .flatMap((branch) => termsOf(branch, 'AND').map(unparenthesized))
    .flatMap((each) => (each.kind === 'is' && each.test === 'NULL' && !each.negated ? semantics.signatureOf(each.operand) : []));
  const areBothNull =
    branches.length === 2 && [test.left, test.right].every((side) => nulls.includes(semantics.signatureOf(side)));
  return test.operator === '=' && areBothNull ? sides : undefined;
}

/** Whether an expression depends only on a row of the source, and has the same value in a later statement. */
function isSourceValue(semantics: Semantics, value: Expression, source: Input | undefined): boolean {
  return (
    source !== undefined &&
    soleInputOf(semantics, value) === source &&
    semantics.isRepeatable(value) &&
    !readsClock(semantics, value) &&
    findAll(value, 'subquery').length + findAll(value, 'template').length === 0
  );
}

/** Returns the value that a new row gets for its partitioning column, or the source's column of that name. */
function insertedValue(semantics: Semantics, { clauses }: Merge, source: Input, column: string): Limit['value'] | undefined {
  // A row that the range hid would count as gone from the source.
  if (clauses.some(({ rows }) => rows === 'target')) return undefined;
  const key = column.toLowerCase();
  const written = clauses.flatMap(({ columns, operands }) => operands[columns.findIndex((name) => name.key === key)] ?? []);
  if (written.length > 0) {
    const [value, another] = new Map(written.map((each) => [semantics.signatureOf(each), each])).values();
    return value && !another && isSourceValue(semantics, value, source) ? value : undefined;
  }
  const hasColumn =
    showsColumn(semantics, source, key) ||
    (source.shape.unknownRuns > 0 && clauses.some(({ action, operands }) => action === 'INSERT' && operands.length === 0));
  return hasColumn ? column : undefined;
}

function showsColumn(semantics: Semantics, source: Input, key: string): boolean {
  return (
    columnOf(source.shape, key) !== undefined ||
    semantics.usesOfColumn(source, key).some(({ path }) => soleInputOf(semantics, path) === source)
  );
}
