import { excerpt } from '../../format/figures';
import { joinedRangesIn } from '../../rewrites/day-ranges/joined-range';
import { incrementalRunOf } from '../../semantics/models/own-model';
import { isTemporary } from '../../semantics/script';
import { isLarge } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

const CALENDAR = /(^|[^a-z])(calendar|dates?|days|spine|dim|holidays?)([^a-z]|$)/i;

export const unsharedDateFilter: Rule = {
  name: 'unshared-date-filter',
  title: 'A date filter covers only one side of a join',
  severity: 'hint',
  rewrites: ['joined-range'],
  doc: {
    harm: 'Two inputs are joined on a date, and only one has a filter on it. BigQuery does not promise to carry that filter across a join, so it may read, group and shuffle all the history of the other. This needs no table metadata.',
    example:
      "WITH visits AS (SELECT DATE(clicked_at) AS day, COUNT(*) AS n FROM shop.clicks GROUP BY day)\nSELECT s.day, s.units, visits.n\nFROM shop.daily_sales AS s\nLEFT JOIN visits ON visits.day = s.day\nWHERE s.day >= '2026-03-01'",
    silent:
      'under 1 GiB, on a calendar or a temporary table, on a table that is partitioned by another column, and where `missing-partition-filter` or `unbounded-input` shows that the table is read whole',
  },
  check(outer) {
    const { semantics } = incrementalRunOf(outer);
    return joinedRangesIn(semantics).flatMap((site) => {
      const { input, column, isPossible } = site;
      const { node } = input;
      if (!isPossible || node.kind !== 'table' || !isLarge(semantics, input) || isTemporary(semantics.script, node.name))
        return [];
      if (CALENDAR.test(node.name.model ?? node.name.parts.at(-1) ?? '')) return [];
      const message = `${semantics.describe(input)} is joined on ${excerpt(column)} to rows that have a date filter, and has none itself, so BigQuery may read all of its history. Repeat the filter here.`;
      return reportAt(site, message);
    });
  },
};
