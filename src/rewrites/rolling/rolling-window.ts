import type { Semantics } from '../../semantics/semantics';
import { requireRewritable } from '../joins/pairing';
import { SafeText } from '../joins/safe-text';
import { typesWith } from '../joins/scale';
import { pairsOf, whyPairsAreFew } from '../joins/sizes';
import { attempt, Refusal, TypeQuestion } from '../refusal';
import { writerFor, type Benefit, type MajorRewrite, type Proposal } from '../rewrite';
import { rollingJoinsIn, type RollingJoin } from './sites';
import { windowedJoin } from './windowed-join';

/** Replaces one input with running aggregates for each key and position, and joins them by equality. */
export const rollingWindow: MajorRewrite<RollingJoin, Proposal> = {
  doc: {
    heading: 'Rolling and running totals: a RANGE window',
    finds:
      'Use it for a moving average, a trailing 7-day sum, a running total or a month-to-date total that is written as a range join followed by `GROUP BY`. Such a join compares each row with every row that has the same key, and pairs it with every row in its range. The rewrite computes the totals for each key and time once, slides a window over those totals, and joins the result by equality. If the join is between two different tables, it combines their keys and times first.\n\nThe range can be over times or numbers. It can end at, start at or surround the current row, and can be written with offsets or a `_DIFF` function. The aggregates can be `SUM`, `COUNT`, `COUNTIF`, `AVG`, `MIN`, `MAX`, `LOGICAL_AND` and `LOGICAL_OR`, and an `IF` or `CASE` can limit them to a shorter range.',
    examples: [
      '-- A trailing week\nSELECT a.product_id, a.day, MAX(b.units) AS best, COUNT(*) AS days\nFROM shop.daily_sales AS a\nJOIN shop.daily_sales AS b ON b.product_id = a.product_id AND b.day BETWEEN a.day - 6 AND a.day\nGROUP BY a.product_id, a.day',
      '-- A running total for each day of a calendar\nSELECT c.day, SUM(s.units) AS units_so_far\nFROM shop.calendar AS c\nLEFT JOIN shop.daily_sales AS s ON s.day <= c.day\nGROUP BY c.day',
    ],
    limits: [
      'No window function can replace `COUNT(DISTINCT …)`, a range over floats, a length that is not a literal, or a range such as `INTERVAL 3 MONTH` (unless `DATE_TRUNC` truncates both sides to months). Use [bins](#bins) for those.',
      'Also use [bins](#bins) if the join keeps the unmatched rows of the aggregated side.',
      'If a key has the type `FLOAT64`, you must provide that type, or the rewritten query does not compile.',
      'The type of a summed column must be known, because the partial sums are added in a wider type. A sum of floats may differ in its last digits.',
      'If the join has no key, one worker computes the window over all distinct times.',
    ],
  },
  searchesJoins: true,
  sites: rollingJoinsIn,
  plan(semantics, site, options) {
    requireRewritable(semantics, site);
    const types = typesWith(semantics, options);
    const changes = site.framings.map((framing) =>
      attempt(() => {
        const writer = writerFor(semantics);
        return windowedJoin({ semantics, writer, types, safe: new SafeText(semantics, writer, types) }, site, framing);
      }),
    );
    const change = changes.find((each) => !(each instanceof Refusal) || each instanceof TypeQuestion) ?? (changes[0] as Refusal);
    if (change instanceof Refusal) throw change;
    const { caveat, ...rest } = change;
    const { unless, ...benefit } = benefitOf(semantics, site);
    return {
      ...rest,
      title: 'Compute the totals with a sliding window',
      benefit: { ...benefit, unless: unless + caveat },
      movesTemplates: true,
    };
  },
  write: (_, proposal) => proposal,
};

function benefitOf(semantics: Semantics, site: RollingJoin): Benefit {
  const hasKey = site.equalities.length + site.join.using.length > 0;
  const pairs = pairsOf(semantics, site, 1);
  return {
    why: `A window function passes over the sorted rows once, so each row is joined to one row of totals instead of ${hasKey ? 'every row with the same key' : 'every row of the other side'}.`,
    unless: hasKey
      ? 'It is slower if each key has only a few rows, because there is then little work to save.'
      : 'The join has no key, so one worker sorts all the distinct times or numbers. Hundreds of millions of them can overload that worker.',
    pairs: pairs && { ...pairs, basis: 'before any filter' },
    whyNoGain: whyPairsAreFew(semantics, site),
  };
}
