import assert from 'node:assert/strict';
import { ingestionTimeTablesIn } from '../../src/project/repository/ingestion-time';
import { edited } from '../../src/syntax/edit';
import { assertSameRows } from '../harness/compare';
import { eachWithRepository, layoutOf } from './repository';

const RECENT = "_PARTITIONTIME >= '2026-01-01'";

describe('A filter on ingestion time', () => {
  const { write, read, table } = eachWithRepository();

  for (const [sql, expected] of [
    [`SELECT k FROM d.t WHERE ${RECENT}`, 'd.t'],
    ["select k from `p.d.t` as e where k in (1, 2) and date(e._partitiondate) = '2026-01-01'", 'p.d.t'],
    [`SELECT k FROM d.u WHERE k IN (SELECT k FROM d.t WHERE ${RECENT})`, 'd.t'],
    [`DELETE FROM d.t WHERE ${RECENT}`, 'd.t'],
    [`SELECT k FROM d.t, d.u WHERE ${RECENT}`, ''],
    [`SELECT k FROM d.t JOIN d.u USING (k) WHERE ${RECENT}`, ''],
    [`SELECT k FROM d.u WHERE k IN (SELECT k FROM d.t WHERE k > 1) AND ${RECENT}`, ''],
    [`SELECT k FROM d.u AS u, (SELECT 1 FROM d.t WHERE u.${RECENT})`, ''],
    [`SELECT k FROM d.t WHERE k > 1 -- AND ${RECENT}`, ''],
    ["SELECT k FROM d.t WHERE name = '_PARTITIONTIME'", ''],
    ['SELECT k FROM d.t WHERE my_partitiontime > 1; SELECT _PARTITIONTIME FROM d.u', ''],
    [`SELECT k FROM t WHERE ${RECENT}`, ''],
  ])
    it(`shows ${expected || 'nothing'} in ${sql}`, () => {
      assert.equal(ingestionTimeTablesIn(sql).join().replaceAll(',', '.'), expected);
    });

  it('gives a query in another file a finding that names the evidence, and a fix', async () => {
    write({ 'recent.sql': `SELECT k FROM d.t WHERE ${RECENT}` });
    const file = await read("SELECT k FROM d.t WHERE event_timestamp >= TIMESTAMP '2026-03-01'");
    assert.match(file.lint()[0].message, /partitioned by ingestion time according to a filter in recent\.sql/);
    const [offer] = file.rewrites({ name: 'partition-range' }).offers;
    assert.match(edited(file.text, [offer.edit]), /_PARTITIONTIME >= /);
  });

  it('says nothing about a table in another dataset or project, or one that has DDL', async () => {
    write({
      'recent.sql': `SELECT k FROM p.d.t WHERE ${RECENT}; SELECT k FROM d.u WHERE ${RECENT}`,
      'ddl.sql': 'CREATE TABLE d.u (day DATE) PARTITION BY day',
    });
    const layouts = await Promise.all(['d.t', 'e.t', 'q.d.t', 't', 'd.u'].map(async (name) => layoutOf(await table(name))));
    assert.deepEqual(layouts, ['_PARTITIONTIME DAY', undefined, undefined, undefined, 'day DAY']);
  });
});

describe('A table that its readers filter', () => {
  const { write, read } = eachWithRepository();
  const QUERY = 'SELECT k, kind, ts FROM d.raw';
  const TABLE = `{{ config(materialized='table') }}\n${QUERY}`;
  const picking = (filter, table = "{{ ref('events') }}") => `SELECT k FROM ${table} WHERE ${filter}`;
  const KINDS = ["kind = 'a'", "kind IN ('b', 'c')"];
  const filesOf = (readers, folder, extension = 'sql') =>
    Object.fromEntries(readers.map((sql, index) => [`${folder}/r${index}.${extension}`, sql]));
  const model = (sql, readers, name = 'events') => {
    write({ 'dbt_project.yml': 'name: acme', ...filesOf(readers, 'models') });
    return read(sql, `models/${name}.sql`);
  };
  const advice = (file) => file.lint().flatMap(({ message }) => /Cluster it by (`.*`)\.$/.exec(message)?.[1] ?? []);
  const fixed = (file) => {
    const { offers, refusals } = file.rewrites({ name: 'cluster-table' });
    return offers[0] ? edited(file.text, [offers[0].edit]) : refusals[0].message;
  };

  for (const [name, sql, readers, expected] of [
    ['on different values', TABLE, KINDS.map((filter) => picking(filter)), ['`kind`']],
    [
      'through a CTE',
      TABLE,
      KINDS.map((filter) => `WITH e AS (SELECT * FROM {{ ref('events') }}) ${picking(filter, 'e')}`),
      ['`kind`'],
    ],
    ['on a recent period', TABLE, [1, 7].map((days) => picking(`DATE(ts) >= CURRENT_DATE() - ${days}`)), ['`ts`']],
    ['on one value, which most rows may have', TABLE, [picking(KINDS[0]), picking(KINDS[0])], []],
    ['in few of its readers', TABLE, [...KINDS, 'TRUE', 'TRUE', 'TRUE'].map((filter) => picking(filter)), []],
    ['on a column of another table', TABLE, KINDS.map((filter) => picking(`o.${filter}`, "{{ ref('events') }}, d.o AS o")), []],
    ['in an OR', TABLE, KINDS.map((filter) => picking(`${filter} OR k = 1`)), []],
    ['but it is clustered', TABLE.replace(')', ", cluster_by='k')"), KINDS.map((filter) => picking(filter)), []],
    ['but it is a view', QUERY, KINDS.map((filter) => picking(filter)), []],
    [
      'but it has few rows',
      TABLE.replace(QUERY, 'SELECT kind, COUNT(*) AS k FROM d.raw GROUP BY kind'),
      KINDS.map((filter) => picking(filter)),
      [],
    ],
  ])
    it(`gets ${expected[0] ?? 'no advice'} ${name}`, async () => assert.deepEqual(advice(await model(sql, readers)), expected));

  it('gets no advice if nothing shows that it is large', async () => {
    const readers = KINDS.map((filter) => picking(filter, "{{ ref('codes') }}"));
    assert.deepEqual(advice(await model(TABLE, readers, 'codes')), []);
  });

  it('is clustered in dbt', async () => {
    const readers = KINDS.map((filter) => picking(filter));
    assert.equal(fixed(await model(TABLE, readers)), TABLE.replace(')', ', cluster_by=["kind"])'));
    const partitioned = TABLE.replace(')', ", partition_by={'field': 'ts'})");
    assert.equal(fixed(await model(partitioned, readers)), partitioned.replace('})', '}, cluster_by=["kind"])'));
    assert.match(fixed(await model(`${TABLE} ORDER BY k`, readers)), /ORDER BY/);
    assert.match(fixed(await model(TABLE.replace(QUERY, `(${QUERY} ORDER BY k)`), readers)), /ORDER BY/);
  });

  it('is not clustered by a column that BigQuery rejects', async () => {
    const collated = TABLE.replace('kind', "COLLATE(kind, 'und:ci') AS kind");
    const readers = KINDS.map((filter) => picking(filter));
    assert.match(fixed(await model(collated, readers)), /type or collation/);
    const limits = [1, 2].map((factor) => picking(`kind >= @update_score * ${factor}`));
    assert.match(fixed(await model(TABLE.replace('kind', 'CAST(k AS FLOAT64) AS kind'), limits)), /type or collation/);
  });

  for (const [before, after] of [
    ['', ', bigquery: { clusterBy: ["kind"] }'],
    [', bigquery: { partitionBy: "DATE(ts)" }', ', bigquery: { partitionBy: "DATE(ts)", clusterBy: ["kind"] }'],
  ])
    it(`is clustered in Dataform with ${before || 'no layout'}`, async () => {
      const readers = KINDS.map((filter) => picking(filter, '${ref("events")}'));
      write({ 'workflow_settings.yaml': '', ...filesOf(readers, 'definitions', 'sqlx') });
      const sqlx = (layout) => `config { type: "table"${layout} }\n${QUERY}`;
      assert.equal(fixed(await read(sqlx(before), 'definitions/events.sqlx')), sqlx(after));
    });

  it('is clustered in a CREATE TABLE, and has the same rows', async () => {
    write(
      filesOf(
        KINDS.map((filter) => picking(filter, 'd.events')),
        'queries',
      ),
    );
    const sql = `CREATE TABLE d.events PARTITION BY ts AS ${QUERY}`;
    const after = fixed(await read(sql, 'create.sql'));
    assert.equal(after, sql.replace(' AS', ' CLUSTER BY kind AS'));
    const data = "CREATE TABLE d.raw AS SELECT 1::BIGINT AS k, 'a' AS kind, DATE '2026-01-01' AS ts";
    const result = '; CREATE TABLE d.copy AS SELECT * FROM d.events; DROP TABLE d.events';
    await assertSameRows(data, sql + result, after + result);
    assert.match(fixed(await read(sql.replace(' PARTITION', " DEFAULT COLLATE 'und:ci' PARTITION"), 'create.sql')), /collation/);
    const [{ assumes }] = (await read(sql, 'create.sql')).rewrites({ name: 'cluster-table' }).offers;
    assert.match(assumes.join(), /BigQuery can cluster by `kind`/);
  });
});
