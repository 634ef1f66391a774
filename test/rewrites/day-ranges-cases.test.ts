import assert from 'node:assert/strict';
import { runInNewContext } from 'node:vm';
import { partitionRange } from '../../src/rewrites/day-ranges/partition-range';
import { suffixRange } from '../../src/rewrites/day-ranges/suffix-range';
import { REWRITES } from '../../src/rewrites';
import { attempt, TypeQuestion } from '../../src/rewrites/refusal';
import { rewriteText } from '../harness/product';
import { bytesRead } from '../judge/bytes-read';
import { datasetOf } from '../judge/judge';
import { verdictOn } from '../judge/verdict';
import { asShards, partitionedIn } from './support/partitions';

const TIMES = `UNNEST(ARRAY_CONCAT(GENERATE_TIMESTAMP_ARRAY('2023-12-01', '2024-01-31', INTERVAL 11 HOUR),
  [TIMESTAMP '0001-01-02', '0202-10-15', '0999-06-01', '9999-12-31 12:00:00', '9999-12-31 23:59:59.999999', NULL])) AS time WITH OFFSET AS id`;
const SET_UP = `CREATE TABLE d.ts PARTITION BY DATE(t) AS SELECT id, time AS t, DATE(time, '-08:00') AS event_date FROM ${TIMES};
CREATE TABLE d.dt PARTITION BY DATE(t) AS SELECT id, DATETIME(time) AS t FROM ${TIMES};
CREATE TABLE d.day PARTITION BY t AS SELECT id, DATE(time) AS t FROM ${TIMES};
CREATE TABLE d.text AS SELECT id, CAST(DATE(time) AS STRING) AS t FROM ${TIMES}`;

describe('partition-range', () => {
  let dataset;
  before(async () => (dataset = await datasetOf(SET_UP)));
  const rewritten = (sql, knowledge?, options?) =>
    rewriteText(partitionRange, sql, { catalog: partitionedIn(dataset, 't', knowledge), ...options });
  async function assertSame(original, sql, parameters?) {
    const { kind, reason } = await verdictOn(dataset, original, sql, { parameters });
    assert.equal(kind, 'same', `${reason}\n${sql}`);
  }

  for (const [sql, partitions, parameters] of [
    ['SELECT id FROM d.dt WHERE DATETIME_TRUNC(t, DAY) IN (CURRENT_DATE())', 1],
    ["SELECT id FROM d.dt WHERE DATETIME_TRUNC(t, MONTH) BETWEEN '2023-01-01' AND '2023-12-01'", 31],
    ["SELECT id FROM d.day WHERE FORMAT_DATE('%Y%m', t) = FORMAT_DATE('%Y%m', CURRENT_DATE())", 31],
    ["SELECT id FROM d.day WHERE CAST(t AS STRING) LIKE @month || '%'", 31, { month: "'2023-12'" }],
    ["SELECT id FROM d.day WHERE FORMAT_DATE('%Y%m%d', t) >= '20240130'", 6],
    ["SELECT id FROM d.day WHERE FORMAT_DATE('%Y%m%d', t) LIKE '2021%'", 3],
    ["SELECT id FROM d.day WHERE FORMAT_DATE('%F', t) <= @day", 66, { day: "'2023-2-1'" }],
    ["SELECT id FROM d.ts WHERE FORMAT_TIMESTAMP('%Y-%m', t, '+14:00') < '2023-12'", 5],
    ["SELECT id FROM d.dt WHERE DATE(DATETIME_TRUNC(t, DAY)) IN UNNEST(GENERATE_DATE_ARRAY('2024-01-01', '2024-01-04'))", 4],
    ["SELECT id FROM d.ts WHERE COALESCE(t, '2024-01-30') >= '2024-01-30'", 5],
    ["DECLARE since DATETIME DEFAULT '2024-01-31'; DELETE d.ts WHERE DATETIME(t) BETWEEN since AND '2025-01-01'", 2],
    ["SELECT id FROM d.ts WHERE event_date = '2024-01-10'", 3],
    ["SELECT id FROM d.ts WHERE DATE(t, IF(MOD(id, 2) = 0, '-03:00', '-12:00')) = '2024-01-10'", 3],
    ["SELECT id FROM d.day WHERE FORMAT_DATE('%G-W%V', t) = '2023-W52'", 38],
    ["SELECT id FROM d.day WHERE CAST(EXTRACT(YEAR FROM t) AS STRING) BETWEEN '2021' AND CAST(2020 + 3 AS STRING)", 35],
  ])
    it(`reads at most ${partitions} partitions for ${sql}`, async () => {
      const made = rewritten(sql);
      await assertSame(sql, made.sql, parameters);
      assert.ok((await bytesRead(dataset, made.sql, { parameters })).partitions <= partitions, made.sql);
    });

  it('keeps the first and the last moment for a parameter at either end of the calendar', async () => {
    for (const [table, value] of Object.entries({ ts: 'DATETIME(t)', dt: 'DATETIME_TRUNC(t, YEAR)', day: 'DATETIME(t)' }))
      for (const knowledge of ['proven', 'hinted']) {
        const sql = `SELECT id FROM d.${table} WHERE ${value} BETWEEN @first AND @last`;
        await assertSame(sql, rewritten(sql, knowledge).sql, {
          first: "DATETIME '0001-01-01'",
          last: "DATETIME '9999-12-31 23:59:59.999999'",
        });
      }
  });

  it('asks for a type that nothing shows', () => {
    const question = attempt(() => rewritten("SELECT id FROM d.ts AS a WHERE CAST(a.t AS STRING) LIKE '2024%'", 'told'));
    assert.ok(question instanceof TypeQuestion);
    assert.deepEqual(question.columns, ['a.t']);
  });

  it('fails to compile for a wrong type, or keeps the rows', async () => {
    const kinds = [];
    for (const table of ['ts', 'dt', 'day', 'text'])
      for (const t of ['TIMESTAMP', 'DATETIME', 'DATE']) {
        const sql = `SELECT id FROM d.${table} WHERE SUBSTR(CAST(t AS STRING), 1, 10) BETWEEN '2024-01-09' AND @last`;
        const { kind } = await verdictOn(dataset, sql, rewritten(sql, 'told', { types: { t } }).sql, {
          parameters: { last: "'9999-12-31'" },
        });
        kinds.push(kind === 'same' ? `${table} as ${t}` : kind);
      }
    assert.deepEqual(
      kinds.filter((kind) => kind !== 'rejected'),
      ['ts as TIMESTAMP', 'dt as DATETIME', 'dt as DATE', 'day as DATETIME', 'day as DATE'],
    );
  });

  it('takes a list that a template gives', async () => {
    const sql = "SELECT id FROM d.dt WHERE DATETIME_TRUNC(t, DAY) IN ({{ days | join(',') }})";
    const made = rewritten(sql);
    const render = (text) => text.replaceAll("{{ days | join(',') }}", "'2024-1-9', '2024-01-10'");
    await assertSame(render(sql), render(made.sql));
    assert.equal((await bytesRead(dataset, render(made.sql))).partitions, 2);
    assert.match(made.assumes.join(), /returns the same constant/);
  });

  it("stays inside a template's branch, and after a comment", () => {
    const { sql } = rewritten(
      "select id from d.dt\n{% if recent %}\nwhere datetime_trunc(t, day) >= '2024-01-09' -- why\n{% endif %}",
    );
    assert.match(sql, /-- why\n {2}-- Derived.*\n {2}and t >= date '2024-01-09'\n\{% endif %\}$/);
  });

  it('says what it assumes of another time column', () => {
    assert.deepEqual(rewritten("SELECT id FROM d.ts WHERE event_date = '2024-01-10'").assumes, [
      "Every row's `t` is within a day of its `event_date`.",
    ]);
  });

  for (const [sql, code] of [
    ['SELECT id FROM d.ts WHERE EXTRACT(MONTH FROM t) = 3', 'query-shape'],
    ["SELECT id FROM d.ts WHERE FORMAT_TIMESTAMP('%m/%Y', t) >= '03/2024'", 'query-shape'],
    ["WITH a AS (SELECT id, DATETIME(t) AS v FROM d.ts) {% set day = next %} SELECT id FROM a WHERE v >= '{{ day }}'", 'no-join'],
    ["SELECT id FROM d.ts WHERE COALESCE(DATETIME(t, @zone), '2024-01-10') = '2024-01-10'", 'query-shape'],
    ["SELECT id FROM d.ts WHERE IFNULL(DATE(t, zone), '2024-01-10') = '2024-01-10'", 'query-shape'],
    ['SELECT id FROM d.ts WHERE DATETIME(t) >= ?', 'query-shape'],
    ['SELECT id FROM d.ts WHERE UNIX_SECONDS(t) >= RAND() * 2e9', 'query-shape'],
    ['SELECT id FROM d.ts WHERE DATETIME(t) IN UNNEST(@days)', 'query-shape'],
    ["SELECT id FROM d.text WHERE LEFT(t, 4) = '2024'", 'unsupported-type'],
    [
      "WITH a AS (SELECT id, DATETIME(t) AS v FROM d.ts) SELECT id FROM a {% if x %} WHERE v >= '2024-01-09' {% endif %}",
      'no-join',
    ],
  ])
    it(`refuses ${sql}`, () => assert.equal(attempt(() => rewritten(sql)).code, code));
});

describe('suffix-range', () => {
  const rewritten = (sql) => attempt(() => rewriteText(suffixRange, sql));

  let stored;
  before(async () => {
    const shard = "'events_' || FORMAT_TIMESTAMP(['intraday_%Y%m%d', '%Y%m', '%Y%m%d'][OFFSET(LEAST(MOD(id, 50), 2))], time)";
    const columns = `id, FORMAT_TIMESTAMP('%Y%m%d', time) AS event_date, ${shard} AS shard`;
    stored = await datasetOf(`CREATE TABLE d.stored AS SELECT ${columns} FROM ${TIMES} WHERE id < 130`);
  });
  async function tablesRead(wildcard, original, sql) {
    const dataset = asShards(stored, 'd.stored', wildcard);
    const { kind, reason } = await verdictOn(dataset, original, sql);
    assert.equal(kind, 'same', `${reason}\n${sql}`);
    return (await bytesRead(dataset, sql)).partitions;
  }

  // Three `intraday_` tables and two monthly ones are read where the prefix matches them.
  for (const [prefix, test, tables] of [
    ['events_', "event_date BETWEEN '20231201' AND '20231203'", 8],
    ['events', "event_date = '20240110'", 6],
    ['events_2024', "event_date BETWEEN '20231225' AND '20240103'", 4],
    ['events_2023', "PARSE_DATE('%Y%m%d', event_date) BETWEEN DATE(2023, 12, 30) AND DATE(2024, 1, 2)", 3],
    ['events_', "_TABLE_SUFFIX <= '20240110' AND event_date >= '20240109'", 4],
    // Every date of 2024 sorts after this.
    ['events_', "event_date > '2024-01-20'", 34],
  ])
    it(`compares the bare suffix of ${prefix}* for ${test}`, async () => {
      const original = `SELECT id FROM \`d.${prefix}*\` WHERE ${test}`;
      const { sql } = rewritten(original);
      assert.doesNotMatch(sql, /_TABLE_SUFFIX(?! (BETWEEN|[<>]?=|NOT LIKE) )/);
      assert.equal(await tablesRead(`d.${prefix}*`, original, sql), tables);
    });

  it('says that it takes the spelling of a date from the constant', () => {
    assert.match(rewritten("SELECT 1 FROM `d.e_*` WHERE day >= '2024-03-01'").assumes.join(), /If `day` is a string/);
    assert.match(rewritten('SELECT 1 FROM `d.e_*` WHERE ts > 1704844800').assumes.join(), /`ts` is in the same unit/);
  });

  it('knows that Google Analytics counts microseconds, whatever they are compared with', () => {
    assert.match(rewritten('SELECT 1 FROM `d.events_*` WHERE event_timestamp > 1704844800000').sql, />= '1970/);
  });

  for (const query of [
    'SELECT id FROM ${ref("events*")} ${when(incremental(), `WHERE event_date >= "20240128"`)}',
    'SELECT id FROM ${ref("events*")} WHERE id > 0 ${when(incremental(), "AND event_date >= \'20240128\'")}',
    'WITH e AS (SELECT * FROM ${ref("events*")} WHERE id < 9 OR id > 99 -- why\n) SELECT id FROM e ${when(incremental(), `WHERE event_date >= "20240128"`, `WHERE id > 3`)}',
  ])
    it(`limits only the incremental run of ${query}`, async () => {
      const { sql } = rewriteText(REWRITES['suffix-range'], `config { type: "incremental" }\n${query}`, {
        context: { model: 'incremental' },
      });
      const run = (text, isIncremental) =>
        runInNewContext(`\`${text.replace(/^config.*/, '')}\``, {
          when: (holds, then, otherwise = '') => (holds ? then : otherwise),
          incremental: () => isIncremental,
          ref: (name) => `\`d.${name}\``,
        });
      assert.equal(await tablesRead('d.events*', run(query, true), run(sql, true)), 7);
      assert.equal(run(sql, false).replace(/\s/g, ''), run(query, false).replace(/\s/g, ''));
    });

  it('names the suffix by its alias, with the digits of the prefix', () => {
    const { sql } = rewritten("SELECT 1 FROM `d.a_2024*` AS a JOIN `d.b_*` AS b USING (id) WHERE a.event_date = '20240301'");
    assert.ok(sql.includes("a._TABLE_SUFFIX = '0301'"), sql);
  });

  for (const sql of [
    "SELECT 1 FROM `d.e_*` WHERE TIMESTAMP_MICROS(user_first_touch_timestamp) >= '2024-03-01'",
    "SELECT 1 FROM `d.e_*` WHERE event_date = '20240301' AND _TABLE_SUFFIX = '20240301'",
    "SELECT 1 FROM `d.e_*` JOIN d.other USING (id) WHERE event_date = '20240301'",
    "SELECT 1 FROM `d.e_*` WHERE event_date <= '20240301' AND _TABLE_SUFFIX <= '20240301'",
    "SELECT 1 FROM `d.*` WHERE event_date = '20240301'",
    "SELECT 1 FROM `d.e_*` WHERE IFNULL(created_at, CURRENT_TIMESTAMP()) >= '2024-03-01'",
  ])
    it(`leaves alone ${sql}`, () => assert.equal(rewritten(sql).code, 'no-join'));
});
