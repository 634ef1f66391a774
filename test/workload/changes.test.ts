import assert from 'node:assert/strict';
import { isReplaced } from '../../src/workload/sources/fix-first';
import { DAY, START } from './generate';
import { daily, job, reportOf } from './jobs';

const steady = (days = 28) => daily('SELECT steady', 10, 0, days);
const days = (first, end) => ({ startMs: START + first * DAY, endMs: START + end * DAY });
const dbt = (sql, target = 'prod') => `/* {"app": "dbt", "target_name": "${target}", "node_id": "model.shop.orders"} */ ${sql}`;
const changesIn = (jobs, options = {}) =>
  reportOf([...steady(), ...jobs], options).changes.statements.map(({ kind, before, after, saving }) =>
    [kind, before.dollars, after.dollars, saving?.dollars].filter((part) => part !== undefined),
  );

describe('The periods that are compared', () => {
  const periodsOf = (jobs, options = {}) => {
    const { changes } = reportOf(jobs, options);
    return changes && [changes.before, changes.after];
  };

  it('are the last two weeks of whole days, or halves', () => {
    assert.deepEqual(periodsOf(steady()), [days(14, 21), days(21, 28)]);
    assert.deepEqual(periodsOf([...steady(), job('SELECT early', 1, 28.01)]), [days(14, 21), days(21, 28)]);
    assert.deepEqual(periodsOf(steady(7)), [days(1, 4), days(4, 7)]);
    assert.deepEqual(periodsOf(steady(), { period: days(0, 10) }), [days(0, 5), days(5, 10)]);
    assert.deepEqual(periodsOf(steady(), { period: days(0, 60) }), [days(14, 21), days(21, 28)]);
    assert.equal(periodsOf(steady(1)), undefined);
  });

  it('are whole weeks of both halves, where only those differ', () => {
    assert.deepEqual(periodsOf([...steady(30), ...daily('SELECT fresh', 5, 15, 30)]), [days(2, 16), days(16, 30)]);
  });

  it('have one length, and only days that the jobs cover', () => {
    const { changes, notes } = reportOf(steady(), { before: days(-20, 10), period: days(10, 40) });
    assert.deepEqual([changes.before, changes.after, changes.statements], [days(0, 10), days(18, 28), []]);
    assert.match(notes.join(), /uses 10 days of each/);
    assert.deepEqual(reportOf(steady(), { before: days(0, 7), period: days(14, 21) }).notes, []);
    assert.match(reportOf(steady(), { before: days(-9, -2), period: days(0, 7) }).notes.join(), /not compared/);
  });
});

describe('Changes', () => {
  it('are new, grown, shrunk or gone, largest first and without noise', () => {
    const jobs = [
      ...daily('SELECT fresh', 5, 24, 28),
      ...daily('SELECT grows', 1, 0, 21),
      ...daily('SELECT grows', 3, 21, 28),
      ...daily('SELECT shrinks', 2, 0, 21),
      ...daily('SELECT shrinks', 1, 21, 28),
      ...daily('SELECT stops', 4, 0, 15),
      ...daily('SELECT wobbles', 10, 0, 21),
      ...daily('SELECT wobbles', 11, 21, 28),
      job('SELECT tiny', 0.01, 25),
      ...[1, 26].map((day) => job('SELECT monthly', 2, day)),
    ];
    assert.deepEqual(changesIn(jobs), [
      ['new', 0, 20],
      ['grown', 7, 21],
      ['shrunk', 14, 7],
      ['gone', 4, 0],
      ['grown', 0, 2],
    ]);
  });

  it('do not take the ups and downs of a weekly run for a trend', () => {
    const weekly = (costs) => costs.map((tib, week) => job('SELECT weekly', tib, 7 * week + 1));
    assert.deepEqual(changesIn(weekly([10, 11, 14, 10])), []);
    assert.deepEqual(changesIn(weekly([14, 13, 14, 10])), [['shrunk', 14, 10]]);
  });

  it('do not take a lost column for a saving', () => {
    assert.deepEqual(changesIn([...daily('SELECT a', 5, 0, 21), ...daily('SELECT a', undefined, 21, 28)]), []);
  });
});

describe('An edit', () => {
  const edited = (older, newer, more = {}, day = 21) => [...daily(older, 5, 0, day, more), ...daily(newer, 1, day, 28, more)];
  const SAVED = [['shrunk', 35, 7, 28]];

  it('keeps a statement by its model, destination or file', () => {
    assert.deepEqual(changesIn(edited(dbt('SELECT a'), dbt('SELECT b, c, d'))), SAVED);
    assert.deepEqual(changesIn(edited('SELECT a', 'WITH b AS (SELECT c) SELECT d', { destination: 'p.d.t' })), SAVED);
    assert.deepEqual(changesIn(edited('CREATE OR REPLACE TABLE d.t AS SELECT a', 'MERGE `p.d.t` USING b')), SAVED);
    const texts = edited('SELECT a FROM d.t', 'SELECT a FROM d.t WHERE b');
    assert.deepEqual(changesIn(texts, { fileOf: ({ sql }) => (sql.includes('d.t') ? 'a.sql:1' : undefined) }), SAVED);
    assert.deepEqual(changesIn(texts), [
      ['gone', 35, 0],
      ['new', 0, 7],
    ]);
  });

  it('shows what it saved, also long before both periods, from the runs that did the work', () => {
    const failed = job(dbt('SELECT b'), 0, 9, { state: 'failed' });
    const [change] = reportOf([...edited(dbt('SELECT a'), dbt('SELECT b'), {}, 8), failed]).changes.statements;
    assert.deepEqual([change.kind, change.editedMs, change.perRun], ['shrunk', START + 8.25 * DAY, { before: 5, after: 1 }]);
    assert.deepEqual(change.saving, {
      dollars: 80,
      accuracy: 'about',
      how: 'A run cost $5.00 before the edit and $1.00 after it, and there have been 20 runs since.',
    });
  });

  it('is listed by itself only if the two periods cost the same', () => {
    const steadiness = (day) => reportOf(edited(dbt('SELECT a'), dbt('SELECT b'), {}, day)).changes.statements[0].isEditOnly;
    assert.deepEqual([steadiness(8), steadiness(21)], [true, undefined]);
  });

  it('ends the old text, whose findings are then not to fix, also with no file', () => {
    const { groups } = reportOf(edited('SELECT * FROM d.a', 'SELECT b FROM d.a', { destination: 'p.d.t' }));
    assert.deepEqual(
      groups.map((group) => isReplaced(group, groups)),
      [true, false],
    );
  });

  it('is seen after one run, if the new text holds most of the old', () => {
    const once = (newer) =>
      changesIn([job('SELECT * FROM d.a', 9, 15, { destination: 'p.d.t' }), job(newer, 1, 22, { destination: 'p.d.t' })]);
    assert.deepEqual(once('SELECT x FROM d.a WHERE y = 1'), [['shrunk', 9, 1, 8]]);
    assert.equal(once('SELECT x FROM e.b WHERE y = 1').length, 2);
  });

  it('is measured from the step that changed the cost', () => {
    const jobs = [
      ...daily(dbt('SELECT a'), 5, 0, 5),
      ...daily(dbt('SELECT b'), 5, 5, 10),
      ...daily(dbt('SELECT c'), 1, 10, 20),
      ...daily(dbt('SELECT d'), 1, 20, 28),
    ];
    assert.deepEqual(changesIn(jobs), [['shrunk', 7, 7, 72]]);
  });

  it('that costs more saves nothing', () => {
    assert.deepEqual(changesIn([...daily(dbt('SELECT a'), 1, 0, 21), ...daily(dbt('SELECT b'), 2, 21, 28)]), [['grown', 7, 14]]);
  });

  it('may be tried by hand first', () => {
    assert.deepEqual(changesIn([...edited(dbt('SELECT a'), dbt('SELECT b')), job(dbt('SELECT b'), 1, 19.5)]), [
      ['shrunk', 36, 7, 32],
    ]);
  });

  it('pays for the MERGE of a model that turns incremental', () => {
    const jobs = edited(
      dbt('create or replace table d.orders as select a'),
      dbt('create or replace table d.orders__dbt_tmp as select a where b'),
    );
    assert.deepEqual(changesIn([...jobs, ...daily(dbt('merge into d.orders using d.orders__dbt_tmp'), 2, 21, 28, {}, 1)]), [
      ['shrunk', 35, 21, 14],
    ]);
  });

  it('is told from the other statements of its table', () => {
    const [insert, another] = [
      'INSERT d.t SELECT a, b, c FROM d.web',
      'INSERT d.t SELECT x, y, z FROM d.app JOIN d.users USING (id)',
    ];
    const others = [...daily('DELETE FROM d.t WHERE a', 9, 0, 28, {}, -1), ...daily(another, 9, 0, 28, {}, 1)];
    assert.deepEqual(changesIn([...others, ...edited(insert, `${insert} WHERE d`)]), SAVED);
    assert.deepEqual(changesIn([...others, ...edited(insert, 'INSERT d.t (p, q) VALUES (r, s)')]), [
      ['gone', 35, 0],
      ['new', 0, 7],
    ]);
  });

  it('is not seen in the steps of one run, another target or an empty build', () => {
    const editsIn = (jobs) => reportOf([...steady(), ...jobs]).changes.statements.filter(({ editedMs }) => editedMs);
    const steps = [
      [dbt('create table d.orders__dbt_tmp as select a'), dbt('merge into d.orders using d.orders__dbt_tmp')],
      ['DELETE FROM d.t WHERE a', 'INSERT INTO d.t SELECT a'],
      ['INSERT INTO d.t SELECT a', 'INSERT INTO d.t SELECT b'],
    ];
    for (const [first, second] of steps)
      for (const start of [0, 25, 27])
        assert.deepEqual(editsIn([...daily(first, 9, start, 28), ...daily(second, 1, start, 28, {}, 1)]), [], first);
    const built = daily(dbt('create table d.orders as select a'), 9, 0, 27);
    assert.deepEqual(editsIn([...built, job(dbt('create table dev.orders as select a', 'dev'), 1, 27)]), []);
    assert.deepEqual(editsIn([...built, job(dbt('create table d.orders as select a where false limit 0'), 0, 27)]), []);
  });
});
