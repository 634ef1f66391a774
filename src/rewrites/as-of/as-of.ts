import { SafeText } from '../joins/safe-text';
import { typesWith } from '../joins/scale';
import { pairsOf, whyPairsAreFew } from '../joins/sizes';
import { writerFor, type MajorRewrite } from '../rewrite';
import { rewriteJoin } from './join';
import type { Rewritten } from './lookup';
import { asOfJoinsIn, asOfSubqueriesIn, type AsOfJoin, type AsOfSubquery } from './sites';
import { rewriteSubquery } from './subquery';

type Site = AsOfJoin | AsOfSubquery;

/** Finds the nearest time by one sort of both sides, and leaves the user's own ranking to settle ties. */
export const asOf: MajorRewrite<Site, Rewritten & { site: Site }> = {
  doc: {
    heading: 'As-of joins: the latest or next row',
    finds:
      'A point-in-time join, which pairs each row with all earlier rows of another table and then keeps the latest, or with all later rows and keeps the next. The row may be picked by `ROW_NUMBER`, `RANK` or `DENSE_RANK`, in `QUALIFY` or by the queries that read the rank, by `SELECT DISTINCT` with `FIRST_VALUE`, or by `MAX`, `MIN`, `MAX_BY`, `ANY_VALUE(… HAVING MAX …)` or `ARRAY_AGG(… ORDER BY … LIMIT 1)`. That may happen beside the join, or in the one query that reads it. It also takes a correlated subquery with one of those aggregates, or with `ORDER BY … LIMIT 1`, which BigQuery rejects as it stands. The rewrite stacks the keys and times of both sides, finds the latest time for each row in one sort, and joins on that time. Your own ranking still settles ties.',
    examples: [
      '-- Ranked in QUALIFY\nSELECT s.product_id, s.day, p.price\nFROM shop.daily_sales AS s\nLEFT JOIN shop.prices AS p ON p.product_id = s.product_id AND p.valid_from <= TIMESTAMP(s.day)\nQUALIFY ROW_NUMBER() OVER (PARTITION BY s.product_id, s.day ORDER BY p.valid_from DESC) = 1',
      '-- The next, by MIN\nSELECT s.id, MIN(o.started_at) AS next_outage\nFROM shop.sessions AS s\nJOIN shop.outages AS o ON o.started_at > s.started_at\nGROUP BY s.id',
      '-- A correlated subquery\nSELECT s.id, (SELECT MAX(o.started_at) FROM shop.outages AS o WHERE o.started_at <= s.started_at) AS last_outage\nFROM shop.sessions AS s',
    ],
    limits: [
      'Beside its equalities, the join may have filters on one side and a limit on the age of the row.',
      'It is refused for the second-latest row, beside another window or aggregate, where a further condition or a later join could reject the latest row, and where an outer join keeps the side that is ranked.',
      'It reads the keys and times of both sides twice, and gains nothing where a key has only a few rows.',
      'It seldom needs a type, but give those of a `FLOAT64` key and of a `DATE` that is compared with a `DATETIME`, or the result may not compile.',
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
        why: `One sort of both sides finds the ${nearest} time for each row, so it is no longer paired with every ${others} one.`,
        unless: `It reads both sides twice, so it is slower where a key has only a few rows. With no key, one worker sorts all the distinct times.${caveat}`,
        ...('join' in site && { pairs: pairsOf(semantics, site, 1), futility: whyPairsAreFew(semantics, site) }),
      },
    };
  },
};
