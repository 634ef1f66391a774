import { removeOrderBy } from '../../rewrites/remove-order-by';
import { keepsRows } from '../../semantics/grouping';
import { fateOf } from '../../semantics/order';
import { selectsOf } from '../../semantics/readers';
import { isLarge } from '../analysis/sizes';
import { reportAt, type Rule, type Work } from '../rule';

export const needlessOrderBy: Rule = {
  name: 'needless-order-by',
  title: 'An ORDER BY has no effect',
  severity: 'info',
  rewrites: ['remove-order-by'],
  doc: {
    harm: "A subquery, a CTE or a table, such as a dbt or Dataform model's, has no order, so sorting its rows without `LIMIT` is wasted, and can run out of memory. The fix needs review where the rows reach the statement's result as they are, a model's table, or one that the script reads, since they may have come out sorted by luck.",
    example:
      'WITH seen AS (SELECT customer_id, page FROM shop.clicks ORDER BY clicked_at)\nSELECT page, COUNT(*) AS n FROM seen GROUP BY page',
    silent:
      'in `ARRAY(…)`, under a `LIMIT`, at the end of a view, over few rows, and before an `ARRAY_AGG`, `ROW_NUMBER`, `ROWS` frame or the like with no order of its own',
  },
  check: (semantics) =>
    removeOrderBy.sites(semantics).flatMap((sort) => {
      const { query } = sort;
      const scopes = selectsOf(semantics, query.body);
      if (!scopes.some(({ inputs }) => inputs.some((input) => isLarge(semantics, input)))) return [];
      const fate = fateOf(semantics, query);
      const advice = fate === 'shown' ? 'Sort in the outermost query, or not at all.' : 'Remove it.';
      const holder = fate === 'stored' ? 'A table' : 'A query inside another';
      // Groups are sorted after they have been reduced.
      const sorted = scopes.filter((scope) => keepsRows(semantics, scope));
      const work: Work = { measure: 'rows', inputs: sorted.flatMap(({ inputs }) => inputs) };
      const message = `${holder} keeps no order, so this sort is wasted. ${advice}`;
      return fate === 'kept' || fate === 'result' ? [] : reportAt(sort, message, { work });
    }),
};
