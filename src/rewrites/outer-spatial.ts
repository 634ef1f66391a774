import { replacing } from '../syntax/edit';
import type { Expression } from '../syntax/tree';
import { editsAdding } from './joins/join-edits';
import { opposite, requireRewritable, sourceOf, type Side } from './joins/pairing';
import { SafeText } from './joins/safe-text';
import { secondReadOf, selectFrom } from './joins/second-read';
import { spatialBenefitOf, spatialJoinsIn, testWithin, varies, type SpatialJoin } from './joins/spatial';
import { assumedOfTerms } from './joins/templates';
import { refuse } from './refusal';
import { writerFor, type MajorRewrite } from './rewrite';

interface Plan extends SpatialJoin {
  keptSide: Side;
  keptShape: Expression;
}

/**
 * The spatial test moves to an inner join with the kept side's distinct shapes, and the outer join looks each shape up. The
 * key is a digest, so that no polygon is carried along with each of its matches.
 */
export const outerSpatial: MajorRewrite<SpatialJoin, Plan> = {
  doc: {
    heading: 'Outer spatial joins',
    finds:
      'Applies to a `LEFT` or `RIGHT` join on a spatial predicate such as `ST_CONTAINS`, `ST_INTERSECTS` or `ST_DWITHIN`. BigQuery optimizes only inner spatial joins. The rewrite runs an inner join with the distinct shapes of the side whose rows are all kept, and then joins the matches back on an equality.',
    examples: ['SELECT p.place_id, z.name\nFROM geo.places AS p\nLEFT JOIN geo.zones AS z ON ST_CONTAINS(z.area, p.location)'],
    limits: [
      'A distance must be constant, or have a largest value that [largest-distance](#largest-distance) can find.',
      'If the join also has an equality, BigQuery already joins on that, and the rewrite gains nothing.',
      'A `FULL JOIN` is refused.',
    ],
  },
  searchesJoins: true,
  sites: (semantics, selects) => spatialJoinsIn(semantics, selects).filter(({ kept }) => kept.length > 0),
  plan(semantics, site) {
    const {
      kept: [keptSide, both],
      shapes,
    } = site;
    requireRewritable(semantics, site);
    if (!keptSide || both)
      refuse(
        'outer-join',
        'The rewrite can keep the unmatched rows of only one side, but a `FULL JOIN` keeps those of both sides.',
      );
    const [keptShape, otherShape] = [keptSide, opposite(keptSide)].map((side) =>
      shapes.find((shape) => sourceOf(semantics, site, shape) === side),
    );
    if (!keptShape || !otherShape)
      refuse('ambiguous-name', 'Each shape must come from one side of the join. Qualify its columns, or supply table metadata.');
    return { ...site, keptSide, keptShape };
  },
  write(semantics, plan) {
    const { term, test, shapes, keptSide, keptShape } = plan;
    const writer = writerFor(semantics);
    const { sql } = writer;
    const safe = new SafeText(semantics, writer, semantics.types);
    const [key, shape] = [writer.name('key'), writer.name('shape')];
    const read = secondReadOf(semantics, writer, plan, keptSide, [keptShape]);
    const digest = sql`SHA256(ST_ASBINARY(${safe.of(keptShape)}))`;
    const distinct = selectFrom(
      writer,
      sql`SELECT`,
      [sql`${digest} AS ${key}`, sql`ANY_VALUE(${safe.of(keptShape)}) AS ${shape}`],
      read,
    );
    if (semantics.hasRandom(test))
      refuse(
        'unrepeatable',
        `${semantics.quote(test)} is random, and would be evaluated only once for rows with the same shape.`,
      );
    const inner = (each: Expression): string => (each === keptShape ? shape : safe.of(each));
    // A distance that varies may read the kept side, so its test stays where it is.
    const stays = varies(semantics, plan);
    const moved = stays
      ? testWithin(semantics, writer, plan, shapes.map(inner))
      : writer.copy(
          test,
          shapes.map((each) => replacing(each, inner(each))),
        );
    const edits = editsAdding(semantics, writer, plan, {
      note: 'Only an inner join uses a spatial index, so find the matches with one first.',
      [opposite(keptSide)]: [sql`JOIN ${writer.parenthesized(sql`${distinct}\nGROUP BY ${key}`)} ON ${moved}`],
      conditions: stays ? [`${key} = ${digest}`] : [],
      columns: [key, shape],
    });
    return {
      title: 'Join the shapes by an inner spatial join',
      edits: stays ? edits : [...edits, replacing(term, `${key} = ${digest}`)],
      assumes: [...new Set([...safe.assumes, ...read.assumes, ...assumedOfTerms(semantics, plan, [term])])],
      movesTemplates: true,
      benefit: spatialBenefitOf(
        semantics,
        plan,
        'BigQuery finds the matches of an inner spatial join with a spatial index. In an outer join it tests every pair of rows.',
      ),
    };
  },
};
