import type { Edit } from '../../../syntax/edit';
import { comment, exceptList, type Writer } from '../../../syntax/writer';
import type { Key } from '../analysis/equalities';
import type { SplitPlan } from '../plan';
import type { Stage } from '../stage/stages';

/** The names that staging and the loop share. */
export interface LoopNames {
  bucket: string;
  /** The first bucket of the current chunk. */
  start: string;
  /** Buckets in a chunk. */
  size: string;
  /** The columns that hold the keys, where buckets are looked up. */
  keys: string[];
}

export function loopNames({ writer, strategy }: SplitPlan): LoopNames {
  const [keys = []] = strategy.keys.values();
  return {
    bucket: writer.name('bucket'),
    start: writer.name('start'),
    size: writer.name('chunk_size'),
    keys: keys.map(() => writer.name('key')),
  };
}

export function bucketCount({ chunks, chunkSize }: SplitPlan): number {
  return chunks * chunkSize;
}

/** The end of the range is exclusive, so the last bucket has a partition too. */
export function partitionClause(plan: SplitPlan, { bucket }: LoopNames): string {
  return plan.writer.sql`PARTITION BY RANGE_BUCKET(${bucket}, GENERATE_ARRAY(0, ${bucketCount(plan)}, 1))`;
}

/** Compares the plain partition column with variables, so that BigQuery prunes partitions. */
export function inChunk({ sql }: Writer, { bucket, start, size }: LoopNames, first = start): string {
  return sql`${bucket} BETWEEN ${first} AND ${start} + ${size} - 1`;
}

/** With no keys, the bucket is random. That spreads rows evenly whatever their values, and is fixed once it is stored. */
export function bucketOf(plan: SplitPlan, keys: Pick<Key, 'text' | 'type'>[], edits: Edit[]): string {
  const { writer } = plan;
  const { sql } = writer;
  if (keys.length === 0) return sql`CAST(FLOOR(RAND() * ${bucketCount(plan)}) AS INT64)`;
  // A NULL key must hash too, or no chunk would select its row.
  const texts = keys.map(({ text, type }) => {
    const key = writer.fragment(text, edits);
    return sql`IFNULL(${type?.name === 'BYTES' ? sql`TO_HEX(${key})` : sql`CAST(${key} AS STRING)`}, '')`;
  });
  // `ABS` goes outside `MOD`, since the least INT64 has no absolute value.
  return writer.list(sql`ABS(MOD(FARM_FINGERPRINT`, [texts.join(" || '|' ||\n")], `, ${bucketCount(plan)}))`);
}

/** Gives each distinct key a bucket, and copies each input from its table in `unbucketed` into partitions. */
export function writeKeyLookup(plan: SplitPlan, unbucketed: Map<Stage, string>, names: LoopNames): string[] {
  if (unbucketed.size === 0) return [];
  const { writer } = plan;
  const { sql } = writer;
  const lookup = writer.name('keys');

  const sources = [...unbucketed.values()].map(
    (table) => sql`${writer.selectList(unbucketed.size === 1 ? sql`SELECT DISTINCT` : sql`SELECT`, names.keys)}\nFROM ${table}`,
  );
  const copies = [...unbucketed].map(([{ table }, rows]) =>
    [
      sql`CREATE OR REPLACE TEMP TABLE ${table}\n${partitionClause(plan, names)} AS`,
      writer.selectList(sql`SELECT`, [
        `${rows}.*${exceptList(writer, names.keys)}`,
        sql`IFNULL(${lookup}.${names.bucket}, 0) AS ${names.bucket}`,
      ]),
      sql`FROM ${rows}\nLEFT JOIN ${lookup} ${writer.list(sql`USING `, names.keys)};`,
    ].join('\n'),
  );
  return [
    [
      comment('This table of all keys assigns each key to a chunk, so equal keys are in the same chunk whatever their types.'),
      sql`CREATE OR REPLACE TEMP TABLE ${lookup} AS`,
      sql`SELECT *, ${bucketOf(plan, [], [])} AS ${names.bucket}`,
      sql`FROM ${writer.parenthesized(sources.join(sql`\nUNION DISTINCT\n`))};`,
    ].join('\n'),
    ...copies,
    dropTables(plan, [...unbucketed.values(), lookup]),
  ];
}

export function dropTables({ writer }: SplitPlan, tables: string[]): string {
  return tables.map((table) => writer.sql`DROP TABLE ${table};`).join('\n');
}
