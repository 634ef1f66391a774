import { replacing } from '../../syntax/edit';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression, In, Select, Subquery } from '../../syntax/tree';
import { heaviestTableOf, selectsOf } from '../analysis/sizes';
import type { Semantics } from '../../semantics/semantics';
import { reportAt, type Fix, type Rule } from '../rule';

export const notInSubquery: Rule = {
  name: 'not-in-subquery',
  severity: 'info',
  doc: {
    harm: 'One NULL from the subquery makes `NOT IN` reject every row, so BigQuery must also look for one. `NOT EXISTS` is a plain anti-join.',
    example: 'SELECT id FROM shop.customers AS c WHERE c.id NOT IN (SELECT customer_id FROM shop.clicks)',
    silent: 'where the subquery reads no large table, or rules out NULL with `IS NOT NULL`',
  },
  check: (semantics) =>
    semantics.all('in').flatMap((test) => {
      const [subquery] = test.values;
      const parent = semantics.parentOf(test);
      const not = parent?.kind === 'unary' && parent.operator === 'NOT' ? parent : undefined;
      if (
        test.negated === (not !== undefined) ||
        test.operator !== 'IN' ||
        test.form !== 'subquery' ||
        subquery?.kind !== 'subquery'
      )
        return [];
      const scopes = selectsOf(semantics, subquery.query.body);
      const readsMany = heaviestTableOf(
        semantics,
        scopes.flatMap(({ inputs }) => inputs),
      );
      if (
        !readsMany ||
        scopes.every(({ node }) => node.kind === 'select' && (excludesNull(semantics, node) || semantics.isObscured(node)))
      )
        return [];
      const message =
        'If the subquery gives one NULL, `NOT IN` keeps no row, and BigQuery does extra work to find out. Write `NOT EXISTS`.';
      const keyword = {
        start: not?.start ?? semantics.tokenAt(test.operand.end).start,
        end: semantics.tokenAt(subquery.start, -1).end,
      };
      return reportAt(keyword, message, { fix: () => asNotExists(semantics, not ?? test, test, subquery) });
    }),
};

function excludesNull(semantics: Semantics, { items: [item], where }: Select): boolean {
  const value = item && semantics.signatureOf(item.expression);
  return termsOf(where, 'AND')
    .map(unparenthesized)
    .some((term) => term.kind === 'is' && term.negated && term.test === 'NULL' && semantics.signatureOf(term.operand) === value);
}

/** The subquery stays whole and shows one new name, so none of its columns can capture a name of the outer value. */
function asNotExists(semantics: Semantics, whole: Expression, test: In, subquery: Subquery): Fix | undefined {
  const { body, pipes, orderBy } = subquery.query;
  const [item, another] = body.kind === 'select' && !body.valueTable && pipes.length === 0 ? body.items : [];
  // BigQuery cannot turn a correlated subquery into a join in every clause.
  const holder = semantics.holderOf(test);
  const where = holder?.kind === 'select' ? holder.where : 'where' in semantics.node ? semantics.node.where : undefined;
  const isFilter = termsOf(where, 'AND').some((term) => unparenthesized(term) === whole);
  if (!item || another || item.expression.kind === 'star' || !isFilter || orderBy.length > 0) return undefined;

  const { sql } = semantics;
  const name = item.alias ? semantics.textOf(item.alias) : semantics.unusedName('excluded');
  if (
    item.alias &&
    semantics.tokensIn(test.operand).some((token) => semantics.textOf(token).toLowerCase() === name.toLowerCase())
  )
    return undefined;
  return {
    title: 'Write NOT EXISTS',
    review: 'It keeps the rows that `NOT IN` dropped for a NULL: in the subquery, or in the tested value.',
    edits: [
      replacing({ start: whole.start, end: subquery.start }, sql`NOT EXISTS (SELECT 1 FROM `),
      ...(item.alias ? [] : [replacing({ start: item.end, end: item.end }, sql` AS ${name}`)]),
      replacing({ start: subquery.end, end: whole.end }, sql` WHERE ${name} = ${semantics.textOf(test.operand)})`),
    ],
  };
}
