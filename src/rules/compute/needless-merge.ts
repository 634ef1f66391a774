import { plainInsert } from '../../rewrites/plain-insert';
import { fillsEmptyTable } from '../../semantics/last-writes';
import { reportAt, type Rule } from '../rule';

export const needlessMerge: Rule = {
  name: 'needless-merge',
  title: 'A MERGE fills an empty table',
  severity: 'hint',
  rewrites: ['plain-insert'],
  doc: {
    harm: 'A script empties a table and then loads it with a `MERGE`. No row can match, but the statement still joins its source to the table, and counts towards the limit on concurrent `UPDATE`, `DELETE` and `MERGE` statements. An `INSERT` adds the same rows.',
    example:
      'TRUNCATE TABLE shop.customers;\nMERGE shop.customers AS c\nUSING (SELECT DISTINCT customer_id FROM shop.clicks) AS s ON c.id = s.customer_id\nWHEN NOT MATCHED THEN INSERT (id) VALUES (s.customer_id)',
    silent: ['A statement in between may add rows to the table', 'The `MERGE` is in a loop, and the table is emptied before it'],
  },
  keyAround: (script, unit) => (unit.statement.kind === 'merge' && fillsEmptyTable(script, unit) ? 'empty' : ''),
  check: (semantics) =>
    plainInsert
      .sites(semantics)
      .map((site) =>
        reportAt(
          site,
          `The script has just emptied ${semantics.quote(site.merge.target.name)}, so this \`MERGE\` joins its source to a table in which no row can match. Use \`INSERT\`.`,
          { isAcrossStatements: true },
        ),
      ),
};
