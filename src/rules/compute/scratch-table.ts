import { tempTable } from '../../rewrites/temp-table';
import { reportAt, type Rule } from '../rule';

export const scratchTable: Rule = {
  name: 'scratch-table',
  title: 'A permanent table is used as a temporary table',
  severity: 'info',
  rewrites: ['temp-table'],
  doc: {
    harm: 'A script makes a permanent table, reads it and drops it. It stays behind when the script fails, two runs overwrite each other, and its storage can be billed through time travel.',
    example:
      'CREATE TABLE shop.buyers AS SELECT id FROM shop.customers WHERE spent > 0;\nINSERT shop.offers (customer_id) SELECT id FROM shop.buyers;\nDROP TABLE shop.buyers',
    silent: 'where the table is copied or altered, or a wildcard, a procedure or dynamic SQL may need it',
  },
  looksAround: ({ statement }) => statement.kind === 'create-table',
  check: (semantics) =>
    tempTable
      .sites(semantics)
      .map((site) =>
        reportAt(site, 'The script drops this table again, and leaves it behind if it fails first. Make it a `TEMP` table.'),
      ),
};
