import { excerpt } from '../../format/figures';
import { hiddenFiltersOf } from '../../rewrites/day-ranges/hidden-filters';
import { otherTimeFiltersOf } from '../../rewrites/day-ranges/other-time';
import { fullScansOf } from '../../semantics/filters/pruning';
import { incrementalRunOf } from '../../semantics/models/own-model';
import { effectOfScan, savingOf, workOf, workOfOversight } from '../analysis/full-scans';
import { reportAt, type Rule } from '../rule';

const ADVICE = {
  or: (column: string) => [`A branch of this \`OR\` does not test ${column}`, `Add a range of ${column} with \`AND\``],
  column: (column: string) => [
    `This compares ${column} with another column`,
    `If the query needs only some partitions, add a constant range of ${column}`,
  ],
  'not-null': (column: string) => [
    `This keeps every value of ${column}`,
    `If the query needs only some partitions, add a constant range of ${column}`,
  ],
  'outer-join': () => [
    'A `LEFT JOIN` keeps the rows that fail its `ON`',
    'If you do not want those rows, move this condition to `WHERE`',
  ],
  window: (column: string) => [
    'This filter comes after a window function that needs the other rows too',
    `If the result does not depend on those rows, filter on ${column} before the window function`,
  ],
};

export const unprunableFilter: Rule = {
  name: 'unprunable-filter',
  title: 'A filter cannot prune partitions',
  severity: 'warning',
  rewrites: ['partition-range'],
  doc: {
    harm: 'The only filter on the partitioning column cannot be used for partition pruning, so BigQuery reads every partition. The rule needs table metadata, except for `_PARTITIONTIME` and `_PARTITIONDATE`. It reports a filter that:\n\n- wraps the column in arithmetic or in an unsupported function\n- compares the column with another column, or only rules out NULL\n- has an `OR` branch without the column\n- is in the `ON` of a `LEFT JOIN` that keeps the rows anyway\n- comes after a window function that needs the other rows\n- is on another time column, in a view or a model\n\nBigQuery lists these functions as supported, in any nesting: `DATE` or a cast to DATE, the `_DIFF` functions, the `_ADD`, `_SUB` and `_TRUNC` of a DATE or a TIMESTAMP, `EXTRACT` of `DATE` or `YEAR`, and `FORMAT_TIMESTAMP` with `%F`, `%Y-%m-%d` or `%Y%m%d`. `DATETIME_TRUNC` and conversions to DATETIME or TIMESTAMP are not on that list.',
    example: "SELECT id FROM shop.orders WHERE FORMAT_TIMESTAMP('%Y-%m', ordered_at) = '2026-03'",
    silent: ['The filter uses only supported functions'],
    hints: ['The size is unknown, and the filter only rules out NULL or compares columns'],
  },
  check(outer) {
    const { semantics } = incrementalRunOf(outer);
    return [
      ...hiddenFiltersOf(semantics).map((filter) => {
        const { node, column, input, isPartial } = filter;
        const harm = isPartial
          ? `BigQuery reads partitions of ${semantics.describe(input)} that the filter rules out`
          : effectOfScan(semantics, filter);
        const message = `This expression prevents partition pruning on ${excerpt(column)}, so ${harm}. Add a range filter on the column itself.`;
        return reportAt(node, message, {
          savedBytes: isPartial ? undefined : savingOf(semantics, filter),
          work: workOfOversight(semantics, filter),
        });
      }),
      ...otherTimeFiltersOf(semantics).flatMap((filter) => {
        const { input, column, times } = filter;
        // `missing-partition-filter` reports the other cases. Here only the date filter shows that part of the table is enough.
        const isOwnCase =
          semantics.isDefinition ||
          (semantics.context.model === 'whole' && !filter.isFilterRequired && input.metadata?.bytes === undefined);
        if (!isOwnCase || !times[0] || input.node.kind !== 'table') return [];
        const message = `The filter on ${semantics.quote(times[0].node)} skips no partition, so ${effectOfScan(semantics, filter)}. Add a range of the partitioning column ${excerpt(column)}.`;
        return reportAt(input.node.name, message, { savedBytes: savingOf(semantics, filter), work: workOf(semantics, filter) });
      }),
      ...fullScansOf(semantics).flatMap((scan) => {
        const { obstacle, column } = scan;
        if (!obstacle || obstacle.kind === 'subquery' || obstacle.kind === 'wrapped') return [];
        const savedBytes = savingOf(semantics, scan);
        const [cause, advice] = ADVICE[obstacle.kind](excerpt(column));
        return reportAt(obstacle.node, `${cause}, so ${effectOfScan(semantics, scan)}. ${advice}.`, {
          savedBytes,
          // A NULL check or a comparison of columns does not show that only some days are needed.
          work: workOf(semantics, scan),
          isMinor: !savedBytes && !scan.isFilterRequired && /^(not-null|column)$/.test(obstacle.kind),
        });
      }),
    ];
  },
};
