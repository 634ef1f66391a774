import { excerpt } from '../../format/figures';
import { hiddenFiltersOf } from '../../rewrites/day-ranges/hidden-filters';
import { otherTimeFiltersOf } from '../../rewrites/day-ranges/other-time';
import { fullScansOf } from '../../semantics/filters/pruning';
import { incrementalRunOf } from '../../semantics/models/own-model';
import { harmOf, savingOf, workOf } from '../analysis/full-scans';
import { reportAt, type Rule } from '../rule';

const ADVICE = {
  or: (column: string) => [`A branch of this \`OR\` does not test ${column}`, `Add a range of ${column} with \`AND\``],
  column: (column: string) => [`This compares ${column} with another column`, `Add a constant range of ${column}`],
  'not-null': (column: string) => [`This keeps every value of ${column}`, `Add a constant range of ${column}`],
  'outer-join': () => ['A `LEFT JOIN` keeps the rows that fail its `ON`', 'If you do not want them, move this test to `WHERE`'],
  window: (column: string) => [
    'This filter comes after a window function that needs the other rows too',
    `If the window can do without them, filter on ${column} before it`,
  ],
};

export const unprunableFilter: Rule = {
  name: 'unprunable-filter',
  title: 'A filter cannot prune partitions',
  severity: 'warning',
  rewrites: ['partition-range'],
  doc: {
    harm: 'The only filter on the partitioning column cannot skip partitions: it wraps the column in arithmetic or an unsupported function, compares it with another column, has an `OR` branch without it, or only rules out NULL. Or it comes too late: in the `ON` of a `LEFT JOIN` that keeps the rows anyway, or after a window function that needs them. In a view or a model, it also marks a table that is filtered only by another time column. It needs table metadata, except for `_PARTITIONTIME` and `_PARTITIONDATE`.',
    example: "SELECT id FROM shop.orders WHERE FORMAT_TIMESTAMP('%Y-%m', ordered_at) = '2026-03'",
    silent:
      'on what BigQuery lists as pruning, in any nesting: `DATE` or a cast to it, the `_DIFF` functions, the `_ADD`, `_SUB` and `_TRUNC` of a DATE or a TIMESTAMP, `EXTRACT` of `DATE` or `YEAR`, and `FORMAT_TIMESTAMP` with `%F`, `%Y-%m-%d` or `%Y%m%d`. `DATETIME_TRUNC`, and a conversion to DATETIME or TIMESTAMP, are not on that list. Without a size, it is a hint where the filter only rules out NULL or compares columns',
  },
  check(outer) {
    const { semantics } = incrementalRunOf(outer);
    return [
      ...hiddenFiltersOf(semantics).map((filter) => {
        const { node, column, input, isPartial } = filter;
        const harm = isPartial
          ? `BigQuery reads partitions of ${semantics.describe(input)} that it rules out`
          : harmOf(semantics, filter);
        const message = `This hides ${excerpt(column)} from pruning, so ${harm}. Add a range of the bare column.`;
        return reportAt(node, message, { savedBytes: isPartial ? undefined : savingOf(semantics, filter) });
      }),
      ...otherTimeFiltersOf(semantics).flatMap((filter) => {
        const { input, column, times } = filter;
        // Elsewhere `missing-partition-filter` says it. Here only the dates show that not all of the table is wanted.
        const isLeftToUs =
          semantics.isDefinition ||
          (semantics.context.model === 'whole' && !filter.isFilterRequired && input.metadata?.bytes === undefined);
        if (!isLeftToUs || !times[0] || input.node.kind !== 'table') return [];
        const message = `The filter on ${semantics.quote(times[0].node)} skips nothing, so ${harmOf(semantics, filter)}. Add a range of ${excerpt(column)}, which it is partitioned on.`;
        return reportAt(input.node.name, message, { savedBytes: savingOf(semantics, filter) });
      }),
      ...fullScansOf(semantics).flatMap((scan) => {
        const { obstacle, column } = scan;
        if (!obstacle || obstacle.kind === 'subquery' || obstacle.kind === 'wrapped') return [];
        const savedBytes = savingOf(semantics, scan);
        const [cause, advice] = ADVICE[obstacle.kind](excerpt(column));
        return reportAt(obstacle.node, `${cause}, so ${harmOf(semantics, scan)}. ${advice}.`, {
          savedBytes,
          // Neither is a sign that only some days are wanted.
          work: workOf(semantics, scan),
          isMinor: !savedBytes && !scan.isFilterRequired && /^(not-null|column)$/.test(obstacle.kind),
        });
      }),
    ];
  },
};
