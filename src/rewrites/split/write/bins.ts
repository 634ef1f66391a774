import type { Input } from '../../../semantics/scope/model';
import { replacing } from '../../../syntax/edit';
import type { Expression } from '../../../syntax/tree';
import { comment } from '../../../syntax/writer';
import type { SplitPlan } from '../plan';
import { stageOfInput } from '../stage/stages';
import { widthColumnOf, type BinCut, type BinnedSide } from '../strategy/by-bins';
import { bucketOf, inChunk, type LoopNames } from './buckets';
import { editsOverStage, partitionedCopy, type Bucketing, type Part } from './parts';

/**
 * Stores a row in the bucket of each of its bins. Each copy records the previous bucket, so a chunk of any size uses the row
 * once.
 */
export function writeBins(plan: SplitPlan, { cut, other, columns }: BinCut, names: LoopNames): Bucketing {
  const { writer, staging, block } = plan;
  const { sql } = writer;
  const { bucket, start } = names;
  const previous = writer.name('previous');
  const hashOf = (keys: Expression[], input?: Input): string =>
    bucketOf(
      plan,
      keys.map((key) => ({ text: [key] })),
      input ? editsOverStage(plan, input) : [],
    );

  const queryOf = ({ input, helpers, keys }: BinnedSide): string => {
    const { table } = stageOfInput(staging, input);
    const hash = sql`${hashOf(keys, input)} AS ${bucket}`;
    if (helpers.length === 0) return sql`${writer.selectList(sql`SELECT`, ['*', hash])}\nFROM ${table}`;
    // BigQuery may reject a correlated subquery that reads a table, so the widths come in as an array.
    const lists = helpers.flatMap((helper) => {
      const column = widthColumnOf(helper);
      return column
        ? sql`CROSS JOIN (SELECT ARRAY_AGG(${column}) AS ${writer.alias(`${column} list`)} FROM ${stageOfInput(staging, helper).table})`
        : [];
    });
    const sources = helpers.map((helper) => {
      const column = widthColumnOf(helper);
      return column
        ? sql`UNNEST(${writer.alias(`${column} list`)}) AS ${column}`
        : writer.copy(helper.node, editsOverStage(plan, input));
    });
    const buckets = sql`${writer.selectList(sql`SELECT DISTINCT`, [hash])}\nFROM ${sources.join(sql`\nCROSS JOIN `)}`;
    const items = [bucket, sql`LAG(${bucket}, 1, -1) OVER (ORDER BY ${bucket}) AS ${previous}`];
    const copies = sql`${writer.selectList(sql`SELECT AS STRUCT`, items)}\nFROM ${writer.parenthesized(buckets)}`;
    return [
      sql`SELECT ${table}.*, ${bucket}, ${previous}\nFROM ${table}`,
      ...lists,
      sql`CROSS JOIN UNNEST(ARRAY${writer.parenthesized(copies)})`,
    ].join('\n');
  };

  const written = [cut, other].map((side) => {
    const { table, text } = partitionedCopy(plan, names, side.input, queryOf(side));
    const isCopied = side.helpers.length > 0;
    const why = `${comment(`Each row of ${block.semantics.nameOf(side.input)} is stored once for each of its bins. A chunk that gets several copies of a row uses only the first.`)}\n`;
    const where = inChunk(writer, names) + (isCopied ? sql`\n${writer.indent(sql`AND`)} ${previous} < ${start}` : '');
    const part: Part = { table, hidden: isCopied ? [bucket, previous] : [bucket], where };
    return { input: side.input, part, statement: (isCopied ? why : '') + text };
  });
  // Two rows can share several chunks, and their pair belongs to that of the bin in which they meet.
  const { start: at } = columns.at(-1) as Expression;
  const ownBins = sql`${inChunk(writer, { ...names, bucket: hashOf(columns) })}\nAND `;
  return {
    statements: written.map(({ statement }) => statement),
    parts: new Map(written.map(({ input, part }) => [input, part])),
    loopEdits: cut.helpers.length > 0 ? [replacing({ start: at, end: at }, ownBins)] : [],
  };
}
