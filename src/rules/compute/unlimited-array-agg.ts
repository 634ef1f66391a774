import { limitArray } from '../../rewrites/rows/limit-array';
import { oneTopRow } from '../../rewrites/rows/one-top-row';
import type { Picked } from '../../rewrites/rows/picks';
import { groupKeysOf } from '../../semantics/grouping';
import type { Semantics } from '../../semantics/semantics';
import type { Call } from '../../syntax/tree';
import { readsManyAt, rowsAt } from '../analysis/many-rows';
import { reportAt, type Rule } from '../rule';

const MANY_CALLS = 4;

export const unlimitedArrayAgg: Rule = {
  name: 'unlimited-array-agg',
  title: 'ARRAY_AGG collects every value to use only one',
  severity: 'info',
  rewrites: ['limit-array'],
  doc: {
    harm: '`ARRAY_AGG` collects, shuffles and sorts every value of a group, but the query reads only one of them. With `LIMIT`, each worker keeps only that many values, and a large group cannot exceed the size limit of a row.',
    example:
      'SELECT customer_id, ARRAY_AGG(page ORDER BY clicked_at DESC)[OFFSET(0)] AS last_page\nFROM shop.clicks\nGROUP BY customer_id',
    silent: [
      'The query reads no large table, for example only the elements of one array',
      'The query also returns the whole array',
    ],
    hints: [`There are fewer than ${MANY_CALLS} calls and the query groups by an id, so the groups are likely small`],
  },
  check(semantics) {
    const sites = limitArray.sites(semantics);
    const merged = new Set(
      sites.length > 0 ? oneTopRow.sites(semantics).flatMap(({ columns }) => columns.map(({ call }) => call)) : [],
    );
    return sites.flatMap((site) => {
      const [{ call, position }, ...others] = site.picks;
      if (!readsManyAt(semantics, call) || site.picks.every((pick) => merged.has(pick.call))) return [];
      if (isAlsoReturnedWhole(semantics, site.picks)) return [];
      const more =
        others.length > 0 ? `, and so ${others.length > 1 ? 'do' : 'does'} ${others.length} more in this \`SELECT\`` : '';
      const message = `This collects every value of a group to read only one${more}. Add \`LIMIT ${position + 1}\`.`;
      return reportAt(site, message, {
        isMinor: site.picks.length < MANY_CALLS && hasSmallGroups(semantics, call),
        work: rowsAt(semantics, call),
      });
    });
  },
};

function isAlsoReturnedWhole(semantics: Semantics, picks: [Picked, ...Picked[]]): boolean {
  const select = semantics.holderOf(picks[0].call);
  const picked = new Set(picks.map(({ call }) => call));
  const others = select?.kind === 'select' ? semantics.multiRowCallsOf(select).filter((call) => !picked.has(call)) : [];
  const whole = new Set(others.map((call) => semantics.signatureOf(call)));
  return picks.every(({ call }) => whole.has(semantics.signatureOf(call)));
}

function hasSmallGroups(semantics: Semantics, call: Call): boolean {
  const select = semantics.holderOf(call);
  const keys = select?.kind === 'select' ? groupKeysOf(semantics, select) : [];
  return keys.some((key) =>
    semantics.columnsIn(key).some(({ path }) => /(^|_)(id|key|uuid)(_|$)/.test(path.parts.at(-1)?.key ?? '')),
  );
}
