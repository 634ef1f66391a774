// Measures the split against the whole join on DuckDB, which stands in for BigQuery, and how fast the panel draws.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { formatBytes } from '../src/format/figures';
import { launchBrowser } from '../test/editor/browser';
import { split } from '../test/harness/compare';
import { runScript } from '../test/harness/interpreter';
import { Warehouse } from '../test/harness/warehouse';
import { job, largePlan } from '../test/plan/synthetic';

const MEMORY_LIMIT = '200MB';
const RUNS = 3;
/** Every place has about 1,000 neighbours: 30 million pairs. */
const PLACES = 'CREATE TABLE d.places AS SELECT i AS id, (hash(i) % 30000)::BIGINT AS spot FROM range(30000) t(i)';
const PAIRS = 'FROM d.places a JOIN d.places b ON b.spot BETWEEN a.spot - 500 AND a.spot + 500';
const QUERIES = {
  'nearest three of each': `SELECT a.id, b.id AS other ${PAIRS} QUALIFY ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY ABS(a.spot - b.spot), b.id) <= 3`,
  'every pair': `SELECT a.id, b.id AS other ${PAIRS}`,
};

const median = (values: number[]): number => values.toSorted((first, second) => first - second)[values.length >> 1] ?? 0;

/** Spill is the most that DuckDB held in temporary files at once, sampled every 10 ms. */
async function runOnDuckDb(sql: string, folder: string): Promise<{ ms: number; spilled: number }> {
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
  await runScript(warehouse, sql).finally(() => (isRunning = false));
  const ms = performance.now() - start;
  await watching;
  warehouse.instance.closeSync();
  rmSync(scratch, { recursive: true });
  return { ms, spilled };
}

async function benchSplit(folder: string): Promise<void> {
  console.log(`A fan-out join on DuckDB under ${MEMORY_LIMIT}, a stand-in for BigQuery (median of ${RUNS})`);
  for (const [name, query] of Object.entries(QUERIES)) {
    const whole = `CREATE TABLE d.result AS ${query}`;
    const results = [];
    for (const sql of [whole, (await split(whole, { chunks: 32 })).script]) {
      const runs = [];
      while (runs.length < RUNS) runs.push(await runOnDuckDb(sql, folder));
      results.push({ ms: median(runs.map(({ ms }) => ms)), spilled: formatBytes(median(runs.map(({ spilled }) => spilled))) });
    }
    const [before, after] = results;
    console.log(
      `  ${name}: whole ${Math.round(before.ms)} ms, ${before.spilled} spilled; in 32 chunks ${Math.round(after.ms)} ms, ${after.spilled} spilled; time ratio ${(after.ms / before.ms).toFixed(2)}`,
    );
  }
}

/** From the start of navigation to the frame after the graph is in the page. */
async function benchPanel(folder: string, files: string[]): Promise<void> {
  console.log(`The panel in Chromium (median of ${RUNS})`);
  const synthetic = [27, 268].map((count) => {
    const file = path.join(folder, `synthetic-${count}-stages.json`);
    writeFileSync(file, JSON.stringify(job(largePlan(count))));
    return file;
  });
  const browser = await launchBrowser();
  let smallest;
  for (const file of [...synthetic, ...files]) {
    writeFileSync(
      path.join(folder, 'page.html'),
      spawnSync(process.execPath, ['dist/bqopt.js', 'plan', '--format', 'html', file], { maxBuffer: 1e8 }).stdout,
    );
    const times = [];
    while (times.length < RUNS) {
      const page = await browser.newPage();
      await page.goto(`file://${path.join(folder, 'page.html')}`);
      await page.locator('.node').first().waitFor();
      times.push(
        Number(
          await page.evaluate('new Promise((drawn) => requestAnimationFrame(() => setTimeout(() => drawn(performance.now()))))'),
        ),
      );
      await page.close();
    }
    smallest ??= median(times);
    console.log(`  ${path.basename(file)}: ${Math.round(median(times))} ms, ratio ${(median(times) / smallest).toFixed(1)}`);
  }
  await browser.close();
}

const folder = mkdtempSync(path.join(tmpdir(), 'bqopt-'));
console.log(`${cpus().length} cores, ${process.arch}, Node ${process.version}`);
void benchSplit(folder)
  .then(() => benchPanel(folder, process.argv.slice(2)))
  .finally(() => rmSync(folder, { recursive: true }));
