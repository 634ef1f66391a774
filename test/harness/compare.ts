import assert from 'node:assert/strict';
import { NO_TABLES } from '../../src/catalog/metadata';
import { endsInOrderBy } from '../judge/judge';
import { memoized } from '../judge/memo';
import { HOSTILE } from './data';
import { runOnDuckDb } from './duckdb-session';
import { assertAsValid, assertJudgedSame } from './judged';
import { splitText } from './product';
import { tablesNamedIn, transferred } from './transfer';
import { Warehouse } from './warehouse';

/** As `splitText`. Google's analyzer must find the script as valid as the original. */
export async function split(marked, options = {}) {
  const rewritten = await splitText(marked, options);
  await assertValidRewrite(rewritten.equivalent, rewritten.script, options.catalog);
  return rewritten;
}

/** Analyzes a rewrite of any text, on the tables of `catalog` and the usual ones. */
export async function assertValidRewrite(original, rewritten, catalog = NO_TABLES) {
  await assertAsValid(tablesNamedIn(original, catalog, await hostile()), original, rewritten);
}

/** As `outcomeOnDuckDb`. What DuckDB has run, Google's analyzer must accept. */
export async function outcomeOf(warehouse, text, options = {}) {
  const dataset = await transferred(warehouse);
  const outcome = await outcomeOnDuckDb(warehouse, text, options);
  await assertJudgedSame(dataset, text, text, { parameters: options.parameters, isOnLine: true, evaluates: false });
  return outcome;
}

/** What a script returns on DuckDB, and what it leaves in the dataset. */
async function outcomeOnDuckDb(warehouse, text, { isOrdered = false, ...runOptions } = {}) {
  const result = await runOnDuckDb(warehouse, text, runOptions);
  return {
    result: result && { ...result, rows: isOrdered ? result.rows : result.rows.toSorted() },
    tables: await warehouse.snapshot(),
  };
}

let opened;

/**
 * The dataset is made anew for each use. Opening DuckDB takes far longer, so that happens once.
 * Its optimizer is off: it fails on a few of the generated queries, and the tests are about what the SQL means.
 */
export async function withWarehouse(setUp, use) {
  const warehouse = await (opened ??= Warehouse.open('PRAGMA disable_optimizer'));
  await warehouse.load(`DROP SCHEMA d CASCADE; CREATE SCHEMA d; ${setUp}`);
  return use(warehouse);
}

/** The judge's dataset and the product's metadata for a set-up in DuckDB SQL. It disturbs no warehouse in use. */
const loaded = memoized(20, async (setUp) => {
  const warehouse = await Warehouse.open(setUp);
  const [dataset, { catalog }] = [await transferred(warehouse), warehouse];
  warehouse.instance.closeSync();
  return { dataset, catalog };
});
const hostile = async () => (await loaded(HOSTILE)).dataset;

/**
 * Demands the same columns, rows and tables of two scripts, each on fresh data. It also demands rows, since two empty
 * results prove nothing. Google's engine judges; DuckDB runs what that cannot, and any test with `beforeStatement`.
 */
export async function assertSameRows(setUp, original, rewritten, { parameters, beforeStatement, mayBeEmpty = false } = {}) {
  const { dataset } = await loaded(setUp);
  const { outcome } = await assertJudgedSame(dataset, original, rewritten, { parameters, isOnLine: true });
  const [before, { result, tables }] =
    outcome && !beforeStatement
      ? [dataset.snapshot(), outcome]
      : await sameOnDuckDb(setUp, original, rewritten, { parameters, beforeStatement });
  if (!mayBeEmpty && result) assert.notEqual(result.rows.length, 0);
  else if (!mayBeEmpty) assert.notDeepEqual(tables, before);
}

/** `outcomeOnDuckDb` after a set-up in GoogleSQL. */
export function runAfter(setUp, text, options) {
  return withWarehouse('', async (warehouse) => {
    await runOnDuckDb(warehouse, setUp);
    return outcomeOnDuckDb(warehouse, text, options);
  });
}

async function sameOnDuckDb(setUp, original, rewritten, { parameters, beforeStatement }) {
  const options = { parameters, isOrdered: await endsInOrderBy(original) };
  const before = await withWarehouse(setUp, (warehouse) => warehouse.snapshot());
  const expected = await withWarehouse(setUp, (warehouse) => outcomeOnDuckDb(warehouse, original, options));
  const actual = await withWarehouse(setUp, (warehouse) =>
    outcomeOnDuckDb(warehouse, rewritten, { ...options, beforeStatement }),
  ).catch((error) => {
    throw new Error(`${error.message}\n${rewritten}`, { cause: error });
  });
  assert.deepEqual(beforeStatement ? actual.result : actual, beforeStatement ? expected.result : expected);
  return [before, expected];
}

/** `assertSameRows` for a query and its split. With `metadata`, the split knows the tables' columns. */
export async function assertSameOutcome(
  setUp,
  marked,
  { metadata = false, parameters, beforeStatement, mayBeEmpty, ...options } = {},
) {
  const rewritten = await splitText(marked, { catalog: metadata ? (await loaded(setUp)).catalog : NO_TABLES, ...options });
  await assertSameRows(setUp, rewritten.equivalent, rewritten.script, { parameters, beforeStatement, mayBeEmpty });
  return rewritten;
}
