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
      'Applies to an inner join on `ST_DWITHIN`, or on an upper limit on `ST_DISTANCE`, if the distance depends on the row. BigQuery optimizes a spatial join only for a constant distance. The rewrite adds an `ST_DWITHIN` with the largest distance that the SQL allows, and your own condition then filters the rows that it finds.',
    examples: [
      "SELECT a.place_id, b.place_id AS other\nFROM geo.places AS a\nJOIN geo.places AS b ON ST_DISTANCE(a.location, b.location) < IF(a.country = 'NO', 500, 100)",
    ],
    limits: [
      'The distance must be an `IF`, `CASE`, `IFNULL`, `COALESCE` or `GREATEST` of numbers, or a `LEAST` with a number. It may be multiplied by a number.',
      'If the distance is a column, write `LEAST(radius, 500)` with the largest radius in that column.',
      'For an outer join, use [outer-spatial](#outer-spatial).',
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
        note: 'BigQuery uses a spatial index only for a constant distance.',
        conditions: [test],
        columns: [],
      }),
      assumes: [...safe.assumes, ...assumedOfTerms(semantics, site, [site.term])],
      benefit: spatialBenefitOf(
        semantics,
        site,
        'For a constant distance, BigQuery finds nearby shapes with a spatial index. For a distance that varies, it tests every pair of rows.',
      ),
    };
  },
  write: (_, proposal) => proposal,
};
