import { ctesReadBy } from '../../../semantics/readers';
import { comment } from '../../../syntax/writer';
import { opposite, SIDES, type Side } from '../../joins/pairing';
import { SafeText } from '../../joins/safe-text';
import { writeWith } from '../../with-clause';
import type { SplitPlan } from '../plan';
import { stageOfInput } from '../stage/stages';
import { sharesBuckets, type RangeCut } from '../strategy/by-range';
import { bucketCount, bucketOf, inChunk, type LoopNames } from './buckets';
import { probeOf } from './key-checks';
import { editsOverStage, partitionedCopy, type Bucketing } from './parts';

/** Enough for chunks of 10 buckets to differ by about 6% in their rows. */
const SAMPLES_PER_BUCKET = 25;

/** If the user supplied a type, a wrong one must fail before staging is billed. */
export function writeTypeCheck(plan: SplitPlan, { axis, types, inputs, cut }: RangeCut): string[] {
  const { block, writer } = plan;
  const { semantics } = block;
  const spans = axis.spans(writer, new SafeText(semantics, writer, types), cut);
  const why = comment('This check reads no rows, and fails to compile if a type that you supplied is wrong.');
  return (spans.isTold ? SIDES : []).map((side, index) => {
    const [input, { low, high }] = [inputs[side], spans[side]];
    const probe = probeOf(plan, input, low === high ? low : writer.list(writer.sql`LEAST`, [low, high]));
    const ctes = writeWith(semantics, writer, ctesReadBy(semantics, [input.node]), []);
    return writer.sql`${index === 0 ? `${why}\n` : ''}${ctes}SELECT ${probe};`;
  });
}

/**
 * A row of the cut input lies in the bucket where its span ends, and a row of the other where its span starts. So a match is
 * never in a later bucket, and only the first bucket to read has to be found. Each row is stored once, however far it reaches.
 * Where one table serves both sides, a match can be in a later bucket too.
 */
export function writeRanges(plan: SplitPlan, range: RangeCut, names: LoopNames): Bucketing {
  const { writer, staging, block } = plan;
  const { sql } = writer;
  const { axis, types, inputs, cut } = range;
  const other = opposite(cut);
  const isShared = sharesBuckets(block.semantics, staging, range);
  const edits = SIDES.flatMap((side) => editsOverStage(plan, inputs[side]));
  const spans = axis.spans(writer, new SafeText(block.semantics, writer, types, edits), cut);
  const { bucket, start, size } = names;
  const [bounds, extents, first, ahead] = ['bounds', 'extents', 'first', 'ahead'].map((name) => writer.name(name)) as Four;
  const [low, high, otherLow, otherHigh] = ['low', 'high', 'reach_low', 'reach_high'].map((name) => writer.name(name)) as Four;
  const select = (items: string[], side: Side): string =>
    sql`${writer.selectList(sql`SELECT`, items)}\nFROM ${stageOfInput(staging, inputs[side]).table}`;
  // A row without a position must match nothing, on whichever side it is read.
  const ownPosition = isShared ? writer.list(sql`COALESCE`, [spans[cut].high, spans[other].low]) : spans[cut].high;
  const bucketOn = (side: Side): string => writer.list(sql`RANGE_BUCKET`, [side === cut ? ownPosition : spans[side].low, bounds]);
  const [cutName, otherName] = [block.semantics.nameOf(inputs[cut]), block.semantics.nameOf(inputs[other])];

  const anyBucket = writer.list(sql`IFNULL`, [bucketOn(cut), bucketOf(plan, [], [])], sql` AS ${bucket}`);
  const own = partitionedCopy(plan, names, inputs[cut], select(['*', anyBucket], cut));
  const placed = writer.parenthesized(select(['*', sql`${bucketOn(other)} AS ${bucket}`], other));
  const near = isShared
    ? undefined
    : partitionedCopy(plan, names, inputs[other], sql`SELECT *\nFROM ${placed}\nWHERE ${bucket} IS NOT NULL`);

  const ends = [
    { name: low, side: cut, value: sql`MIN(${spans[cut].low})` },
    { name: otherHigh, side: other, value: sql`MAX(${spans[other].high})` },
    { name: high, side: cut, value: sql`MAX(${spans[cut].high})` },
    { name: otherLow, side: other, value: sql`MIN(${spans[other].low})` },
  ].slice(0, isShared ? 4 : 2);
  const extentsOf = (side: Side): string => {
    const values = ends.map((end) => sql`${isShared || end.side === side ? end.value : sql`NULL`} AS ${end.name}`);
    return sql`${select([sql`${bucketOn(side)} AS ${bucket}`, ...values], side)}\nGROUP BY 1`;
  };
  const allExtents = (isShared ? [cut] : [cut, other]).map(extentsOf).join(sql`\nUNION ALL\n`);
  const fields = [bucket, ...ends.map(({ name }) => name)].map((name) => sql`${name} INT64`);

  const edge = writer.name('edge');
  const reaching = (wanted: string, ownEnd: string, test: string): string => {
    const ofChunk = sql`SELECT ${ownEnd} AS ${edge}\nFROM UNNEST(${extents})\nWHERE ${inChunk(writer, names)}`;
    return writer.parenthesized(
      sql`SELECT ${wanted}\nFROM ${writer.parenthesized(ofChunk)}\nCROSS JOIN UNNEST(${extents})\nWHERE ${test} ${edge}`,
    );
  };
  const firstBucket = reaching(sql`IFNULL(MIN(${bucket}), ${start})`, sql`MIN(${low})`, `${otherHigh} >=`);
  // Counted from the chunk's end, so that a trial of another size reads about what it should.
  const beyond = reaching(sql`IFNULL(MAX(${bucket}), -1) - (${start} + ${size} - 1)`, sql`MAX(${high})`, `${otherLow} <=`);
  const where = inChunk(writer, names, first) + (isShared ? ` + ${ahead}` : '');
  return {
    declarations: [
      sql`DECLARE ${isShared ? `${first}, ${ahead}` : first} INT64 DEFAULT 0;`,
      sql`DECLARE ${bounds} ARRAY<INT64>;`,
      sql`DECLARE ${extents} ARRAY<STRUCT<${fields.join(', ')}>>;`,
    ],
    statements: [
      comment(`These bounds give each chunk about the same number of rows of ${cutName}. The result does not depend on them.`) +
        sql`\nSET ${bounds} = ${boundsOf(plan, (position) => select([sql`${spans[cut].high} AS ${position}`], cut))};`,
      `${comment('A row whose compared value is NULL matches nothing, so it goes to a random chunk.')}\n${own.text}`,
      ...(near
        ? [`${comment(`Each row of ${otherName} is stored with the first chunk in which it can have a match.`)}\n${near.text}`]
        : []),
      comment(
        `Record the range of values of ${cutName} and ${otherName} in each partition, so that a chunk reads only the partitions that it needs.`,
      ) +
        sql`\nSET ${extents} = ARRAY${writer.parenthesized(sql`SELECT AS STRUCT *\nFROM ${writer.parenthesized(allExtents)}`)};`,
    ],
    parts: new Map([
      [inputs[cut], { table: own.table, hidden: [bucket], where: inChunk(writer, names) }],
      [inputs[other], { table: (near ?? own).table, hidden: [bucket], where }],
    ]),
    beforeChunk: [
      comment(`Find the partitions of ${otherName} that can match this chunk. This reads no table.`),
      sql`SET ${first} = ${firstBucket};`,
      ...(isShared ? [sql`SET ${ahead} = ${beyond};`] : []),
    ].join('\n'),
  };
}

type Four = [string, string, string, string];

/** Writes an array of the quantiles of a sample. `positionsAs` writes the query of all positions, with the given column name. */
function boundsOf(plan: SplitPlan, positionsAs: (name: string) => string): string {
  const { writer } = plan;
  const { sql } = writer;
  const [position, tile] = [writer.name('position'), writer.name('tile')];
  const sample = sql`SELECT ${position}\nFROM ${writer.parenthesized(positionsAs(position))}\nWHERE ${position} IS NOT NULL\nORDER BY RAND() LIMIT ${bucketCount(plan) * SAMPLES_PER_BUCKET}`;
  const tiles = sql`SELECT ${position}, NTILE(${bucketCount(plan)}) OVER (ORDER BY ${position}) AS ${tile}\nFROM ${writer.parenthesized(sample)}`;
  return sql`ARRAY${writer.parenthesized(sql`SELECT MIN(${position})\nFROM ${writer.parenthesized(tiles)}\nWHERE ${tile} > 1\nGROUP BY ${tile}\nORDER BY 1`)}`;
}
