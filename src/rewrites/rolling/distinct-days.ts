import { isAggregatedInput } from '../../semantics/grouping';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { contains } from '../../syntax/range';
import { findAll } from '../../syntax/walk';
import { aggregatesOf, requireSumTypes } from '../aggregate-first/aggregates';
import { groupedJoin, isGroupedAlready, NOTES } from '../aggregate-first/grouped-join';
import { groupingOf } from '../aggregate-first/grouping';
import { requireRewritable, type Pairing } from '../joins/pairing';
import { typesWith } from '../joins/scale';
import { isUniqueOn } from '../joins/uniqueness';
import type { MajorRewrite, Proposal } from '../rewrite';
import { isShown, spannedJoinsIn, type Framing, type RollingJoin } from './sites';

/** Groups the counted input by its day and what is counted, as `aggregate-first` does by a key. */
export const distinctDays: MajorRewrite<Pairing & { input: Input }, Proposal> = {
  doc: {
    heading: 'Rolling COUNT(DISTINCT): deduplicate by day first',
    finds:
      "Use it for a `COUNT(DISTINCT …)` over a join on a range of days, such as 28-day active users. No window function computes that exactly, and the join copies every row to each day of its range. The rewrite first reduces the table to one row for each day and value, so fewer rows are copied. The count stays exact. The rewrite also applies to running totals that are grouped by a column of the joined table, such as each team's events so far.",
    examples: [
      "SELECT day, COUNT(DISTINCT k.customer_id) AS active\nFROM UNNEST(GENERATE_DATE_ARRAY('2026-01-01', '2026-06-30')) AS day\nJOIN shop.clicks AS k ON DATE(k.clicked_at) BETWEEN day - 27 AND day\nGROUP BY day",
    ],
    limits: [
      'The rewrite does not help if the table already has one row for each day and value.',
      'The range must compare dates.',
      'Any other aggregates must be ones that [aggregate-first](#aggregate-first) supports.',
    ],
  },
  searchesJoins: true,
  sites: (semantics, selects) =>
    spannedJoinsIn(semantics, selects).flatMap((site) => {
      const framing = site.framings.find(
        (each) => (isByDay(semantics, each) && countsDistinct(semantics, site, each)) || totalsToDate(semantics, site, each),
      );
      return framing && !isGroupedAlready(semantics, framing.input) && !isDistinctAlready(semantics, site, framing)
        ? { ...site, input: framing.input }
        : [];
    }),
  plan(semantics, site, options) {
    requireRewritable(semantics, site);
    const [aggregates, types] = [aggregatesOf(semantics, site), typesWith(semantics, options)];
    const grouping = groupingOf(semantics, types, site, site.input, aggregates);
    const ofSums = requireSumTypes(semantics, types, aggregates);
    const grouped = groupedJoin(semantics, types, site, [grouping], aggregates, NOTES.days);
    return {
      ...grouped,
      title: 'Deduplicate by day before the join',
      assumes: [...new Set([...grouped.assumes, ...ofSums])],
      benefit: {
        why: `The join copies only one row of ${semantics.nameOf(site.input)} for each day and value, instead of every row.`,
        unless: 'If each value already has about one row a day, it only adds a step.',
      },
    };
  },
  write: (_, proposal) => proposal,
};

/**
 * If the types are unknown, a `DATE_` function decides. A wrong guess affects only the speed, because the rows are grouped by
 * whatever is compared.
 */
export function isByDay(semantics: Semantics, { bounds }: Framing): boolean {
  const hasDateCall = bounds.some(({ term }) => findAll(term, 'call').some(({ name }) => name.startsWith('DATE_')));
  return bounds.every(({ framed, current }) => {
    const type = semantics.types.of(framed) ?? semantics.types.of(current);
    return type ? type.name === 'DATE' : hasDateCall;
  });
}

/** Whether an input already has one row for each day and counted value, so that grouping it again would remove no row. */
export function isDistinctAlready(semantics: Semantics, { scope }: RollingJoin, { input }: Framing): boolean {
  const totals = semantics.multiRowCallsOf(scope.node).filter(({ modifiers }) => !modifiers.includes('DISTINCT'));
  const keys = semantics.usesOf(input).filter(({ path }) => !totals.some((call) => contains(call, path)));
  return isUniqueOn(
    semantics,
    input,
    keys.map(({ name }) => name.key),
  );
}

export function countsDistinct(semantics: Semantics, { scope }: RollingJoin, { input }: Framing): boolean {
  return semantics
    .multiRowCallsOf(scope.node)
    .some((call) => call.name === 'COUNT' && call.modifiers.includes('DISTINCT') && semantics.ownersIn(call).has(input));
}

/**
 * Finds running totals that no window can compute, because they group by the input's own columns or count distinct values.
 * Bins do not help with an open range, so this is offered even if the type of the day is unknown.
 */
function totalsToDate(semantics: Semantics, site: RollingJoin, framing: Framing): boolean {
  const { bounds, input } = framing;
  const isOpen = new Set(bounds.map(({ operator }) => operator.charAt(0))).size === 1;
  const mayBeDay = bounds.every(({ framed }) => (semantics.types.of(framed)?.name ?? 'DATE') === 'DATE');
  const hasNoWindow = countsDistinct(semantics, site, framing) || isShown(semantics, site, framing);
  return (
    isOpen &&
    mayBeDay &&
    isAggregatedInput(semantics, input) &&
    hasNoWindow &&
    site.equalities.length + site.join.using.length === 0
  );
}
