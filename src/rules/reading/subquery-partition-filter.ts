import { excerpt } from '../../format/figures';
import { subqueryFiltersOf } from '../../semantics/filters/subquery-filters';
import { incrementalRunOf } from '../../semantics/models/own-model';
import { mayBeTime } from '../analysis/column-names';
import { harmOf, savingOf, workOf } from '../analysis/full-scans';
import { reportAt, type Rule } from '../rule';

export const subqueryPartitionFilter: Rule = {
  name: 'subquery-partition-filter',
  title: 'A partition filter depends on a subquery',
  severity: 'warning',
  rewrites: ['filter-variable'],
  doc: {
    harm: "Only a subquery limits the partitioning column or `_TABLE_SUFFIX`, as in an incremental model's `MAX(…) FROM {{ this }}`. BigQuery prunes by constant expressions, so it may read everything.",
    example: 'SELECT id FROM shop.orders WHERE ordered_at > (SELECT MAX(started_at) FROM shop.outages)',
    silent:
      'beside a constant filter on the same column, unless that is only a fixed first day in an incremental model, and where the subquery reads no table. Where the layout is unknown, a date that is compared with a `MAX` is a hint',
  },
  check(outer) {
    const { semantics } = incrementalRunOf(outer);
    const advice = semantics.isDefinition
      ? 'Add a constant range, or pass the value to a table function.'
      : "Put the subquery's value in a variable first, or add a constant range.";
    return subqueryFiltersOf(semantics).flatMap(({ input, column, scan, since, isGuess, subqueries: [first] }) => {
      if (isGuess) {
        const message = `A subquery is no constant to prune by. If ${semantics.describe(input)} is partitioned by ${excerpt(column)}, BigQuery reads all of it. ${advice}`;
        return mayBeTime(column) ? reportAt(first, message, { isMinor: true }) : [];
      }
      if (since) {
        const harm = `each run reads every partition of ${semantics.describe(input)} since ${semantics.quote(since)}`;
        return reportAt(
          first,
          `A subquery is no constant to prune by, so ${harm}. Put the subquery's value in a variable first, or add a recent first day.`,
          { work: { measure: 'reads', inputs: [input], mattersUnlessSmall: true } },
        );
      }
      const harm = scan ? harmOf(semantics, scan) : `BigQuery reads every table that matches ${semantics.describe(input)}`;
      return reportAt(first, `A subquery is no constant to prune by, so ${harm}. ${advice}`, {
        savedBytes: scan && savingOf(semantics, scan),
        work: scan && workOf(semantics, scan),
      });
    });
  },
};
