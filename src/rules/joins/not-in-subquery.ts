import { notExists } from '../../rewrites/not-exists';
import { isFilteredNotNull } from '../../semantics/filters/null-rejection';
import { selectsOf } from '../../semantics/readers';
import type { Scope } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Expression } from '../../syntax/tree';
import { heaviestTableOf } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

export const notInSubquery: Rule = {
  name: 'not-in-subquery',
  title: 'NOT IN with a subquery has to check for NULL',
  severity: 'info',
  rewrites: ['not-exists'],
  doc: {
    harm: 'If the subquery returns one NULL, `NOT IN` rejects every row, so BigQuery must also look for a NULL. `NOT EXISTS` is a plain anti-join.',
    example: 'SELECT id FROM shop.customers AS c WHERE c.id NOT IN (SELECT customer_id FROM shop.clicks)',
    silent: [
      'The subquery reads no large table',
      'The `WHERE` of the subquery rules out NULL',
      'The `NOT IN` computes a value, such as in a `CASE`, and filters no rows',
    ],
  },
  check: (semantics) =>
    notExists.sites(semantics).flatMap((site) => {
      const scopes = selectsOf(semantics, site.subquery.query.body);
      const inputs = scopes.flatMap((scope) => scope.inputs);
      const returnsNoNull = ({ node }: Scope): boolean =>
        node.kind === 'select' &&
        (node.items.some(({ expression }) => isFilteredNotNull(semantics, expression)) || semantics.isObscured(node));
      const message =
        'If the subquery returns a NULL, `NOT IN` keeps no row, and BigQuery does extra work to check for that. Write `NOT EXISTS`. That also keeps the rows whose tested value is NULL.';
      return filtersRows(semantics, site.whole) && heaviestTableOf(semantics, inputs) && !scopes.every(returnsNoNull)
        ? reportAt(site, message, { work: { measure: 'rows', inputs } })
        : [];
    }),
};

/** Whether a test is a condition, or is combined into one with `AND` and `OR`. Elsewhere its NULL is a value that may be needed. */
function filtersRows(semantics: Semantics, test: Expression): boolean {
  const user = semantics.ancestorsOf(test).find(({ kind }) => kind !== 'logical' && kind !== 'parenthesized');
  return user !== undefined && !['item', 'case', 'call', 'unary', 'is', 'cast'].includes(user.kind);
}
