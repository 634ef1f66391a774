import { GIB } from '../../format/figures';
import { repeatedJoinsIn } from '../../rewrites/one-join/sites';
import { heaviestTableOf } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

export const repeatedJoin: Rule = {
  name: 'repeated-join',
  title: 'The same input is joined several times',
  severity: 'info',
  rewrites: ['one-join'],
  doc: {
    harm: 'One `FROM` joins a table or CTE several times on the same key, each time with a different constant filter. This is common with an entity-attribute-value (EAV) table. Each join is another scan and another shuffle.',
    example: `SELECT c.id, cart.clicked_at AS cart_at, paid.clicked_at AS paid_at, help.clicked_at AS help_at
FROM shop.customers AS c
LEFT JOIN shop.clicks AS cart ON cart.customer_id = c.id AND cart.page = '/cart'
LEFT JOIN shop.clicks AS paid ON paid.customer_id = c.id AND paid.page = '/paid'
LEFT JOIN shop.clicks AS help ON help.customer_id = c.id AND help.page = '/help'`,
    silent: ['The table is under 1 GiB', 'The joins also compare the two sides by a range'],
    hints: ['There are only two joins'],
  },
  check: (semantics) =>
    repeatedJoinsIn(semantics).flatMap((site) => {
      const { length, 0: first } = site.lookups;
      const table = heaviestTableOf(semantics, [first.input]);
      const bytes = table?.metadata?.bytes;
      if (!table || (bytes ?? Infinity) < GIB) return [];
      const message = `${semantics.describe(first.input)} is joined ${length} times on the same key, with a scan and a shuffle for each. Group its rows by that key, and join it once.`;
      return reportAt(site, message, { isMinor: length === 2, work: { measure: 'reads', inputs: [first.input], times: length } });
    }),
};
