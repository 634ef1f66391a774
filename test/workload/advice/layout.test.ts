import assert from 'node:assert/strict';
import { datasetOf, runScript } from '../../judge/judge';
import { adviceOf, events, EVENTS_DDL, GIB, runs, TIB } from './jobs';

const where = (condition, count = 20, more = {}) => runs(count, `SELECT SUM(amount) FROM d.events WHERE ${condition}`, more);
const layouts = (jobs, tables) => adviceOf('layout', jobs, tables);
const clauses = (jobs, tables) => layouts(jobs, tables).map(({ ddl }) => ddl.match(/^(PARTITION|CLUSTER) BY .*/gm).join(' '));
const partitioned = (column, more) => ({ partitioning: { column, unit: 'DAY', isFilterRequired: false, ...more } });
const RECENT = "at_time >= '2026-05-01'";

describe('Advice on a layout', () => {
  it('weighs the readers by their cost, and not by their number', () => {
    const jobs = [
      where("day = '2026-06-01' AND device = 'tv'", 40, { bytesBilled: 100 * GIB }),
      where(`${RECENT} AND shop = 1`, 10, { bytesBilled: TIB }),
    ];
    assert.deepEqual(clauses(jobs, [events()]), ['PARTITION BY DATE(at_time) CLUSTER BY shop, day, device']);
    const [{ table, groups, spend, reason, saving }] = layouts(jobs, [events()]);
    assert.deepEqual([table, groups.length, spend.bytesBilled, saving], ['p.d.events', 2, 4000 * GIB + 10 * TIB, undefined]);
    assert.match(reason, /filter on at_time make up 72% .* 28% for device/);
  });

  it('clusters by four columns at most, equalities before ranges', () => {
    const jobs = [
      where("amount > 5 AND plan = 'a'", 50),
      where("channel = 'a'", 40),
      where('shop IN (1, 2)', 30),
      where("country = 'a'", 25),
      where("device = 'a'", 20),
    ];
    assert.deepEqual(clauses(jobs, [events()]), ['CLUSTER BY plan, channel, shop, country']);
  });

  for (const [name, sql, metadata, expected] of [
    ['a DATE', "SELECT amount FROM d.events WHERE day BETWEEN '2026-01-01' AND '2026-01-03'", {}, 'PARTITION BY day'],
    [
      'the date of a time',
      'SELECT amount FROM d.events WHERE DATE(local_time) = CURRENT_DATE()',
      {},
      'PARTITION BY DATE(local_time)',
    ],
    [
      'a smaller table',
      `SELECT amount FROM d.events WHERE ${RECENT}`,
      { bytes: 600 * GIB },
      'PARTITION BY TIMESTAMP_TRUNC(at_time, MONTH) CLUSTER BY at_time',
    ],
    [
      'a renamed column',
      'WITH e AS (SELECT shop AS s, amount FROM d.events) SELECT amount FROM e WHERE s = @shop',
      {},
      'CLUSTER BY shop',
    ],
    [
      'a partitioned table',
      `SELECT amount FROM d.events WHERE ${RECENT} AND shop = 1`,
      partitioned('at_time'),
      'CLUSTER BY shop',
    ],
    ['partitions by another time', `SELECT amount FROM d.events WHERE ${RECENT}`, partitioned('day'), 'CLUSTER BY at_time'],
    ['a clustering that nobody uses', 'SELECT amount FROM d.events WHERE shop = 1', { clustering: ['plan'] }, 'CLUSTER BY shop'],
    [
      'a clustering in use',
      `SELECT amount FROM d.events WHERE ${RECENT} AND shop = 1`,
      { clustering: ['shop'] },
      'PARTITION BY DATE(at_time)',
    ],
  ])
    it(`fits ${name}`, () => assert.deepEqual(clauses(runs(20, sql), [events(metadata)]), [expected]));

  for (const [name, jobs, metadata] of [
    ['a table that has the layout', where(`${RECENT} AND shop = 1`), { ...partitioned('at_time'), clustering: ['shop'] }],
    ['a table that is clustered by its time', where(RECENT), { clustering: ['at_time'] }],
    ['a small table', where(RECENT), { bytes: 5 * GIB }],
    ['a view', where(RECENT), { type: 'VIEW' }],
    ['an external table', where(RECENT), { type: 'EXTERNAL' }],
    ['runs that bill a fraction of the table', where(RECENT, 3000, { bytesBilled: 2 * GIB })],
    ['slot time that is not spent on reading', where(RECENT, 5, { bytesBilled: 300 * GIB, reservation: 'r', slotMs: 5e9 })],
    ['two runs', where(RECENT, 2, { bytesBilled: 2 * TIB })],
    ['types that cannot or need not be clustered by', where('score = 1 AND is_test = TRUE')],
    ['tests that keep most rows', where("shop != 1 AND country NOT IN ('a') AND at_time < '2026-05-01' AND day >= '2000-01-01'")],
    ['hidden columns', where("LOWER(country) = 'a' AND EXTRACT(MONTH FROM at_time) = 3")],
    ['either of two columns', where("shop = 1 OR country = 'a'")],
    ['a value from a table', where('day = (SELECT MAX(day) FROM d.days)')],
    [
      'a second read with no filter',
      runs(20, 'SELECT a.amount FROM d.events a JOIN d.events b USING (user_id) WHERE a.shop = 1'),
    ],
    ['a filter that little of the spend has', [where('shop = 1', 5), runs(100, 'SELECT amount FROM d.events')]],
    ['SQL that is cut off', where('shop = 1', 20, { isSqlCut: true })],
  ])
    it(`is silent on ${name}`, () => assert.deepEqual(layouts(jobs, [events(metadata)]), []));

  describe('with no metadata', () => {
    it('takes a type from the filter, and says what it assumes', () => {
      assert.deepEqual(clauses(where("DATE(at_time) = '2026-06-01' AND country = 'NO'")), [
        'PARTITION BY DATE(at_time) CLUSTER BY country',
      ]);
      assert.deepEqual(clauses(where('x >= DATE_SUB(CURRENT_DATE(), INTERVAL 1 DAY)')), ['PARTITION BY x']);
      assert.match(
        layouts(where("x > TIMESTAMP '2026-06-01'"))[0].reason,
        /assumes that the table is not already stored this way.*assumes that x is TIMESTAMP/,
      );
    });

    it('takes one from text that reads as a date or a time, and none from a name', () => {
      assert.deepEqual(clauses(where("x = '2026-06-01'")), ['PARTITION BY x']);
      assert.deepEqual(clauses(where("x >= '2026-06-01 09:00:00'")), ['PARTITION BY DATE(x)']);
      assert.deepEqual(clauses(where('event_date = @day')), ['CLUSTER BY event_date']);
      assert.match(layouts(where("x = '2026-06-01'"))[0].reason, /assumes that x is DATE\. .*partition by DATE\(x\).*STRING/);
    });

    const TODAY = 'day = CURRENT_DATE()';
    it('takes steady growth for a full scan', () =>
      assert.deepEqual(clauses(where(TODAY, 30, (run) => ({ bytesBilled: (300 + 8 * run) * GIB }))), ['PARTITION BY day']));

    for (const [name, jobs] of [
      ['bytes that follow the filter', where(TODAY, 20, (run) => ({ bytesBilled: (100 + 50 * run) * GIB }))],
      [
        'a query that reads the same columns for more',
        [where(TODAY), runs(1, 'SELECT amount FROM d.events', { bytesBilled: 9 * TIB })],
      ],
      ['bytes that dip at weekends', where(TODAY, 30, (run) => ({ bytesBilled: (run % 7 < 5 ? 500 : 380) * GIB }))],
      ['small runs', where(TODAY, 900, { bytesBilled: 5 * GIB })],
      ['a view', where(TODAY, 20, { tables: ['p.d.events', 'p.d.beneath'] })],
      ['a wildcard', runs(20, `SELECT a FROM \`d.events_*\` WHERE ${TODAY}`, { tables: ['p.d.events_*'] })],
      ['a field', where("context.country = 'NO'")],
      ['a computed column', runs(20, 'SELECT a FROM (SELECT *, LOWER(b) AS c FROM d.events) WHERE c = "x"')],
      [
        'a column of either table',
        [runs(5, 'SELECT a FROM d.events'), runs(50, 'SELECT a FROM d.events JOIN d.b USING (k) WHERE c = 1', { tables: [] })],
      ],
      [
        'a table of unknown size in a join',
        runs(20, 'SELECT e.a FROM d.events e JOIN d.b b USING (k) WHERE b.c = 1', { tables: [] }),
      ],
      [
        'a table that a job here partitions',
        [
          where(TODAY),
          runs(3, 'CREATE OR REPLACE TABLE d.events PARTITION BY day AS SELECT * FROM d.raw', { tables: ['p.d.raw'] }),
        ],
      ],
    ])
      it(`is silent on ${name}`, () => assert.deepEqual(layouts(jobs), []));
  });

  it('changes the clustering in place where a query cannot copy the table', () => {
    for (const metadata of [partitioned('_PARTITIONTIME'), partitioned('day', { isFilterRequired: true })]) {
      const [{ ddl }] = layouts(where('shop = 1'), [events(metadata)]);
      assert.match(ddl, /^(-- .*\n)+-- bq update --clustering_fields=shop p:d\.events\n$/);
    }
  });

  it('quotes names', () => {
    const [{ ddl }] = layouts(
      runs(20, 'SELECT a FROM `my-p.d.order` WHERE `from` = CURRENT_DATE() AND `a b` = 1', { tables: ['my-p.d.order'] }),
    );
    assert.match(ddl, /TABLE `my-p.d.order_partitioned`\nLIKE `my-p.d.order`\nPARTITION BY `from`\nCLUSTER BY `a b`\n/);
  });

  it('writes DDL that copies every row, and overwrites nothing', async () => {
    const [{ ddl }] = layouts(where(`${RECENT} AND shop = 1`), [events()]);
    const rows =
      "INSERT p.d.events (at_time, shop) VALUES (NULL, 1), (TIMESTAMP '2020-01-01', NULL), (TIMESTAMP '2020-01-01', NULL)";
    const dataset = await datasetOf(`${EVENTS_DDL}; ${rows}`);
    const tables = Object.values((await runScript(dataset, ddl)).tables);
    assert.deepEqual([tables.length, tables[0].rows.length, tables[1].rows], [2, 3, tables[0].rows]);
    await assert.rejects(runScript(dataset, ddl + ddl), /already exists/i);
  });
});
