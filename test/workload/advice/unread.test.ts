import assert from 'node:assert/strict';
import { adviceOf, DAY, runs, START, TIB } from './jobs';

const built = (table, more = {}, count = 30) =>
  runs(count, `CREATE OR REPLACE TABLE ${table} AS SELECT * FROM d.events`, {
    destination: `p.${table}`,
    statementType: 'CREATE_TABLE_AS_SELECT',
    bytesBilled: TIB,
    ...more,
  });
const reading = (table, more) => runs(1, `SELECT a FROM \`${table}\``, { tables: [`p.${table}`], ...more });
const unread = (...jobs) => adviceOf('unread', jobs).map(({ table }) => table);

describe('Tables that are written and not read', () => {
  it('are named with what writing them cost', () => {
    const [advice, ...others] = adviceOf('unread', [built('d.old'), built('d.used'), reading('d.used')]);
    assert.deepEqual([advice.table, advice.spend.dollars, advice.saving.dollars, others], ['p.d.old', 187.5, 187.5, []]);
    assert.match(advice.reason, /^30 jobs wrote this table at a cost of \$187\.50.*other projects.*Storage Read API/);
  });

  it('come with a warning in a period of a few days', () => {
    const days = [0, 1, 2, 3].map((day) => built('d.old', { createdMs: START + day * DAY, user: `etl${day}` }, 1));
    assert.match(adviceOf('unread', days)[0].reason, /shorter than a week, so a weekly query may be missing/);
  });

  it('are found from the SQL where the export has no destinations', () => {
    assert.deepEqual(unread(built('d.old', { destination: undefined })), ['d.old']);
  });

  it('are not read by their own incremental runs or by tests', () => {
    const staged = built('d.old__dbt_tmp', { tables: ['p.d.events', 'p.d.old'] });
    const merge = runs(30, 'MERGE d.old USING d.old__dbt_tmp ON FALSE WHEN NOT MATCHED THEN INSERT ROW', {
      destination: 'p.d.old',
      statementType: 'MERGE',
      tables: ['p.d.old', 'p.d.old__dbt_tmp'],
      bytesBilled: TIB,
    });
    const test = runs(30, '/* {"app": "dbt", "node_id": "test.shop.unique_old.1"} */ SELECT a FROM d.old', {
      tables: ['p.d.old'],
    });
    const found = adviceOf('unread', [staged, merge, test]).map(({ table, spend, groups }) => [
      table,
      spend.dollars,
      groups.length,
    ]);
    assert.deepEqual(found, [['p.d.old', 375, 2]]);
  });

  for (const [name, ...jobs] of [
    ['a read through a view', built('d.old'), reading('d.view', { tables: ['p.d.old'] })],
    ['a read from the cache', built('d.old'), reading('d.old', { tables: [], isCacheHit: true, bytesBilled: 0 })],
    ['a read by a script', built('d.old'), reading('d.old', { tables: [], statementType: 'SCRIPT' })],
    ['a read through a wildcard', built('d.old_a'), built('d.old_20260601'), reading('d.old_*')],
    ['a read of an earlier shard', built('d.old_20260601'), reading('d.old_20250101')],
    ['an extract', built('d.old'), reading('d.old', { type: 'EXTRACT', sql: undefined })],
    [
      'temporary and staging tables',
      built('_script1.t'),
      built('d.tmp_a'),
      built('staging.a'),
      built('d.a_backup'),
      built('d.a__dbt_tmp'),
    ],
    ['two writes', built('d.old', {}, 2)],
    ['failed writes', built('d.old', { state: 'failed' })],
    ['a table that is new', built('d.old', { createdMs: START + 28 * DAY }), reading('d.other')],
    ['a table that costs cents', built('d.old', { bytesBilled: 1e9 })],
    ['an export without referenced tables', built('d.old', { tables: [] })],
    ["one account's jobs", built('d.old', { user: 'etl@example.com' })],
    ['a project whose readers are elsewhere', ...[...'abcdef'].map((table) => built(`d.${table}`))],
  ])
    it(`leave out ${name}`, () => assert.deepEqual(unread(...jobs), []));
});
