import assert from 'node:assert/strict';
import v8 from 'node:v8';
import { History } from '../../src/workload/history';
import { summarize } from '../../src/workload/summarize';
import { DAY, generatedRows, randomOf, START, TIB } from './generate';
import { independentSum } from './independent-sum';
import { historyOf, HOUR, job, PRICES, recordsOf, reportOf, rounded } from './jobs';

const pick = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));
const outlineOf = ({ totals, groups }) => [totals.jobs, totals.dollars, ...groups.map(({ runs, dollars }) => [runs, dollars])];

/** The outline, which must be the same in every rotation, and backwards. */
function inAnyOrder(jobs) {
  const outline = outlineOf(reportOf(jobs));
  for (const at of jobs.keys()) {
    const rotated = [...jobs.slice(at), ...jobs.slice(0, at)];
    for (const order of [rotated, rotated.toReversed()]) assert.deepEqual(outlineOf(reportOf(order)), outline);
  }
  return outline;
}

describe('Generated workloads', () => {
  const prices = { perTiB: 6.25, perSlotHour: 0.06 };
  for (const seed of [1, 2, 3]) {
    const rows = [...generatedRows({ seed, jobs: 1500, queries: 10 * seed })];

    it(`have the totals, queries and users of an independent sum, with seed ${seed}`, () => {
      const expected = rounded(independentSum(rows, prices));
      const { totals, groups, users, timeline } = rounded(reportOf(recordsOf(rows), { prices }));
      assert.deepEqual(pick(totals, 'jobs', 'bytesBilled', 'slotMs', 'dollars'), expected.totals);
      const named = groups.map((group) => ({ ...group, name: /planted_\w+/.exec(group.sql)?.[0] })).filter(({ name }) => name);
      assert.deepEqual(
        named.map((group) => pick(group, 'name', 'runs', 'bytesBilled', 'slotMs', 'dollars')),
        expected.queries,
      );
      assert.deepEqual(
        users.map((user) => pick(user, 'name', 'dollars')),
        expected.users,
      );
      const sumOf = (parts, key) => parts.reduce((sum, part) => sum + (part[key] ?? 0), 0);
      assert.deepEqual(
        [sumOf(timeline.points, 'jobs'), sumOf(timeline.points, 'bytesBilled')],
        [totals.jobs, totals.bytesBilled],
      );
      const short = reportOf(recordsOf(rows), { maxGroups: 3 });
      assert.equal(sumOf([...short.groups, short.otherGroups], 'slotMs'), totals.slotMs);
      assert.equal(short.otherGroups.groups, groups.length - 3);
    });

    it(`have one report in any order, with overlaps and after saving, with seed ${seed}`, () => {
      const random = randomOf(seed);
      const records = recordsOf(rows);
      const expected = rounded(reportOf(records));
      const poorer = records
        .filter(() => random(3) === 0)
        .map((record) => ({ ...record, project: undefined, sql: undefined, slotMs: undefined, labels: undefined }));
      const mixed = [...records, ...records.slice(500, 900), ...poorer].map((record) => ({ record, at: random(1e9) }));
      const history = historyOf(mixed.sort((one, other) => one.at - other.at).map(({ record }) => record));
      const restored = new History(v8.deserialize(v8.serialize(history.snapshot())));
      for (const record of records.slice(0, 600)) restored.add(record);
      assert.equal(restored.version, 0);
      const copied = new History();
      for (let row = history.size; row >= 1; row--) copied.addRow(history, row);
      for (const each of [history, restored, copied]) assert.deepEqual(rounded(summarize(each, { prices: PRICES })), expected);
    });
  }
});

describe('A history', () => {
  it('knows a job by its id, however that is written', () => {
    const copies = ['a', 'shop-prod:US.a', 'projects/shop-prod/jobs/a'].map((id) => job('SELECT 1', 2, 0, { id }));
    assert.deepEqual(inAnyOrder(copies), [1, 2, [1, 2]]);
    const places = [
      { project: 'one', location: 'US' },
      { project: 'one', location: 'us' },
      { project: 'one', location: 'EU' },
      { project: 'two' },
    ];
    assert.deepEqual(inAnyOrder(places.map((place) => job('SELECT 1', 2, 0, { id: 'a', ...place }))), [3, 6, [3, 6]]);
  });

  it('counts equal rows with no id twice in one file, and once in two', () => {
    const row = (source, more = {}) => job('SELECT 1', 1, 0, { id: undefined, source, ...more });
    assert.deepEqual(inAnyOrder([row(1), row(1), row(2)]), [2, 2, [2, 2]]);
    assert.deepEqual(inAnyOrder([row(1), row(1), job('SELECT 1', 1)]), [2, 2, [2, 2]]);
    assert.deepEqual(inAnyOrder([1, 1, 2].map((source) => row(source, { createdMs: undefined }))), [3, 3, [3, 3]]);
  });

  it('takes a finished job over its running copy', () => {
    const reserved = { id: 'a', reservation: 'batch' };
    const running = job('SELECT 1', undefined, 0, { ...reserved, state: 'running', slotMs: 9 * HOUR });
    assert.deepEqual(inAnyOrder([running, job('SELECT 1', 1, 0, { ...reserved, slotMs: 2 * HOUR })]), [1, 2, [1, 2]]);
    assert.match(reportOf([running]).notes.join(), /1 job had not finished/);
  });

  it('leaves out dry runs', () => {
    assert.deepEqual(inAnyOrder([job('SELECT 1', 1), job('SELECT 2', 5, 0, { isDryRun: true })]), [1, 1, [1, 1]]);
  });

  it('keeps the text and the worst plan of an expensive query among very many', () => {
    const history = new History();
    const filler = `, '${'x'.repeat(10_000)}'`;
    for (let at = 0; at < 4000; at++) {
      const record =
        at % 1000 === 0 ? job('SELECT costly', at === 1000 ? 9 : 5, at / 1000) : job(`SELECT c${at}x${filler}`, 0.001, at / 1000);
      history.add(record, () => ({ ...record, stages: [] }));
    }
    const { groups, totals, notes } = summarize(history, { prices: PRICES, maxGroups: 5000 });
    assert.deepEqual([groups[0].sql, groups.length, totals.jobs], ['SELECT costly', 3997, 4000]);
    assert.equal(history.plan(history.rowOf(groups[0].worstRun.key)).bytesBilled, 9 * TIB);
    assert.match(notes.join(), /the SQL of [\d,]+ cheap queries was not kept/);
  });
});

describe('The cost of a script', () => {
  const script = (tib, more = {}) => job('CALL d.p()', tib, 0, { id: 's', statementType: 'SCRIPT', ...more });
  const child = (name, tib, more = {}) => job(`SELECT ${name}`, tib, 0.001, { parentId: 's', ...more });

  it('counts once, with its children, some of them or none', () => {
    assert.deepEqual(inAnyOrder([script(3)]), [1, 3, [1, 3]]);
    assert.deepEqual(inAnyOrder([child('a', 2), child('b', 1)]), [1, 3, [1, 2], [1, 1]]);
    assert.deepEqual(inAnyOrder([script(3), child('a', 2), child('b', 1)]), [1, 3, [1, 2], [1, 1]]);
    assert.deepEqual(inAnyOrder([script(7), child('a', 2)]), [1, 7, [1, 5], [1, 2]]);
    assert.deepEqual(
      inAnyOrder([script(3), script(2, { id: 'inner', parentId: 's' }), child('a', 2, { parentId: 'inner' }), child('b', 1)]),
      [1, 3, [1, 2], [1, 1]],
    );
  });

  it('has what its statements billed before it failed', () => {
    const failed = script(undefined, { state: 'failed', childCount: 2 });
    assert.deepEqual(inAnyOrder([failed, child('a', 2), child('b', undefined, { state: 'failed' })]), [1, 2, [1, 2], [1, 0]]);
    assert.deepEqual(pick(reportOf([failed, child('a', 2)]).totals, 'accuracy', 'unpricedJobs'), {
      accuracy: 'at least',
      unpricedJobs: 1,
    });
    assert.equal(reportOf([failed]).totals.dollars, undefined);
  });

  it('is slot time where its children name a reservation', () => {
    assert.deepEqual(
      inAnyOrder([script(100, { slotMs: 5 * HOUR }), child('a', 60, { slotMs: 3 * HOUR, reservation: 'batch' })]),
      [1, 5, [1, 3], [1, 2]],
    );
  });

  it('finds children whose export names no parent', () => {
    const orphan = (family, at, tib, day) => job('SELECT a', tib, day, { id: `script_job_${family}_${at}` });
    const scripts = [script(3, { endMs: START + HOUR }), script(8, { id: 't', endMs: START + HOUR })];
    const orphans = [orphan('x', 0, 1, 0.01), orphan('x', 1, 2, 0.02), orphan('y', 0, 8, 0.01), orphan('z', 0, 3, 5)];
    assert.deepEqual(inAnyOrder([...scripts, ...orphans]), [3, 14, [4, 14]]);
  });

  it('adds up an export in which each of 10,000 jobs is the parent of the next', () => {
    const chain = Array.from({ length: 10_000 }, (_, at) => child('a', at === 0 ? 1 : 0, { id: `${at}`, parentId: `${at + 1}` }));
    assert.equal(reportOf(chain).totals.bytesBilled, 1024 ** 4);
  });

  it('ends where a job is its own ancestor', () => {
    assert.equal(
      reportOf([child('a', 1, { id: 's' }), child('b', 1, { id: 'x', parentId: 'y' }), child('b', 1, { id: 'y', parentId: 'x' })])
        .totals.dollars,
      2,
    );
  });
});

describe('The cost of a job', () => {
  const totalsOf = (...jobs) => pick(reportOf(jobs).totals, 'dollars', 'accuracy', 'unpricedJobs');
  const unknown = () => job('SELECT 1', undefined);

  it('is nothing for a cache hit, a load, a copy and a failed query', () => {
    const free = [{ isCacheHit: true }, { type: 'LOAD' }, { type: 'COPY' }, { state: 'failed' }].map((more) =>
      job('SELECT 1', undefined, 0, more),
    );
    assert.deepEqual(totalsOf(...free), { dollars: 0, accuracy: undefined, unpricedJobs: 0 });
    assert.deepEqual(totalsOf(...free, unknown()), { dollars: undefined, accuracy: undefined, unpricedJobs: 1 });
  });

  it('is never zero where it is unknown', () => {
    assert.deepEqual(totalsOf(job('SELECT 1', 2), unknown()), { dollars: 2, accuracy: 'at least', unpricedJobs: 1 });
    for (const more of [{ state: 'cancelled' }, { reservation: 'batch', bytesBilled: TIB }, { bytesProcessed: TIB }])
      assert.equal(totalsOf({ ...unknown(), ...more }).dollars, undefined);
    const { totals, groups } = reportOf([unknown()]);
    assert.deepEqual(
      [totals.bytesBilled, totals.slotMs, groups[0].bytesBilled, groups[0].dollars],
      [undefined, undefined, undefined, undefined],
    );
  });

  it('is at most fifty times as much for a model', () => {
    assert.deepEqual(totalsOf(job('CREATE MODEL d.m AS SELECT 1', 1, 0, { statementType: 'CREATE_MODEL' })), {
      dollars: 50,
      accuracy: 'at most',
      unpricedJobs: 0,
    });
  });

  it('counts once in a summary and on its own', () => {
    const sum = (id, runs, first, last) =>
      job('SELECT a', runs, last, { id, runs, firstMs: START + first * DAY, project: 'one' });
    const single = (day, more = {}) => job('SELECT a', 1, day, more);
    const jobs = [
      sum('x', 10, 0.25, 0.75),
      single(0.5),
      single(0.75, { id: 'x' }),
      single(0.875),
      single(0.5, { project: 'two' }),
    ];
    assert.deepEqual(inAnyOrder(jobs), [12, 12, [12, 12]]);
    assert.deepEqual(inAnyOrder([sum('x', 10, 0.25, 0.75), sum('w', 4, 0.25, 0.5), sum('x', 6, 0.5, 0.75)]), [10, 10, [10, 10]]);
  });
});
