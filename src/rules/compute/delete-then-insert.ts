import { tablesOf } from '../../semantics/script';
import { isTarget } from '../../semantics/targets';
import { tableKeyOf } from '../../semantics/units';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import { firstFrom } from '../../syntax/range';
import { mayBeTime } from '../analysis/column-names';
import { reportAt, type Rule } from '../rule';

export const deleteThenInsert: Rule = {
  name: 'delete-then-insert',
  title: 'One MERGE can replace a DELETE and an INSERT',
  severity: 'hint',
  doc: {
    harm: 'A `DELETE` removes the keys that a source table has, and an `INSERT` then adds the rows of that source. These are two jobs that both read the source, and the rows are missing between them. If the key is unique in both tables, one `MERGE` does the same.',
    example:
      'DELETE shop.customers WHERE id IN (SELECT id FROM shop.signups);\nINSERT shop.customers (id, region) SELECT id, region FROM shop.signups',
    better:
      'MERGE shop.customers AS c USING shop.signups AS s ON c.id = s.id\nWHEN MATCHED THEN UPDATE SET region = s.region\nWHEN NOT MATCHED THEN INSERT (id, region) VALUES (id, region)',
    silent: ['The `DELETE` picks rows by a date, so it replaces whole days'],
  },
  looksAround: ({ statement }) => statement.kind === 'delete',
  check(semantics) {
    const { node, script } = semantics;
    if (node.kind !== 'delete') return [];
    const next = script.units[firstFrom(script.units, node.end, ({ statement }) => statement.start)];
    if (next?.statement.kind !== 'insert' || tableKeyOf(next.statement.target) !== tableKeyOf(node.target.name)) return [];
    if (next.ancestors.at(-1) !== semantics.unit.ancestors.at(-1)) return [];
    const inserted = new Set(tablesOf(next).map(({ name }) => tableKeyOf(name)));
    const isByKey = termsOf(node.where, 'AND')
      .map(unparenthesized)
      .some(
        (test) =>
          test.kind === 'in' &&
          test.form === 'subquery' &&
          !test.negated &&
          !semantics.columnsIn(test.operand).every(({ name }) => mayBeTime(name.key)) &&
          semantics
            .inputsIn(test)
            .some((input) => !isTarget(input) && input.node.kind === 'table' && inserted.has(tableKeyOf(input.node.name))),
      );
    const message = 'This `DELETE` and the `INSERT` after it replace rows in two jobs. If the key is unique, use one `MERGE`.';
    return isByKey ? [reportAt(semantics.tokenAt(node.start), message)] : [];
  },
};
