import type { Semantics } from '../../semantics/semantics';
import { requireRewritable } from '../joins/pairing';
import { SafeText } from '../joins/safe-text';
import { typesWith } from '../joins/scale';
import { pairsOf, whyPairsAreFew } from '../joins/sizes';
import { attempt, Refusal, TypeQuestion } from '../refusal';
import { writerFor, type Benefit, type MajorRewrite, type Proposal } from '../rewrite';
import { rollingJoinsIn, type RollingJoin } from './sites';
import { windowedJoin } from './windowed-join';

/** Puts running aggregates for each key and position in the place of one input, and joins them by equality. */
export const rollingWindow: MajorRewrite<RollingJoin, Proposal> = {
  doc: {
    heading: 'Rolling and running totals: a RANGE window',
    finds:
      'A join over a span of time or numbers, then grouped: a moving average, a trailing 7-day sum, a running total, month to date. The span may trail, lead or be centred, and be written with offsets or a `_DIFF` function. The join pairs each row with every row of its span, after comparing it with every row of its key. The rewrite totals each key and time once, slides a window over the totals, and looks the result up by equality. It takes `SUM`, `COUNT`, `COUNTIF`, `AVG`, `MIN`, `MAX`, `LOGICAL_AND` and `LOGICAL_OR`, also over a shorter span in an `IF` or a `CASE`. Two different tables are stacked first.',
    examples: [
      '-- A trailing week\nSELECT a.product_id, a.day, MAX(b.units) AS best, COUNT(*) AS days\nFROM shop.daily_sales AS a\nJOIN shop.daily_sales AS b ON b.product_id = a.product_id AND b.day BETWEEN a.day - 6 AND a.day\nGROUP BY a.product_id, a.day',
      '-- A running total for each day of a calendar\nSELECT c.day, SUM(s.units) AS units_so_far\nFROM shop.calendar AS c\nLEFT JOIN shop.daily_sales AS s ON s.day <= c.day\nGROUP BY c.day',
    ],
    limits: [
      '`COUNT(DISTINCT …)`, a span of `INTERVAL 3 MONTH` (unless `DATE_TRUNC` makes both sides months), a span over floats and a length that is no literal have no such window, and are left to bins.',
      'So is a join that keeps the unmatched rows of the aggregated side.',
      'A key of type `FLOAT64` must be known as one, or the query does not compile.',
      'A sum needs its type, as the parts are added up in a wider one, and a sum of floats may differ in its last digits.',
      'Without a key, one worker slides the window over all distinct times.',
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
      title: 'Slide a window over the span',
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
    why: `A window slides over the sorted rows once, so a row meets one row of totals, not ${hasKey ? 'all of its key' : 'every row of the other side'}.`,
    unless: hasKey
      ? 'It is slower where a key has only a few rows, as there is then little to skip.'
      : 'With no key, one worker sorts all distinct positions, which hundreds of millions of them can overwhelm.',
    pairs: pairs && { ...pairs, basis: 'before any filter' },
    futility: whyPairsAreFew(semantics, site),
  };
}
