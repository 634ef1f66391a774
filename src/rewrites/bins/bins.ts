import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { editsAdding, type Additions } from '../joins/join-edits';
import { opposite, requireRewritable, type Side } from '../joins/pairing';
import { SafeText } from '../joins/safe-text';
import { typesWith, type Scale } from '../joins/scale';
import { costOfReads, secondReadOf, type SecondRead } from '../joins/second-read';
import { rowsOn } from '../joins/sizes';
import { assumedOfTerms } from '../joins/templates';
import { attempt, Refusal, refuse, TypeQuestion } from '../refusal';
import { writerFor, type MajorRewrite } from '../rewrite';
import { scalesOfTest } from './axis';
import { bandBins } from './band-bins';
import { benefitOf } from './benefit';
import { outerBins } from './outer-bins';
import { positionsOf, type Tools } from './positions';
import { rangeJoinsIn, unplacedOrderIn, valuesOf, type RangeJoin, type RangeTest } from './ranges';
import { spanBins, type Spans } from './span-bins';

interface Plan {
  site: RangeJoin;
  test: RangeTest;
  types: Types;
  scales: [Scale, Scale];
}

const UNITS: Partial<Record<Scale['name'], Spans['unit']>> = { DATE: 'day', DATETIME: 'microsecond', TIMESTAMP: 'microsecond' };

/** Adds an equality that the range implies, and keeps the user's condition, so a loose bin costs time and never a row. */
export const bins: MajorRewrite<RangeJoin, Plan> = {
  doc: {
    heading: 'Range joins: bins',
    finds:
      'Applies to a join on a range, with or without an equality beside it:\n\n- A point in an interval, such as a join to a calendar.\n- Two intervals that overlap.\n- A band, which is a limit on the distance between two values: `BETWEEN` with offsets, `ABS`, or a `_DIFF` function.\n- `RANGE_CONTAINS`, `RANGE_OVERLAPS`, `RANGE_BUCKET(x, [low, high]) = 1` or `IN UNNEST(GENERATE_DATE_ARRAY(…))`.\n\nBigQuery can hash only an equality, so the rewrite divides the values into bins and also joins on the bin. There is nothing to tune. For a band, a bin is as wide as the band. For an interval, the width is the power of 16 nearest to its length, so even an interval that ends in 9999 is in only a few bins.',
    examples: [
      '-- A point in an interval\nSELECT s.id, r.country\nFROM shop.sessions AS s\nJOIN shop.ip_ranges AS r ON s.ip BETWEEN r.first_ip AND r.last_ip',
      '-- A band\nSELECT o.id, c.page\nFROM shop.outages AS o\nLEFT JOIN shop.clicks AS c ON ABS(TIMESTAMP_DIFF(c.clicked_at, o.started_at, MINUTE)) <= 5',
      '-- A calendar, kept whole, and an open end\nSELECT c.day, SUM(s.fee) AS fees\nFROM shop.calendar AS c\nLEFT JOIN shop.subscriptions AS s ON c.day >= s.starts_on AND (c.day < s.ends_on OR s.ends_on IS NULL)\nGROUP BY c.day',
      '-- Two intervals\nSELECT s.id, o.id AS outage\nFROM shop.sessions AS s\nJOIN shop.outages AS o ON s.started_at < o.ended_at AND o.started_at < s.ended_at',
    ],
    limits: [
      'The values must be numbers, dates, datetimes, timestamps or bytes. Strings are not supported. For bytes, only the first seven are used for the bin.',
      'If a join has several ranges, the rewrite uses a band if there is one, and otherwise the first range.',
      'A `FULL JOIN` is refused.',
      'A range with only one end is refused, because half of all pairs match.',
      'It gains nothing if most pairs match anyway, or if an equality already leaves each row only a few candidates.',
    ],
  },
  searchesJoins: true,
  sites: rangeJoinsIn,
  plan(semantics, site, options) {
    requireRewritable(semantics, site);
    if (site.kept.length > 1)
      refuse(
        'outer-join',
        'The rewrite can keep the unmatched rows of only one side, but a `FULL JOIN` keeps those of both sides.',
      );
    const unplaced = site.tests.length === 0 && unplacedOrderIn(semantics, site);
    if (unplaced)
      refuse(
        'ambiguous-name',
        `The columns in ${semantics.quote(unplaced)} could belong to either side of the join. Qualify them with table aliases, or supply table metadata.`,
      );
    if (site.tests.length === 0)
      refuse(
        'query-shape',
        'The join does not limit the range at both ends. With only one end, about half of all pairs match, so bins would skip few of them.',
      );
    const types = typesWith(semantics, options);
    const plans = site.tests.map((test) => attempt(() => ({ site, test, types, scales: scalesOfTest(semantics, types, test) })));
    // Prefer the best test even if it needs a question. If it is refused, try the next.
    const plan = plans.find((each) => !(each instanceof Refusal) || each instanceof TypeQuestion) ?? (plans[0] as Refusal);
    if (plan instanceof Refusal) throw plan;
    return plan;
  },
  write(semantics, { site, test, types, scales }) {
    const [scale] = scales;
    const writer = writerFor(semantics);
    const tools = { semantics, writer, scale, safe: new SafeText(semantics, writer, types) };
    const smaller = (rowsOn(semantics, site, 'left') ?? Infinity) < (rowsOn(semantics, site, 'right') ?? 0) ? 'left' : 'right';
    const band = test.band && bandBins(tools, test.band, site.kept[0] ? opposite(site.kept[0]) : smaller);
    const { reads, ...additions } = band ? { ...band, reads: [] } : binsOfSpans(tools, site, test, scales);
    const terms = test.limits.map(({ term }) => term);
    return {
      title: 'Join on bins of the range',
      edits: editsAdding(semantics, writer, site, additions),
      assumes: [
        ...new Set([
          ...assumedOfSides(semantics, test),
          ...tools.safe.assumes,
          ...reads.flatMap(({ assumes }) => assumes),
          ...assumedOfTerms(semantics, site, terms),
        ]),
      ],
      benefit: benefitOf(semantics, site, test, scale, costOfReads(reads)),
    };
  },
};

function binsOfSpans(tools: Tools, site: RangeJoin, test: RangeTest, scales: Scale[]): Additions & { reads: SecondRead[] } {
  const { semantics, writer } = tools;
  const [kept] = site.kept;
  const spansOn = (side: Side): Spans => {
    const { low, high } = test.spans[side];
    const unit = (low.reach ?? high.reach) ? undefined : UNITS[tools.scale.name];
    const positions = { ...positionsOf(tools, test.spans[side], side === 'left' ? scales : scales.toReversed()), unit };
    const read =
      positions.isPoint || side === kept
        ? undefined
        : attempt(() => secondReadOf(semantics, writer, site, side, valuesOf(test.spans[side])));
    // Trying every width costs a few more rows, which is better than an assumption, or than joining twice.
    return read && !(read instanceof Refusal) && read.assumes.length === 0 && read.inputs.length === 1
      ? { ...positions, read: { ...read, ...positions } }
      : positions;
  };
  const spans = { left: spansOn('left'), right: spansOn('right') };
  const note = 'Each range is put in a few bins, and only rows in the same bin are compared.';
  return {
    note,
    ...(kept ? outerBins(tools, site, kept, valuesOf(test.spans[kept]), spans) : { ...spanBins(writer, spans), reads: [] }),
  };
}

function assumedOfSides(semantics: Semantics, { limits }: RangeTest): string[] {
  return limits
    .flatMap(({ small, large }) => [small, large])
    .filter(({ isSideInferred }) => isSideInferred)
    .map(
      ({ node, side }) =>
        `${semantics.quote(node)} uses only columns of the ${side} side of the join. Otherwise the query will not compile, or the rewrite gains nothing.`,
    );
}
