import assert from 'node:assert/strict';
import { JOIN_REWRITES, MAJOR_REWRITES } from '../../src/rewrites';
import { attemptAt, sitesIn } from '../../src/rewrites/attempts';
import { Refusal } from '../../src/rewrites/refusal';
import { readScript } from '../../src/semantics/script';
import { Semantics } from '../../src/semantics/semantics';
import { withWarehouse } from '../../test/harness/compare';
import { runOnDuckDb } from '../../test/harness/duckdb-session';
import { metadataOf } from '../../test/harness/judged';
import { rewriteText } from '../../test/harness/product';
import { datasetOf, runScript } from '../../test/judge/judge';
import { CASES, ROWS, SKEWED, SPATIAL, tablesWith, UNHELPED, type JoinCase } from './join-cases';
import { median, medianTimes, RUNS } from './timing';

/** Runs a query and its rewrite in turns, and fails unless their rows are equal. Gives the gain. */
async function gainOf(title: string, forms: string[], run: (sql: string) => Promise<string[]>): Promise<number> {
  const times = [[], []];
  const rows = [];
  for (let round = 0; round < RUNS; round++)
    for (const [index, text] of forms.entries()) {
      const start = performance.now();
      rows[index] = await run(text);
      times[index].push(performance.now() - start);
    }
  assert.ok(rows[0].length > 0, `${title} gives no rows`);
  assert.deepEqual(rows[1].toSorted(), rows[0].toSorted(), `${title} gives other rows`);
  const [before, after] = times.map(median);
  console.log(`  ${title}: ${Math.round(before)} ms to ${Math.round(after)} ms, gain ×${(before / after).toFixed(1)}`);
  return before / after;
}

async function gainsOf(cases: JoinCase[]): Promise<number[]> {
  const gains = [];
  for (const { rewrite, shape, sql, isKeyed, keys, timedAs = sql } of cases) {
    const dataset = await datasetOf(tablesWith(keys));
    const rewritten = rewriteText(MAJOR_REWRITES[rewrite], sql, { catalog: metadataOf(dataset) }).sql;
    const title = `${rewrite}, ${shape}${isKeyed ? `, ${keys} keys` : ''}`;
    gains.push(await gainOf(title, [timedAs, rewritten], async (text) => (await runScript(dataset, text)).result.rows));
  }
  return gains;
}

export async function benchRewrites(): Promise<void> {
  console.log(`Join rewrites on GoogleSQL's evaluator, a stand-in for BigQuery: ${ROWS} rows a table (median of ${RUNS})`);
  const gains = await gainsOf(CASES);
  console.log(`  median gain ×${median(gains).toFixed(1)}, least ×${Math.min(...gains).toFixed(1)}`);
  console.log('Where they do not help');
  await gainsOf(UNHELPED);
}

/** One thread gains nothing from spreading a key, so this counts the pairs that must meet on one worker. */
export async function benchSkew(): Promise<void> {
  console.log(`Hot keys on GoogleSQL's evaluator: ${ROWS} rows a table`);
  const dataset = await datasetOf(tablesWith());
  const run = async (sql: string): Promise<string[]> => (await runScript(dataset, sql)).result.rows;
  const original = SKEWED.sql;
  const { sql } = rewriteText(JOIN_REWRITES['hot-keys'], original, { catalog: metadataOf(dataset) });
  await gainOf('hot-keys', [original, sql], run);
  for (const [form, text] of Object.entries({ before: original, after: `${sql}, bqopt_left_salt` })) {
    const [row] = await run(`SELECT MAX(pairs) / SUM(pairs), SUM(pairs) FROM (${text})`);
    const [share, pairs] = JSON.parse(row).map(Number);
    console.log(`  ${form}: the largest key has ${(100 * share).toFixed(1)}% of ${pairs} pairs`);
  }
}

/** DuckDB has no spatial index, so this shows what the rewrite adds, and not what BigQuery's index saves. */
export async function benchSpatial(): Promise<void> {
  const rows = ROWS * 10;
  console.log(`An outer spatial join on DuckDB, with places on a line: ${rows} rows a table (median of ${RUNS})`);
  const places = (name: string): string =>
    `CREATE TABLE d.${name} AS SELECT i AS id, (hash(i, '${name}') % 1000000)::BIGINT AS spot FROM range(${rows}) t(i);`;
  const { sql } = SPATIAL;
  await withWarehouse(`${places('homes')}${places('shops')}`, (warehouse) =>
    gainOf(
      'outer-spatial',
      [sql, rewriteText(JOIN_REWRITES['outer-spatial'], sql).sql],
      async (text) => (await runOnDuckDb(warehouse, text)).rows,
    ),
  );
}

/** One statement holds the join in each of its CTEs, and every one is rewritten. */
export async function benchPlanning(): Promise<void> {
  const count = 20;
  console.log(`Reading a statement and rewriting each of its joins, ${count} against ${count * 10} (median of 7)`);
  const catalog = metadataOf(await datasetOf(tablesWith()));
  for (const { rewrite, shape, sql } of [...CASES, SPATIAL, SKEWED]) {
    const [small, large] = [count, count * 10].map((length) => {
      const names = Array.from({ length }, (_, index) => `c${index}`);
      return `WITH ${names.map((name) => `${name} AS (${sql})`).join(',\n')}\n${names.map((name) => `SELECT * FROM ${name}`).join(' UNION ALL ')}`;
    });
    const plan = (text: string): void => {
      const script = readScript(text, catalog);
      const attempts = sitesIn(new Semantics(script, script.units[0]), [rewrite]).map((site) => attemptAt(site));
      assert.ok(attempts.filter((each) => !(each instanceof Refusal)).length >= count, `${shape} is not rewritten`);
    };
    const [tenSmall, oneLarge] = medianTimes([() => Array.from({ length: 10 }, () => plan(small)), () => plan(large)], 7);
    console.log(`  ${rewrite}, ${shape}: ${Math.round(oneLarge)} ms, time ×${((10 * oneLarge) / tenSmall).toFixed(1)}`);
  }
}
