import assert from 'node:assert/strict';
import { NO_TABLES } from '../../src/catalog/metadata';
import { splitAt } from '../../src/service/splits';
import { readScript } from '../../src/semantics/script';
import { runScript } from './interpreter';
import { Warehouse } from './warehouse';

/** Splits the join that `§` stands before, or the first. Gives the whole file, rewritten. */
export async function split(marked, { catalog = NO_TABLES, ...options } = {}) {
  const offset = marked.indexOf('§');
  const text = marked.replace('§', '');
  const { edit, plan, summary } = await splitAt(
    readScript(text, catalog),
    offset < 0 ? undefined : { start: offset, end: offset },
    { chunks: 3, ...options },
  );
  return { original: text, script: text.slice(0, edit.start) + edit.text + text.slice(edit.end), plan, summary };
}

/** What a script returns and what it leaves in the dataset. */
export async function outcomeOf(warehouse, text, { isOrdered = false, ...runOptions } = {}) {
  const result = await runScript(warehouse, text, runOptions);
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

/**
 * Runs a query and its split, each on fresh data, and demands the same columns, rows and tables. With `metadata`, the
 * split knows the tables' columns. It also demands rows, since two empty results prove nothing.
 */
export async function assertSameOutcome(
  setUp,
  marked,
  { metadata = false, parameters, beforeStatement, mayBeEmpty = false, ...options } = {},
) {
  const rewritten = await withWarehouse(setUp, ({ catalog }) =>
    split(marked, { catalog: metadata ? catalog : NO_TABLES, ...options }),
  );
  const original = options.destination ? `CREATE TABLE ${options.destination} AS ${rewritten.original}` : rewritten.original;
  const isOrdered = readScript(original).units.at(-1).statement.query?.orderBy.length > 0;
  const before = await withWarehouse(setUp, (warehouse) => warehouse.snapshot());
  const expected = await withWarehouse(setUp, (warehouse) => outcomeOf(warehouse, original, { isOrdered, parameters }));
  const actual = await withWarehouse(setUp, (warehouse) =>
    outcomeOf(warehouse, rewritten.script, { isOrdered, parameters, beforeStatement }),
  ).catch((error) => {
    throw new Error(`${error.message}\n${rewritten.script}`, { cause: error });
  });
  assert.deepEqual(beforeStatement ? actual.result : actual, beforeStatement ? expected.result : expected);
  if (!mayBeEmpty && expected.result) assert.notEqual(expected.result.rows.length, 0);
  else if (!mayBeEmpty) assert.notDeepEqual(expected.tables, before);
  return rewritten;
}
