import { notExists } from '../../rewrites/not-exists';
import { isFilteredNotNull } from '../../semantics/filters/null-rejection';
import { selectsOf } from '../../semantics/readers';
import type { Scope } from '../../semantics/scope/model';
import { heaviestTableOf } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

export const notInSubquery: Rule = {
  name: 'not-in-subquery',
  title: 'NOT IN with a subquery has to check for NULL',
  severity: 'info',
  rewrites: ['not-exists'],
  doc: {
    harm: 'One NULL from the subquery makes `NOT IN` reject every row, so BigQuery must also look for one. `NOT EXISTS` is a plain anti-join.',
    example: 'SELECT id FROM shop.customers AS c WHERE c.id NOT IN (SELECT customer_id FROM shop.clicks)',
    silent: 'where the subquery reads no large table, or its `WHERE` rules out NULL',
  },
  check: (semantics) =>
    notExists.sites(semantics).flatMap((site) => {
      const scopes = selectsOf(semantics, site.subquery.query.body);
      const inputs = scopes.flatMap((scope) => scope.inputs);
      const givesNoNull = ({ node }: Scope): boolean =>
        node.kind === 'select' &&
        (node.items.some(({ expression }) => isFilteredNotNull(semantics, expression)) || semantics.isObscured(node));
      const message =
        'If the subquery gives one NULL, `NOT IN` keeps no row, and BigQuery does extra work to find out. Write `NOT EXISTS`.';
      return heaviestTableOf(semantics, inputs) && !scopes.every(givesNoNull)
        ? reportAt(site, message, { work: { measure: 'rows', inputs } })
        : [];
    }),
};
