import { listed } from '../../format/figures';
import { topWindowOf } from '../../semantics/grouping';
import { soleInputOf } from '../../semantics/joins/comparisons';
import { joinRange } from '../../semantics/joins/sites';
import { starsOf } from '../../semantics/readers';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Select } from '../../syntax/tree';
import { laterDeduplicationOf } from '../analysis/deduplication';
import { isLarge } from '../analysis/sizes';
import { reportAt, type Report, type Rule } from '../rule';
import { discardedMatchesIn, repeatingJoinsOf } from './discarded-matches';

/** A `DISTINCT` of fewer columns more likely lists keys than removes the duplicates of a join. */
const MANY_COLUMNS = 15;
const MOST_NAMED = 3;

export const lateDeduplication: Rule = {
  name: 'late-deduplication',
  title: 'Duplicates could be removed before the join',
  severity: 'hint',
  rewrites: ['semi-join', 'exists-filter', 'aggregate-first'],
  doc: {
    harm: 'A join may repeat rows, and a `DISTINCT` of many columns or a `QUALIFY` removes the duplicates afterwards. BigQuery first builds every duplicate row, and then shuffles all columns again. Neither step is needed if the input has one row for each key before the join.\n\nThe rule also reports two joins that have a fix: a join that only filters rows that are deduplicated afterwards, and a self-join whose aggregates all ignore duplicates, such as `COUNT(DISTINCT …)`.',
    example:
      'SELECT c.id, c.region, o.total\nFROM shop.customers AS c\nLEFT JOIN shop.orders AS o ON o.customer_id = c.id\nQUALIFY ROW_NUMBER() OVER (PARTITION BY c.id ORDER BY o.ordered_at DESC) = 1',
    better:
      'SELECT c.id, c.region, o.total\nFROM shop.customers AS c\nLEFT JOIN (\n  SELECT customer_id, total FROM shop.orders\n  QUALIFY ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY ordered_at DESC) = 1\n) AS o ON o.customer_id = c.id',
    silent: [
      `The \`DISTINCT\` has fewer than ${MANY_COLUMNS} columns and no \`*\``,
      'The join has a range condition',
      "A join that only filters is on the table's own id",
      'The SQL shows that each joined input has one row for its key',
    ],
  },
  check: (semantics) =>
    semantics.selects.flatMap((scope) => {
      const { node: select, joins, inputs } = scope;
      if (joins.length === 0 || !inputs[0] || !isLarge(semantics, inputs[0])) return [];
      const discarded = discardedMatchesIn(semantics, scope);
      if (discarded.length > 0 || semantics.isAggregated(select)) return discarded;
      const report = select.qualify ? rankedAfterJoin(semantics, scope) : wideDistinct(semantics, scope);
      return report ? { fixedBy: [], ...report } : [];
    }),
};

function isWide(select: Select): boolean {
  return select.items.length >= MANY_COLUMNS || starsOf(select).length > 0;
}

export function wideDistinct(semantics: Semantics, scope: SelectScope): Report | undefined {
  // Windows under `DISTINCT` make repeats of their own.
  if (!isWide(scope.node) || semantics.multiRowCallsOf(scope.node).length > 0) return undefined;
  const isOperand = semantics.parentOf(scope.node)?.kind === 'set-operation';
  const select = scope.node.distinct ? scope.node : isOperand ? undefined : laterDeduplicationOf(semantics, scope)?.node;
  if (!select?.distinct || !isWide(select) || semantics.multiRowCallsOf(select).length > 0) return undefined;
  const hasStar = starsOf(select).length > 0;
  const names = repeatingJoinsOf(semantics, scope).map(({ input }) => semantics.nameOf(input));
  if (names.length === 0) return undefined;
  const suspects =
    names.length > MOST_NAMED ? `one of the ${names.length} joined inputs` : listed(names).replace(/ and (?=`[^`]*`$)/, ' or ');
  const message = `This \`DISTINCT\` shuffles ${hasStar ? 'every column' : `all ${select.items.length} columns`} of every joined row. If it removes duplicates that come from ${suspects}, reduce that input to one row for each key before the join, and remove the \`DISTINCT\`.`;
  return reportAt(semantics.tokenAt(select.start, 1), message);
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
