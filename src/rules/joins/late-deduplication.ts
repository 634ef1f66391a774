import { listed } from '../../format/figures';
import { topWindowOf } from '../../semantics/grouping';
import { columnKeyOf, soleInputOf } from '../../semantics/joins/comparisons';
import { joinRange } from '../../semantics/joins/sites';
import { shapeOfSelect, starsOf } from '../../semantics/readers';
import type { Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Select } from '../../syntax/tree';
import { laterDeduplicationOf } from '../analysis/deduplication';
import { isLarge } from '../analysis/sizes';
import { reportAt, type Report, type Rule } from '../rule';
import { discardedMatchesIn, repeatingJoinsOf } from './discarded-matches';
import { repeatedRowsIn } from './repeated-rows';

/** A `DISTINCT` of fewer columns more likely lists keys than removes the duplicates of a join. */
const MANY_COLUMNS = 15;
const MOST_NAMED = 3;

export const lateDeduplication: Rule = {
  name: 'late-deduplication',
  title: 'Duplicates could be removed before the join',
  severity: 'hint',
  rewrites: ['semi-join', 'exists-filter', 'aggregate-first'],
  doc: {
    harm: 'A join may repeat rows, and a `DISTINCT` of many columns or a `QUALIFY` removes the duplicates afterwards. BigQuery first builds every duplicate row, and then shuffles all columns again. Neither step is needed if the input has one row for each key before the join.\n\nThe rule also reports two joins that have a fix: a join that only filters rows that are deduplicated afterwards, and a self-join whose aggregates all ignore duplicates, such as `COUNT(DISTINCT …)`.\n\nAnd it reports single events, orders or items that are joined for a few of their columns, in a query that ignores duplicates. The distinct rows of those columns are far fewer.',
    example:
      'SELECT c.id, c.region, o.total\nFROM shop.customers AS c\nLEFT JOIN shop.orders AS o ON o.customer_id = c.id\nQUALIFY ROW_NUMBER() OVER (PARTITION BY c.id ORDER BY o.ordered_at DESC) = 1',
    better:
      'SELECT c.id, c.region, o.total\nFROM shop.customers AS c\nLEFT JOIN (\n  SELECT customer_id, total FROM shop.orders\n  QUALIFY ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY ordered_at DESC) = 1\n) AS o ON o.customer_id = c.id',
    silent: [
      `The \`DISTINCT\` has fewer than ${MANY_COLUMNS} columns`,
      'The `DISTINCT` selects the `id` of each joined input',
      'The join has a range condition',
      "A join that only filters is on the table's own id",
      'The SQL shows that each joined input has one row for its key',
    ],
  },
  check: (semantics) =>
    semantics.selects.flatMap((scope) => {
      const { node: select, joins, inputs } = scope;
      if (joins.length === 0 || !inputs[0]) return [];
      if (!isLarge(semantics, inputs[0])) return repeatedRowsIn(semantics, scope);
      const discarded = discardedMatchesIn(semantics, scope);
      if (discarded.length > 0) return discarded;
      if (semantics.isAggregated(select)) return repeatedRowsIn(semantics, scope);
      const report = select.qualify ? rankedAfterJoin(semantics, scope) : wideDistinct(semantics, scope);
      return report ? { fixedBy: [], ...report } : repeatedRowsIn(semantics, scope);
    }),
};

function isWide(semantics: Semantics, select: Select): boolean {
  if (starsOf(select).length === 0) return select.items.length >= MANY_COLUMNS;
  const { columns, unknownRuns } = shapeOfSelect(semantics, select);
  return unknownRuns > 0 || columns.length >= MANY_COLUMNS;
}

export function wideDistinct(semantics: Semantics, scope: SelectScope): Report | undefined {
  // Windows under `DISTINCT` make repeats of their own.
  if (!isWide(semantics, scope.node) || semantics.multiRowCallsOf(scope.node).length > 0) return undefined;
  const isOperand = semantics.parentOf(scope.node)?.kind === 'set-operation';
  const select = scope.node.distinct ? scope.node : isOperand ? undefined : laterDeduplicationOf(semantics, scope)?.node;
  if (!select?.distinct || !isWide(semantics, select) || semantics.multiRowCallsOf(select).length > 0) return undefined;
  const hasStar = starsOf(select).length > 0;
  const harm = `This \`DISTINCT\` shuffles ${hasStar ? 'every column' : `all ${select.items.length} columns`} of every joined row.`;
  const place = semantics.tokenAt(select.start, 1);
  const { array } = unusedArrayOf(semantics, scope) ?? {};
  if (array)
    return reportAt(
      place,
      `${harm} Each row is repeated for every element of ${semantics.quote(array)}, which the query does not use. Replace that \`UNNEST\` with a test that \`ARRAY_LENGTH\` is above 0.`,
    );
  // Rows that differ in the selected `id` of an input are not duplicates of each other.
  const selectsIdOf = (input: Input): boolean =>
    scope.node.items.some(
      ({ expression }) => columnKeyOf(semantics, expression) === 'id' && soleInputOf(semantics, expression) === input,
    );
  const names = repeatingJoinsOf(semantics, scope).flatMap(({ input }) => (selectsIdOf(input) ? [] : semantics.nameOf(input)));
  if (names.length === 0) return undefined;
  const suspects =
    names.length > MOST_NAMED ? `one of the ${names.length} joined inputs` : listed(names).replace(/ and (?=`[^`]*`$)/, ' or ');
  const message = `${harm} If all its duplicates come from ${suspects}, join only the distinct rows of the columns that you use from that input, and remove the \`DISTINCT\`.`;
  return reportAt(place, message);
}

/** Returns a cross-joined array whose elements and offsets nothing reads. */
function unusedArrayOf(semantics: Semantics, { joins, inputs }: SelectScope): Input | undefined {
  if (joins.some(({ node }) => node.using ?? node.natural)) return undefined;
  return joins
    .flatMap(({ node, middle }) => (node.type === 'LEFT' || node.on ? [] : (inputs[middle] ?? [])))
    .find((input) => input.array && !semantics.isStarred(input) && semantics.usesOf(input).length === 0);
}

/** Reports a `QUALIFY` that keeps one row for each row of an input, ordered by the columns of another input. */
function rankedAfterJoin(semantics: Semantics, scope: SelectScope): Report | undefined {
  const { partitionBy = [], orderBy = [] } = topWindowOf(semantics, scope.node) ?? {};
  const [ranked, another] = new Set(orderBy.map(({ expression }) => soleInputOf(semantics, expression)));
  const isApart =
    partitionBy.length > 0 && partitionBy.every((key) => ![undefined, ranked].includes(soleInputOf(semantics, key)));
  if (!ranked || another || !isApart) return undefined;
  const found = repeatingJoinsOf(semantics, scope).find(({ input }) => input === ranked);
  // Another condition on its columns decides which of its rows is the first.
  const isTested = semantics.conditionsOn(ranked).some(({ node, join }) => !join && semantics.ownersIn(node).size > 1);
  const message = `Every matching row of ${semantics.nameOf(ranked)} is joined, and \`QUALIFY\` then keeps one. Keep one row for each key of ${semantics.nameOf(ranked)} before the join.`;
  return found && !isTested ? reportAt(joinRange(semantics, found.join), message) : undefined;
}
