import { tempTable } from '../../rewrites/temp-table';
import { reportAt, type Rule } from '../rule';

export const scratchTable: Rule = {
  name: 'scratch-table',
  title: 'A permanent table is used as a temporary table',
  severity: 'hint',
  rewrites: ['temp-table'],
  doc: {
    harm: "A script creates a permanent table, reads it and drops it. The table stays behind if the script fails, two runs overwrite each other's table, and time travel can bill its storage.",
    example:
      'CREATE TABLE shop.buyers AS SELECT id FROM shop.customers WHERE spent > 0;\nINSERT shop.offers (customer_id) SELECT id FROM shop.buyers;\nDROP TABLE shop.buyers',
    silent: ['The table is copied or altered', 'A wildcard, a procedure or dynamic SQL may need the table'],
  },
  looksAround: ({ statement }) => statement.kind === 'create-table',
  check: (semantics) =>
    tempTable
      .sites(semantics)
      .map((site) =>
        reportAt(
          site,
          'The script drops this table later, but the table stays behind if the script fails before that. Make it a `TEMP` table.',
        ),
      ),
};
