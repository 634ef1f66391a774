import { lastWriteBefore } from '../../semantics/last-writes';
import { tablesOf } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { isTarget } from '../../semantics/targets';
import { tableKeyOf } from '../../semantics/units';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import { firstFrom } from '../../syntax/range';
import type { Delete } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { mayBeTime } from '../analysis/column-names';
import { reportAt, type Report, type Rule } from '../rule';

export const deleteThenInsert: Rule = {
  name: 'delete-then-insert',
  title: 'One MERGE can replace two statements',
  severity: 'hint',
  doc: {
    harm: 'A `DELETE` removes the keys that a source table has, and an `INSERT` then adds the rows of that source. These are two jobs that both read the source, and the rows are missing between them. If the key is unique in both tables, one `MERGE` does the same.\n\nThe rule also reports a `DELETE` after a `MERGE` that removes the rows which the `MERGE` did not update. `WHEN NOT MATCHED BY SOURCE THEN DELETE` does that in the same pass.',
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
    const leftovers = leftoversAfterMerge(semantics, node);
    if (leftovers) return [leftovers];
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

/** Reports a `DELETE` of the rows that lack the latest value of a time that the `MERGE` before it sets, or that its source lacks. */
function leftoversAfterMerge(semantics: Semantics, node: Delete): Report | undefined {
  const merge = lastWriteBefore(semantics.script, semantics.unit);
  if (merge?.kind !== 'merge' || merge.clauses.some(({ rows }) => rows === 'target')) return undefined;
  const updates = merge.clauses.flatMap(({ rows, operands }) =>
    rows === 'matched' ? operands.map((part) => semantics.textOf(part)) : [],
  );
  const source = merge.source.kind === 'table' ? tableKeyOf(merge.source.name) : undefined;
  const picksLeftovers = termsOf(node.where, 'AND')
    .map(unparenthesized)
    .some((test) => {
      const tables = semantics
        .inputsIn(test)
        .flatMap((input) => (input.node.kind === 'table' ? tableKeyOf(input.node.name) : []));
      const isNegated = (test.kind === 'in' && test.negated) || (test.kind === 'unary' && test.operator === 'NOT');
      if (isNegated) return tables.length === 1 && tables[0] === source;
      if (test.kind !== 'binary' || !/^(<>?|!=)$/.test(test.operator) || tables[0] !== tableKeyOf(node.target.name)) return false;
      const time = semantics.useOf(test.left)?.name.key ?? '';
      const isSet = updates.some((update) => update.toLowerCase().split(/\W+/).includes(time));
      return (
        isSet &&
        test.right.kind === 'subquery' &&
        findAll(test.right, 'call')
          .map(({ name }) => name)
          .join() === 'MAX'
      );
    });
  const message = `This \`DELETE\` reads ${semantics.quote(node.target.name)} again to remove the rows that the \`MERGE\` before it did not update. Remove them in that \`MERGE\`, with \`WHEN NOT MATCHED BY SOURCE\`. Check first that its source is not empty.`;
  return picksLeftovers ? reportAt(semantics.tokenAt(node.start), message) : undefined;
}
