import { formatCount } from '../../format/figures';
import { bestAt } from '../../rewrites/attempts';
import { isAggregate, isMergeable } from '../../semantics/functions';
import { groupKeysOf } from '../../semantics/grouping';
import { columnKeyOf, comparisonsBetween, soleInputOf, soleJoinOf } from '../../semantics/joins/comparisons';
import { joinRange, startOf } from '../../semantics/joins/sites';
import { inputsUnder, plainSelectOf } from '../../semantics/readers';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input, ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { contains } from '../../syntax/range';
import type { Expression } from '../../syntax/tree';
import { sidesBySize } from '../analysis/scale';
import { isLarge, largestTableOf, MANY_ROWS } from '../analysis/sizes';
import { reportAt, type Report, type Rule, type Work } from '../rule';
import { isRewritten, pointerTo, pointerToRewrite } from './advice';
import { keysOf, spareKeysOf } from './spare-keys';
import { summedPairsIn } from './summed-pairs';
import { variationOf } from './varying-keys';

/** A smaller input is sent to every worker, and the join then shuffles nothing. */
const TOO_LARGE_TO_BROADCAST = 1_000_000;

export const lateAggregation: Rule = {
  name: 'late-aggregation',
  title: 'Rows could be aggregated before the join',
  severity: 'info',
  rewrites: ['aggregate-first'],
  doc: {
    harm: 'Every row of a large input is shuffled into a join and only then aggregated, although the aggregates need nothing from the other input. If you aggregate by the join key first, far fewer rows are joined. That matters most if the other input has several rows for a key, because the join then copies each row before it is summed.\n\nThe rule also reports a query that sums columns of both sides of a join, if the joined side is grouped by more columns than the query uses.',
    example:
      'SELECT c.region, COUNT(k.page) AS clicks\nFROM shop.clicks AS k\nJOIN shop.customers AS c ON c.id = k.customer_id\nGROUP BY c.region',
    silent: [
      'The input has under 10 million rows, or under ten times the rows of the other input',
      'The other input has under a million rows',
    ],
    onlyIfNamed: [
      'Row counts are unknown, unless the query groups by the key of a join with a whole table, or the `DISTINCT` or `GROUP BY` of the other input suggests several rows for a key',
    ],
    hints: ['Row counts are unknown, and the two tables are not both [shown to be large](#severity)'],
  },
  check: (semantics, showsGuesses) =>
    semantics.selectsToCheck.flatMap((scope) => {
      const summed = summedPairsIn(semantics, scope);
      if (summed.length > 0) return summed;
      const pair = scope.node.groupBy && !scope.node.groupBy.hasSets ? soleJoinOf(scope) : undefined;
      if (!pair || !['INNER', 'LEFT', 'COMMA'].includes(pair.join.node.type) || isRewritten(semantics, pair.join)) return [];
      const { join, left, right } = pair;
      return [[left, right] as const, [right, left] as const]
        .flatMap(([measured, other]) => {
          const [table, otherTable] = [measured, other].map((input) => largestTableOf(semantics, [input]));
          if (table && !otherTable) return fanOutAt(semantics, scope, join, measured, other);
          if (!table || !otherTable || !couldComeFirst(semantics, scope, measured, other)) return [];
          const [rows, otherRows] = [table.metadata?.rows, otherTable.metadata?.rows];
          if ((rows ?? Infinity) < Math.max(MANY_ROWS, 10 * (otherRows ?? 0)) || (otherRows ?? Infinity) < TOO_LARGE_TO_BROADCAST)
            return [];
          // Without row counts, only the query's own groups show that a key has many rows. A join that filters should come
          // first.
          const isWhole = inputsUnder(semantics, [other]).every(
            (input) =>
              (input === other || input.scope.inputs.length === 1) &&
              semantics.conditionsOn(input).every(({ node }) => semantics.ownersIn(node).size > 1),
          );
          // A CTE may be a short list, which is likely if the query groups by more than its key.
          const isTotalOfKey = (): boolean =>
            groupKeysOf(semantics, scope.node).length === 1 &&
            bestAt(semantics, startOf(join), ['aggregate-first']) !== undefined;
          const isShown =
            (rows !== undefined && otherRows !== undefined) ||
            (isWhole && groupsByKey(semantics, scope, measured, other) && (other === otherTable || isTotalOfKey()));
          // Known row counts have passed the limits above. Each table without a count needs evidence that it is large.
          const uncounted = [rows === undefined ? [measured] : [], otherRows === undefined ? [other] : []].flat();
          const inputs = isShown && uncounted.length > 1 ? sidesBySize(semantics, [measured], [other])[0].inputs : uncounted;
          const work: Work | undefined = inputs.length > 0 ? { measure: 'rows', inputs } : undefined;
          const size = rows === undefined ? '' : `, up to ${formatCount(rows)},`;
          const pointer = isShown || showsGuesses ? pointerToRewrite(semantics, join, lateAggregation.rewrites) : undefined;
          const message = `Every row of ${semantics.nameOf(measured)}${size} is joined before it is aggregated. ${pointer ?? 'Aggregate it by the join key first, and join the totals.'}`;
          return reportAt(joinRange(semantics, join), message, { isGuess: !isShown, work });
        })
        .slice(0, 1);
    }),
};

/** Reports rows that are copied to each group of the other input that has their key, and only then aggregated. */
function fanOutAt(semantics: Semantics, scope: SelectScope, join: ScopedJoin, measured: Input, other: Input): Report[] {
  const inner = join.node.type !== 'LEFT' && isLarge(semantics, other) ? plainSelectOf(semantics, other) : undefined;
  const sums = semantics.multiRowCallsOf(scope.node).filter(({ name }) => name === 'SUM' || name === 'AVG');
  if (!inner || sums.length === 0 || sums.some((call) => soleInputOf(semantics, call) !== measured)) return [];
  // `multiplying-join` reports an input that only filters, because its copies are likely a mistake.
  if (semantics.usesOf(other).every(({ path }) => contains(join.node, path))) return [];
  const keys = comparisonsBetween(semantics, measured, other).flatMap(({ second }) => columnKeyOf(semantics, second) ?? []);
  const spare = spareKeysOf(semantics, other, inner, join, keys);
  const variation = spare[0] && variationOf(semantics, inner, spare);
  // Distinct pairs usually link two things many to many. Wider rows usually describe the key.
  const isLink = variation === 'unknown' && keysOf(semantics, inner.node).length === 2;
  if (!spare[0] || !(isLink || variation === 'varies')) return [];
  const fix = bestAt(semantics, startOf(join), ['aggregate-first']);
  if (!fix) return [];
  const message = `Every row of ${semantics.nameOf(measured)} is copied to each ${semantics.quote(spare[0])} that has its key, and only then aggregated. ${pointerTo(fix)}`;
  return [reportAt(joinRange(semantics, join), message, { work: { measure: 'rows', inputs: [measured] } })];
}

/** Whether the aggregates can be merged and read only `measured`, and the groups come from the other input or the key. */
function couldComeFirst(semantics: Semantics, scope: SelectScope, measured: Input, other: Input): boolean {
  const equalities = comparisonsBetween(semantics, measured, other).filter(({ operator }) => operator === '=');
  const using = scope.joins.flatMap((join) => join.using);
  const across = conditionsOf(scope).filter(({ node }) => semantics.ownersIn(node).size > 1);
  if (equalities.length + using.length === 0 || across.length > equalities.length) return false;

  const aggregates = semantics.multiRowCallsOf(scope.node).filter(isAggregate);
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
