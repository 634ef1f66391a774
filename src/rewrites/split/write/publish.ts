import type { CreateTable, Insert } from '../../../syntax/tree';
import { guarded, guardsFor, restored } from '../arrays/guards';
import type { Destination } from '../destination';
import type { Collection } from '../finish/finish';
import type { SplitPlan } from '../plan';
import { removeSpentCtes } from '../stage/ctes';
import { stagedRanges } from '../stage/stages';
import { bucketCount, dropTables, type LoopNames } from './buckets';
import { quoteString } from '../../../syntax/fragment';

/** What the ways of publishing share. */
export interface Loop {
  plan: SplitPlan;
  names: LoopNames;
  /** The query of one chunk. */
  chunk: string;
  /** Drops the staged tables. */
  cleanUp: string;
}

/** The loop and all that follows it. The destination changes in one step, or not at all. */
export function writePublishing(loop: Loop): string[] {
  const { finish, destination, block, writer } = loop.plan;
  const { node } = block.semantics;
  if (finish.collection) return runStatementOverChunks(loop, finish.collection);
  if (node.kind === 'insert') return insertInTransaction(loop, node);
  const created = node.kind === 'create-table' ? node : undefined;
  if (destination && !destination.isTemporary) return copyFromWorkTable(loop, destination, created);

  const table = destination?.workTable ?? writer.name('result');
  const columns = created?.columnsRange && writer.copy(created.columnsRange);
  const head = created ? `${writer.copy({ start: created.start, end: created.clausesRange.end })}${writer.sql` AS`}\n` : '';
  const last = writer.sql`${head}SELECT * FROM ${table};`;
  return [...collect(loop, table, columns), created ? `${last}\n${dropTables(loop.plan, [table])}` : last];
}

/** Fails early, with BigQuery's own message, if a table that may not be replaced exists. */
export function writeDestinationCheck({ destination, writer }: SplitPlan): string[] {
  if (!destination || destination.mayReplace || destination.isTemporary) return [];
  const { table } = destination;
  return [
    `-- Stop now, and not after the loop, if the destination exists.\n${writer.sql`CREATE TABLE ${table} (${writer.name('probe')} INT64);\nDROP TABLE ${table};`}`,
  ];
}

function runStatementOverChunks(loop: Loop, { arrayLosses, editsOver }: Collection): string[] {
  const { plan } = loop;
  const { writer, clock, destination, block, staging } = plan;
  const { sql } = writer;
  const { semantics } = block;
  const table = writer.name('result');
  const guards = guardsFor(writer, arrayLosses);
  const edits = [
    ...clock.edits,
    ...removeSpentCtes(semantics, stagedRanges(staging)).edits,
    ...editsOver(restored(writer, table, guards), clock.edits),
  ];
  const isQuery = semantics.node.kind === 'query-statement';
  const last = `${isQuery && destination ? sql`CREATE TABLE ${destination.table} AS\n` : ''}${writer.copy(semantics.node, edits)};`;
  // A script returns its last statement's result, so nothing may follow a query.
  const returnsRows = isQuery && !destination;
  return [
    ...collect({ ...loop, chunk: guarded(writer, loop.chunk, guards) }, table),
    returnsRows ? last : `${last}\n${dropTables(plan, [table])}`,
  ];
}

function collect(loop: Loop, table: string, columns?: string): string[] {
  const { sql } = loop.plan.writer;
  const create = sql`CREATE OR REPLACE TEMP TABLE ${table}${columns ? ` ${columns}` : withSchemaOfChunk(loop)};`;
  return [create, writeWhile(loop, sql`INSERT INTO ${table}`), loop.cleanUp];
}

function insertInTransaction(loop: Loop, insert: Insert): string[] {
  const { writer, block } = loop.plan;
  const { sql } = writer;
  const head = writer.copy({ start: insert.start, end: block.semantics.tokenAt(insert.query?.start ?? insert.end, -1).end });
  return [
    sql`BEGIN TRANSACTION;\n${handled(loop, writeWhile(loop, head), sql`ROLLBACK TRANSACTION;\nRAISE;`)}\nCOMMIT TRANSACTION;`,
    loop.cleanUp,
  ];
}

function copyFromWorkTable(loop: Loop, { table, workTable }: Destination, created: CreateTable | undefined): string[] {
  const { plan } = loop;
  const { writer } = plan;
  const { sql } = writer;
  const clauses = created ? writer.copy(created.clausesRange) : '';
  const head = created ? writer.copy({ start: created.start, end: created.target.end }) : sql`CREATE TABLE ${table}`;
  const kept = quoteString(` The result is kept in ${workTable.replaceAll('`', '')}.`);
  // Made without OR REPLACE and outside the handler, so that a second run can neither share it nor drop it.
  return [
    sql`CREATE TABLE ${workTable}${clauses}${created?.columnsRange ? '' : withSchemaOfChunk(loop)};`,
    handled(loop, writeWhile(loop, sql`INSERT INTO ${workTable}`), sql`DROP TABLE ${workTable};\nRAISE;`),
    handled(loop, sql`${head} COPY ${workTable};`, sql`RAISE USING MESSAGE = CONCAT(@@error.message, ${kept});`),
    `${dropTables(plan, [workTable])}\n${loop.cleanUp}`,
  ];
}

function withSchemaOfChunk({ plan: { writer }, chunk }: Loop): string {
  return writer.sql` AS\nSELECT * FROM ${writer.parenthesized(chunk)} WHERE FALSE LIMIT 0`;
}

function writeWhile({ plan, names: { start, size }, chunk }: Loop, insertHead: string): string {
  const { writer } = plan;
  const body = writer.sql`${insertHead}\n${chunk};\n\nSET ${start} = ${start} + ${size};`;
  return writer.sql`WHILE ${start} < ${bucketCount(plan)} DO\n${writer.indent(body)}\nEND WHILE;`;
}

function handled({ plan: { writer } }: Loop, body: string, handler: string): string {
  return writer.sql`BEGIN\n${writer.indent(body)}\nEXCEPTION WHEN ERROR THEN\n${writer.indent(handler)}\nEND;`;
}
