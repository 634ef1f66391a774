import { listed } from '../../format/figures';
import { dropUnusedJoin, matchesOnce } from '../../rewrites/rows/drop-unused-join';
import { ignoresRepeats } from '../../rewrites/joins/repeats';
import { nameOfItem, termsOf } from '../../syntax/predicates';
import { readsManyAt } from '../analysis/many-rows';
import { reportAt, type Rule } from '../rule';

export const unusedJoin: Rule = {
  name: 'unused-join',
  title: 'The columns of a joined table are never used',
  severity: 'info',
  rewrites: ['drop-unused-join'],
  doc: {
    harm: 'A `LEFT JOIN` whose columns nothing reads can only repeat rows. BigQuery cannot tell that it does not, unless keys are declared, so it still reads the table, bills its keys, and joins it.',
    example: 'SELECT DISTINCT o.id, o.total\nFROM shop.orders AS o\nLEFT JOIN shop.customers AS c ON c.id = o.customer_id',
    silent:
      'where the table has a primary key, and where the repeats may be meant: with an array, a join with no equality, or a `COUNT` or `SUM` of the joined rows',
  },
  check: (semantics) =>
    dropUnusedJoin.sites(semantics).flatMap((site) => {
      const { scope, join, input, items } = site;
      if (input.metadata?.primaryKey?.length || !readsManyAt(semantics, scope.node)) return [];
      const hasKey =
        join.using.length > 0 || termsOf(join.node.on, 'AND').some((term) => term.kind === 'binary' && term.operator === '=');
      const mayMeanRepeats = input.kind === 'array' || !hasKey || semantics.isAggregated(scope.node);
      if (mayMeanRepeats && !ignoresRepeats(semantics, scope) && !matchesOnce(semantics, site)) return [];
      const columns = listed(items.slice(0, 3).map((item) => semantics.quote(nameOfItem(item) ?? item)));
      const unread =
        items.length > 0 ? `is read only for columns that nothing uses, such as ${columns}` : 'gives the query no column';
      return reportAt(site, `${semantics.nameOf(input)} ${unread}, yet it is read and joined. Remove the join.`, {
        work: { measure: 'reads', inputs: [input] },
      });
    }),
};
