import { findAll } from './tree';

/** Why BigQuery would reject a resolved statement that the engine accepts, if it would. */
export function restrictionOn(statement) {
  const ctes = new Map(findAll(statement, 'WithEntry').map((entry) => [entry.withQueryName, entry.withSubquery]));
  const readsTable = (node) =>
    findAll(node, 'TableScan').length > 0 ||
    findAll(node, 'WithRefScan').some(({ withQueryName }) => readsTable(ctes.get(withQueryName)));

  for (const join of findAll(statement, 'JoinScan').filter(({ joinExpr }) => joinExpr)) {
    if (readsTable(join.joinExpr)) return 'Unsupported subquery with table in join predicate';
    if (join.joinType === 'FULL' && join.joinExpr.kind !== 'Literal' && !hasKey(join.joinExpr, join))
      return 'FULL OUTER JOIN cannot be used without a condition that is an equality of fields from both sides of the join';
  }
  for (const limit of findAll(statement, 'LimitOffsetScan')) {
    if (readsTable(limit) && isCorrelated(limit))
      return 'Correlated subqueries that reference other tables are not supported unless they can be de-correlated';
  }
  return undefined;
}

function hasKey(condition, join) {
  const operands = condition.argumentList;
  switch (condition.function?.name) {
    case 'ZetaSQL:$and':
      return operands.some((operand) => hasKey(operand, join));
    case 'ZetaSQL:$equal':
      return (
        operands
          .map((operand) => sideOf(operand, join))
          .sort()
          .join() === 'left,right'
      );
    // `a = b OR (a IS NULL AND b IS NULL)` counts as a key.
    case 'ZetaSQL:$or':
      return operands.length === 2 && operands.some((operand) => hasKey(operand, join)) && operands.some(testsForNulls);
    default:
      return false;
  }
}

function testsForNulls(condition) {
  return (
    condition.function?.name === 'ZetaSQL:$and' &&
    condition.argumentList.every((test) => test.function?.name === 'ZetaSQL:$is_null')
  );
}

function sideOf(expression, { leftScan, rightScan }) {
  const used = new Set(findAll(expression, 'ColumnRef').map(({ column }) => column.columnId));
  const uses = (scan) => scan.columnList.some(({ columnId }) => used.has(columnId));
  return `${uses(leftScan) ? 'left' : ''}${uses(rightScan) ? 'right' : ''}`;
}

/** A column that is correlated only for a subquery inside `scan` is among that subquery's parameters, unmarked. */
function isCorrelated(scan) {
  const passed = findAll(scan, 'SubqueryExpr').flatMap(({ parameterList }) => parameterList.filter((each) => !each.isCorrelated));
  const own = new Set(passed.map(({ column }) => column.columnId));
  return findAll(scan, 'ColumnRef').some((reference) => reference.isCorrelated && !own.has(reference.column.columnId));
}
