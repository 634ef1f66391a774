import { replacing } from '../../../syntax/edit';
import { comment } from '../../../syntax/writer';
import { removeSpentCtes } from '../../with-clause';
import { withArrayGuards, guardsFor, restored } from '../arrays/guards';
import type { Collection } from '../finish/finish';
import type { SplitPlan } from '../plan';
import { stagedRanges } from '../stage/stages';
import { bucketCount, dropTables, type LoopNames } from './buckets';
import { withNoRows, type Step } from './steps';
import { aroundQuery, usesWorkTable } from './work-table';

/** What the ways of publishing share. */
export interface Loop {
  plan: SplitPlan;
  names: LoopNames;
  /** The query of one chunk. */
  chunk: string;
  /** Sets the variables that a chunk needs. */
  beforeChunk?: string;
  /** Drops the staged tables. */
  cleanUp: Step;
}

/** The loop and all that follows it. The destination changes in one step, or not at all. */
export function writePublishing(loop: Loop): Step[] {
  const { plan, cleanUp } = loop;
  const { finish, destination, block, writer } = plan;
  const { semantics } = block;
  const { node } = semantics;
  if (finish.collection) return runStatementOverChunks(loop, finish.collection);
  if (node.kind === 'insert') {
    const head = writer.copy({ start: node.start, end: semantics.tokenAt(node.query?.start ?? node.end, -1).end });
    return [{ ...writeWhile(loop, head), isInTransaction: true }, cleanUp];
  }
  if (destination && usesWorkTable(plan)) return [writeWhile(loop, writer.sql`INSERT INTO ${destination.workTable}`), cleanUp];

  const table = writer.name('result');
  if (node.kind !== 'create-table') return [...collect(loop, table), { text: writer.sql`SELECT * FROM ${table};` }];
  const head = writer.copy({ start: node.start, end: node.clausesRange.end });
  return [
    ...collect(loop, table, node.columnsRange && writer.copy(node.columnsRange)),
    { text: writer.sql`${head} AS\nSELECT * FROM ${table};\n${dropTables(plan, [table])}` },
  ];
}

function runStatementOverChunks(loop: Loop, { arrayLosses, editsOver }: Collection): Step[] {
  const { plan } = loop;
  const { writer, clock, destination, block, staging, snapshot, output } = plan;
  const { sql } = writer;
  const { semantics } = block;
  const { node } = semantics;
  const table = writer.name('result');
  const guards = guardsFor(writer, arrayLosses);
  const edits = [
    ...clock.edits,
    ...removeSpentCtes(semantics, stagedRanges(staging)),
    ...editsOver(restored(writer, table, guards), clock.edits),
  ];
  const collecting = collect({ ...loop, chunk: withArrayGuards(writer, loop.chunk, guards) }, table);
  const isInTransaction = snapshot.reach === 'statement';
  const cleanUp = { text: dropTables(plan, [table]) };
  if (output) {
    const { stored, returned } = output.write(edits);
    const why = comment(
      'A script returns only the result of its last statement, so this result is stored until the transaction ends.',
    );
    return [
      ...collecting,
      { text: sql`${why}\nCREATE OR REPLACE TEMP TABLE ${output.table} AS\n${stored};`, isInTransaction },
      cleanUp,
      { text: `${writer.copy(node, [replacing(output.query, returned)])};` },
    ];
  }
  // A script returns its last statement's result, so nothing may follow a query.
  if (node.kind === 'query-statement' && !destination) return [...collecting, { text: `${writer.copy(node, edits)};` }];
  if (destination && usesWorkTable(plan)) {
    const isValueTable = semantics
      .all('query')
      .slice(0, 1)
      .some((query) => semantics.resolution.shapes.get(query)?.isValueTable);
    const rows = aroundQuery(plan, edits, (query) => (isValueTable ? sql`SELECT * FROM ${writer.parenthesized(query)}` : query));
    return [...collecting, { text: sql`INSERT INTO ${destination.workTable}\n${rows};`, isInTransaction }, cleanUp];
  }
  const head = node.kind === 'query-statement' && destination ? sql`CREATE TABLE ${destination.table} AS\n` : '';
  return [...collecting, { text: `${head}${writer.copy(node, edits)};`, isInTransaction }, cleanUp];
}

function collect(loop: Loop, table: string, columns?: string): Step[] {
  const { writer } = loop.plan;
  const { sql } = writer;
  const why = comment(
    `This empty table collects the rows of all chunks.${columns ? '' : ' The query only defines its columns.'}`,
  );
  const schema = columns ? ` ${columns}` : sql` AS\n${withNoRows(writer, loop.chunk)}`;
  return [
    { text: sql`${why}\nCREATE OR REPLACE TEMP TABLE ${table}${schema};` },
    writeWhile(loop, sql`INSERT INTO ${table}`),
    loop.cleanUp,
  ];
}

function writeWhile({ plan, names: { start, size }, chunk, beforeChunk }: Loop, insertHead: string): Step {
  const { writer, snapshot } = plan;
  const body = writer.sql`${beforeChunk ? `${beforeChunk}\n\n` : ''}${insertHead}\n${chunk};\n\nSET ${start} = ${start} + ${size};`;
  return {
    text: writer.sql`WHILE ${start} < ${bucketCount(plan)} DO\n${writer.indent(body)}\nEND WHILE;`,
    isInTransaction: snapshot.reach === 'loop',
  };
}
