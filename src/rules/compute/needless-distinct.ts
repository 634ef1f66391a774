import { capitalized } from '../../format/figures';
import { removeDistinct } from '../../rewrites/rows/remove-distinct';
import { readsManyAt } from '../analysis/many-rows';
import { reportAt, type Rule } from '../rule';

export const needlessDistinct: Rule = {
  name: 'needless-distinct',
  title: 'A DISTINCT has no effect',
  severity: 'hint',
  rewrites: ['remove-distinct'],
  doc: {
    harm: '`DISTINCT` groups by every column. After a `GROUP BY` or a `QUALIFY ROW_NUMBER() … = 1` whose keys are all selected, over distinct rows that no join repeats, or before `UNION DISTINCT`, it changes nothing, and can cost a shuffle.',
    example: 'SELECT DISTINCT customer_id, COUNT(*) AS clicks FROM shop.clicks GROUP BY customer_id',
    silent: 'where the query reads no large table. A primary key is no proof, as BigQuery does not enforce it',
  },
  check: (semantics) =>
    removeDistinct.sites(semantics).flatMap((site) => {
      const message = `${capitalized(site.reason)}, so this \`DISTINCT\` changes nothing. Remove it.`;
      return readsManyAt(semantics, site.scope.node) ? reportAt(site, message) : [];
    }),
};
