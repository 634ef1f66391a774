import { mkdtempSync, rmSync } from 'node:fs';
import path from 'node:path';
import { formatBytes } from '../../src/format/figures';
import { runOnDuckDb } from '../../test/harness/duckdb-session';
import { splitText } from '../../test/harness/product';
import { Warehouse } from '../../test/harness/warehouse';
import { median, RUNS } from './timing';

const MEMORY_LIMIT = '200MB';
/** Every place has about 1,000 neighbours: 30 million pairs. */
const PLACES = 'CREATE TABLE d.places AS SELECT i AS id, (hash(i) % 30000)::BIGINT AS spot FROM range(30000) t(i)';
const PAIRS = 'FROM d.places a JOIN d.places b ON b.spot BETWEEN a.spot - 500 AND a.spot + 500';
const QUERIES = {
  'nearest three of each': `SELECT a.id, b.id AS other ${PAIRS} QUALIFY ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY ABS(a.spot - b.spot), b.id) <= 3`,
  'every pair': `SELECT a.id, b.id AS other ${PAIRS}`,
};

/** Spill is the most that DuckDB held in temporary files at once, sampled every 10 ms. */
async function measure(sql: string, folder: string): Promise<{ ms: number; spilled: number }> {
  const scratch = mkdtempSync(path.join(folder, 'run-'));
  const warehouse = await Warehouse.open(
    PLACES,
    { memory_limit: MEMORY_LIMIT, threads: '2', temp_directory: path.join(scratch, 'spill') },
    path.join(scratch, 'data.duckdb'),
  );
  const watcher = await warehouse.instance.connect();
  let spilled = 0;
  let isRunning = true;
  const watching = (async () => {
    for (; isRunning; await new Promise((resolve) => setTimeout(resolve, 10))) {
      spilled = Math.max(
        spilled,
        Number((await watcher.runAndReadAll('SELECT sum(size) FROM duckdb_temporary_files()')).getRows()[0][0]),
      );
    }
  })();
  const start = performance.now();
  await runOnDuckDb(warehouse, sql).finally(() => (isRunning = false));
  const ms = performance.now() - start;
  await watching;
  warehouse.instance.closeSync();
  rmSync(scratch, { recursive: true });
  return { ms, spilled };
}

export async function benchSplit(folder: string): Promise<void> {
  console.log(`A fan-out join on DuckDB under ${MEMORY_LIMIT}, a stand-in for BigQuery (median of ${RUNS})`);
  for (const [name, query] of Object.entries(QUERIES)) {
    const whole = `CREATE TABLE d.result AS ${query}`;
    const results = [];
    for (const sql of [whole, (await splitText(whole, { chunks: 32 })).script]) {
      const runs = [];
      while (runs.length < RUNS) runs.push(await measure(sql, folder));
      results.push({ ms: median(runs.map(({ ms }) => ms)), spilled: formatBytes(median(runs.map(({ spilled }) => spilled))) });
    }
    const [before, after] = results;
    console.log(
      `  ${name}: whole ${Math.round(before.ms)} ms, ${before.spilled} spilled; in 32 chunks ${Math.round(after.ms)} ms, ${after.spilled} spilled; time ratio ${(after.ms / before.ms).toFixed(2)}`,
    );
  }
}
