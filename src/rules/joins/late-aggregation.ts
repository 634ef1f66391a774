import { formatCount } from '../../format/figures';
import { isAggregate, isMergeable } from '../../semantics/functions';
import { groupKeysOf } from '../../semantics/grouping';
import { columnKeyOf, comparisonsBetween, soleInputOf, soleJoinOf } from '../../semantics/joins/comparisons';
import { joinRange } from '../../semantics/joins/sites';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Expression } from '../../syntax/tree';
import { sidesBySize } from '../analysis/scale';
import { largestTableOf, MANY_ROWS } from '../analysis/sizes';
import { reportAt, type Rule, type Work } from '../rule';
import { isRewritten, pointerToRewrite } from './advice';

/** A smaller input is sent to every worker, and the join then shuffles nothing. */
const TOO_LARGE_TO_BROADCAST = 1_000_000;

export const lateAggregation: Rule = {
  name: 'late-aggregation',
  title: 'Rows could be aggregated before the join',
  severity: 'info',
  rewrites: ['aggregate-first'],
  doc: {
    harm: 'Every row of a large input is shuffled into a join and only then aggregated, although the aggregates need nothing from the other input. If you aggregate by the join key first, far fewer rows are joined.',
    example:
      'SELECT c.region, COUNT(k.page) AS clicks\nFROM shop.clicks AS k\nJOIN shop.customers AS c ON c.id = k.customer_id\nGROUP BY c.region',
    silent: [
      'The input has under 10 million rows, or under ten times the rows of the other input',
      'The other input has under a million rows',
    ],
    onlyIfNamed: ['Row counts are unknown, unless the query groups by the key of a join with a whole table'],
    hints: ['Row counts are unknown, and the two tables are not both [shown to be large](#severity)'],
  },
  check: (semantics) =>
    semantics.selectsToCheck.flatMap((scope) => {
      const pair = scope.node.groupBy && !scope.node.groupBy.hasSets ? soleJoinOf(scope) : undefined;
      if (!pair || !['INNER', 'LEFT', 'COMMA'].includes(pair.join.node.type) || isRewritten(semantics, pair.join)) return [];
      const { join, left, right } = pair;
      return [[left, right] as const, [right, left] as const]
        .flatMap(([measured, other]) => {
          const [table, otherTable] = [measured, other].map((input) => largestTableOf(semantics, [input]));
          if (!table || !otherTable || !couldComeFirst(semantics, scope, measured, other)) return [];
          const [rows, otherRows] = [table.metadata?.rows, otherTable.metadata?.rows];
          if ((rows ?? Infinity) < Math.max(MANY_ROWS, 10 * (otherRows ?? 0)) || (otherRows ?? Infinity) < TOO_LARGE_TO_BROADCAST)
            return [];
          const size = rows === undefined ? '' : `, up to ${formatCount(rows)},`;
          const message = `Every row of ${semantics.nameOf(measured)}${size} is joined before it is aggregated. ${pointerToRewrite(semantics, join, lateAggregation.rewrites) ?? 'Aggregate it by the join key first, and join the totals.'}`;
          // Without row counts, only the query's own groups show that a key has many rows. A join that filters should come
          // first.
          const isWhole =
            other === otherTable && semantics.conditionsOn(other).every(({ node }) => semantics.ownersIn(node).size > 1);
          const isShown =
            (rows !== undefined && otherRows !== undefined) || (isWhole && groupsByKey(semantics, scope, measured, other));
          // Known row counts have passed the limits above. Each table without a count needs evidence that it is large.
          const uncounted = [rows === undefined ? [measured] : [], otherRows === undefined ? [other] : []].flat();
          const inputs = isShown && uncounted.length > 1 ? sidesBySize(semantics, [measured], [other])[0].inputs : uncounted;
          const work: Work | undefined = inputs.length > 0 ? { measure: 'rows', inputs } : undefined;
          return reportAt(joinRange(semantics, join), message, { isGuess: !isShown, work });
        })
        .slice(0, 1);
    }),
};

/** Whether the aggregates can be merged and read only `measured`, and the groups come from the other input or the key. */
function couldComeFirst(semantics: Semantics, scope: SelectScope, measured: Input, other: Input): boolean {
  const equalities = comparisonsBetween(semantics, measured, other).filter(({ operator }) => operator === '=');
  const using = scope.joins.flatMap((join) => join.using);
  const across = conditionsOf(scope).filter(({ node }) => semantics.ownersIn(node).size > 1);
  if (equalities.length + using.length === 0 || across.length > equalities.length) return false;

  const aggregates = semantics.foldsOf(scope.node).filter(isAggregate);
  const measures = aggregates.filter((call) => semantics.columnsIn(call).length > 0);
  const keySignatures = equalities.map(({ first }) => semantics.signatureOf(first));
  const isKey = (key: Expression): boolean =>
    keySignatures.includes(semantics.signatureOf(key)) || using.some(({ name }) => name.key === semantics.useOf(key)?.name.key);
  const keys = groupKeysOf(semantics, scope.node);
  return (
    aggregates.every(isMergeable) &&
    (measures.length > 0 || (aggregates.length > 0 && keys.some((key) => !isKey(key)))) &&
    measures.every((call) => soleInputOf(semantics, call) === measured) &&
    (keys.every((key) => isKey(key) || soleInputOf(semantics, key) === other) ||
      (measures.length > 0 && groupsByKey(semantics, scope, measured, other)))
  );
}

/** Whether every column of the join's key is among the groups, so that aggregating first leaves about as few rows as the result has. */
function groupsByKey(semantics: Semantics, scope: SelectScope, measured: Input, other: Input): boolean {
  const keys = groupKeysOf(semantics, scope.node);
  const isGrouped = (key: Expression): boolean => keys.some((each) => semantics.signatureOf(each) === semantics.signatureOf(key));
  return (
    comparisonsBetween(semantics, measured, other).every(({ first, second }) => isGrouped(first) || isGrouped(second)) &&
    scope.joins.every(({ using }) => using.every(({ name }) => keys.some((key) => columnKeyOf(semantics, key) === name.key)))
  );
}
