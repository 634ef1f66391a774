import { SafeText } from '../joins/safe-text';
import { typesWith } from '../joins/scale';
import { pairsOf, whyPairsAreFew } from '../joins/sizes';
import { writerFor, type MajorRewrite } from '../rewrite';
import { rewriteJoin } from './join';
import type { Rewritten } from './lookup';
import { asOfJoinsIn, asOfSubqueriesIn, type AsOfJoin, type AsOfSubquery } from './sites';
import { rewriteSubquery } from './subquery';

type Site = AsOfJoin | AsOfSubquery;

/** Finds the nearest time by sorting both sides once. The user's own ranking stays, and breaks ties. */
export const asOf: MajorRewrite<Site, Rewritten & { site: Site }> = {
  doc: {
    heading: 'As-of joins: the latest or next row',
    finds:
      'Use it for a point-in-time join, such as finding the price that was valid on the day of each sale. Such a join pairs each row with all earlier rows of another table, and then keeps only the latest (or pairs it with all later rows, and keeps the next). The rewrite combines the keys and times of both sides, sorts them once to find the latest time for each row, and joins on that time. Your own ranking still breaks ties.\n\nThe query can pick the row in any of these ways, either in the `SELECT` that has the join or in the only query that reads it:\n- `ROW_NUMBER`, `RANK` or `DENSE_RANK`, filtered in `QUALIFY` or by the queries that read the rank.\n- `SELECT DISTINCT` with `FIRST_VALUE`.\n- `MAX`, `MIN`, `MAX_BY`, `ANY_VALUE(… HAVING MAX …)` or `ARRAY_AGG(… ORDER BY … LIMIT 1)`.\n- A correlated subquery with one of those aggregates, or with `ORDER BY … LIMIT 1`, which BigQuery rejects as it is written.',
    examples: [
      '-- Ranked in QUALIFY\nSELECT s.product_id, s.day, p.price\nFROM shop.daily_sales AS s\nLEFT JOIN shop.prices AS p ON p.product_id = s.product_id AND p.valid_from <= TIMESTAMP(s.day)\nQUALIFY ROW_NUMBER() OVER (PARTITION BY s.product_id, s.day ORDER BY p.valid_from DESC) = 1',
      '-- The next row, with MIN\nSELECT s.id, MIN(o.started_at) AS next_outage\nFROM shop.sessions AS s\nJOIN shop.outages AS o ON o.started_at > s.started_at\nGROUP BY s.id',
      '-- A correlated subquery\nSELECT s.id, (SELECT MAX(o.started_at) FROM shop.outages AS o WHERE o.started_at <= s.started_at) AS last_outage\nFROM shop.sessions AS s',
    ],
    limits: [
      'Besides its equalities, the join may have filters on one side and a limit on the age of the matched row.',
      'The rewrite does not apply if the query picks the second-latest row, or has another window function or aggregate.',
      'It does not apply if another condition or a later join could reject the latest row, or if an outer join keeps the ranked side.',
      'It reads the keys and times of both sides twice, so it does not help if each key has only a few rows.',
      'It rarely needs column types. Provide them for a `FLOAT64` key and for a `DATE` that is compared with a `DATETIME`, or the rewritten query may not compile.',
    ],
  },
  searchesJoins: true,
  sites: (semantics, selects) => [...asOfJoinsIn(semantics, selects), ...asOfSubqueriesIn(semantics)],
  plan(semantics, site, options) {
    const [writer, types] = [writerFor(semantics), typesWith(semantics, options)];
    const tools = { semantics, writer, types, safe: new SafeText(semantics, writer, types) };
    const rewritten = 'join' in site ? rewriteJoin(tools, site) : rewriteSubquery(tools, site);
    return { ...rewritten, site, assumes: [...new Set([...rewritten.assumes, ...tools.safe.assumes])] };
  },
  write(semantics, { site, caveat, ...rewritten }) {
    const [nearest, others] = site.match.isLatest ? ['latest', 'earlier'] : ['next', 'later'];
    return {
      title: `Join only the ${nearest} row`,
      ...rewritten,
      benefit: {
        why: `Sorting both sides once finds the ${nearest} time for each row, so a row is no longer paired with every ${others} row.`,
        unless: `It reads both sides twice, so it is slower if each key has only a few rows. If the join has no key, one worker sorts all the distinct times.${caveat}`,
        ...('join' in site && { pairs: pairsOf(semantics, site, 1), whyNoGain: whyPairsAreFew(semantics, site) }),
      },
    };
  },
};
