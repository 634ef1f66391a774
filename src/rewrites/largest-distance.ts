import { editsAdding } from './joins/join-edits';
import { requireRewritable } from './joins/pairing';
import { SafeText } from './joins/safe-text';
import { spatialBenefitOf, spatialJoinsIn, testWithin, varies, type SpatialJoin } from './joins/spatial';
import { assumedOfTerms } from './joins/templates';
import { writerFor, type MajorRewrite, type Proposal } from './rewrite';

/** Adds a spatial test that the user's own implies, and that BigQuery can index. */
export const largestDistance: MajorRewrite<SpatialJoin, Proposal> = {
  doc: {
    heading: 'Spatial joins within a distance that varies',
    finds:
      'An inner join on `ST_DWITHIN`, or on an upper limit on `ST_DISTANCE`, where the distance depends on the row. BigQuery indexes a spatial join only within a constant distance, so the rewrite adds `ST_DWITHIN` at the largest that the SQL allows. Your own test then picks among the rows that it finds.',
    examples: [
      "SELECT a.place_id, b.place_id AS other\nFROM geo.places AS a\nJOIN geo.places AS b ON ST_DISTANCE(a.location, b.location) < IF(a.country = 'NO', 500, 100)",
    ],
    limits: [
      'The distance must be an `IF`, `CASE`, `IFNULL`, `COALESCE` or `GREATEST` of numbers, or a `LEAST` with one, and may be multiplied by a number.',
      'For a column, write `LEAST(radius, 500)` with the largest radius that it holds.',
      '`outer-spatial` does the same for an outer join.',
    ],
  },
  searchesJoins: true,
  sites: (semantics, selects) =>
    spatialJoinsIn(semantics, selects).filter((site) => site.kept.length === 0 && varies(semantics, site)),
  plan(semantics, site) {
    requireRewritable(semantics, site);
    const writer = writerFor(semantics);
    const safe = new SafeText(semantics, writer, semantics.types);
    const test = testWithin(
      semantics,
      writer,
      site,
      site.shapes.map((shape) => safe.of(shape)),
    );
    return {
      title: 'Add ST_DWITHIN at the largest distance',
      edits: editsAdding(semantics, writer, site, {
        note: 'BigQuery indexes a spatial join only within a constant distance.',
        conditions: [test],
        columns: [],
      }),
      assumes: [...safe.assumes, ...assumedOfTerms(semantics, site, [site.term])],
      benefit: spatialBenefitOf(
        semantics,
        site,
        'BigQuery finds the shapes within a constant distance by an index, where for one that varies it tests every pair.',
      ),
    };
  },
  write: (_, proposal) => proposal,
};
