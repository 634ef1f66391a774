import assert from 'node:assert/strict';
import { catalogOf, NO_TABLES } from '../../src/catalog/metadata';
import { tableMetadataFrom } from '../../src/catalog/table-json';
import { readScript } from '../../src/semantics/script';
import { materializedViewAt } from '../../src/rules/materialized-view/materialized-view';
import { Dataset } from '../judge/dataset';
import { analyzeScript, datasetOf } from '../judge/judge';
import { SHOP } from '../rules/marks';

describe('A materialized view', () => {
  const of = (sql) => materializedViewAt(readScript(sql, SHOP), undefined, 'd.v', SHOP);

  it('is written without the order, with the comments', () => {
    const { sql } = of(
      'CREATE TABLE d.t AS WITH g AS (SELECT k, SUM(x) AS x FROM d.a JOIN d.b USING (k) GROUP BY k) SELECT * FROM g -- all\nORDER BY x',
    );
    assert.match(sql, /\nCREATE MATERIALIZED VIEW `d.v` AS\nWITH g AS .* FROM g -- all\n;\n$/);
  });

  it('has no order inside parentheses either', () => {
    assert.match(
      of('(SELECT x FROM (SELECT x FROM d.a ORDER BY y) ORDER BY x)').sql,
      /\n\(SELECT x FROM \(SELECT x FROM d.a\)\);/,
    );
  });

  for (const [sql, obstacle] of [
    ['SELECT x FROM d.a WHERE x = @@script.num_child_jobs', 'system variable'],
    ['SELECT a.id FROM shop.customers a JOIN `example-project.shop.customers` b USING (email)', 'to itself'],
    ['SELECT ANY_VALUE(a) AS one FROM d.a', 'of a struct'],
    ['SELECT SUM(x) / 2 AS x FROM d.a', 'a computation on an aggregate'],
    ['SELECT COUNT(DISTINCT x) AS x FROM d.a', 'distinct aggregate'],
    ['SELECT STDDEV(x) AS x FROM d.a', '`STDDEV`'],
    ['SELECT k FROM d.a GROUP BY k HAVING SUM(x) > 1', 'HAVING'],
    ['SELECT MAX(n) AS n FROM (SELECT COUNT(*) AS n FROM d.a GROUP BY k)', 'on an aggregate'],
    ['SELECT x FROM d.a WHERE day > CURRENT_DATE', 'value changes'],
    ['SELECT x FROM d.a WHERE day > @day', 'parameter'],
    ['SELECT a.x FROM d.a JOIN d.a AS b USING (k)', 'to itself'],
    ['SELECT x FROM d.a FULL JOIN d.b USING (k)', 'FULL JOIN'],
    ['SELECT RANK() OVER (ORDER BY x) AS r FROM d.a', 'window'],
    ['SELECT COUNT(*) FROM d.a', 'no name'],
    ['SELECT d.f(x) AS x FROM d.a', 'user-defined'],
    ['SELECT x FROM `d.a_*`', 'wildcard'],
    ['SELECT x FROM d.a LIMIT 1', 'LIMIT'],
  ]) {
    it(`cannot be ${sql}`, () =>
      assert.deepEqual(
        of(sql).obstacles.map(({ message }) => message.includes(obstacle)),
        [true],
      ));
  }
});

describe('A materialized view over views', () => {
  let dataset, resources;
  before(async () => {
    dataset = await datasetOf(`
      CREATE TABLE d.sales (k INT64, x INT64, day DATE);
      CREATE TABLE d.stores (k INT64, city STRING);
      CREATE VIEW d.plain AS SELECT k, x FROM d.sales WHERE x > 0;
      CREATE VIEW d.recent AS SELECT k, x FROM d.sales WHERE day > CURRENT_DATE();
      CREATE VIEW d.nested AS SELECT recent.k, x FROM d.recent;
      CREATE VIEW d.totals AS SELECT k, SUM(x) AS x FROM d.plain GROUP BY k;
      CREATE VIEW d.sorted AS SELECT k, x FROM d.sales ORDER BY x;`);
    resources = dataset.resources();
  });
  const view = (tableId, query, projectId = 'p') => ({
    tableReference: { projectId, datasetId: 'd', tableId },
    type: 'VIEW',
    schema: { fields: [{ name: 'k', type: 'INTEGER' }] },
    view: { query },
  });
  const of = (sql, { name = 'd.v', more = [] } = {}) => {
    const catalog = catalogOf([...resources, ...more].map((each) => tableMetadataFrom(each, 'test')));
    return materializedViewAt(readScript(sql, catalog), undefined, name, catalog);
  };
  const obstaclesOf = (...given) =>
    of(...given)
      .obstacles.map(({ line, message }) => `${line}: ${message}`)
      .join('\n');

  for (const sql of [
    'SELECT city, SUM(x) AS x FROM d.sales JOIN d.stores USING (k) GROUP BY city -- largest last\nORDER BY x',
    'select plain.k, count(*) as n from d.plain join d.stores s on s.k = plain.k group by 1',
    'SELECT k, x FROM d.totals',
  ])
    it(`is accepted by the analyzer with the columns of ${sql}`, async () => {
      const { sql: ddl } = of(sql);
      const [made, asked] = [await analyzeScript(dataset, ddl), await analyzeScript(dataset, sql)];
      assert.deepEqual(made.tables['d.v'], asked.result);
      assert.equal(ddl.includes('logical view is in preview'), !sql.includes('d.sales'));
      assert.doesNotMatch(ddl, /Not checked/);
    });

  for (const [sql, expected] of [
    ['SELECT k\nFROM d.recent', /^2: .*value changes.* the view `d.recent`\.$/],
    ['SELECT k\nFROM d.stores\nJOIN d.nested USING (k)', /^3: .*value changes.* the view `d.nested`\.$/],
    ['SELECT k FROM d.sorted', /^1: .*`ORDER BY`.* the view `d.sorted`\.$/],
    ['\n\nSELECT MAX(x) AS x FROM d.totals', /^3: .*on an aggregate\. The views that the query reads count/],
    ['SELECT k FROM d.plain\nJOIN d.sales USING (k)', /^2: .*to itself\. The views that the query reads count/],
    ['SELECT k FROM d.plain\nLIMIT 1', /^2: A materialized view cannot have `LIMIT`\.$/],
    ['CREATE VIEW d.own AS SELECT k FROM d.sales LIMIT 1;\nSELECT k FROM d.own', /^2: .*`LIMIT`.* the view `d.own`\.$/],
  ])
    it(`cannot be ${sql}`, () => assert.match(obstaclesOf(sql), expected));

  it("looks for a view's tables in the view's own project", () => {
    const more = [view('far', 'SELECT k FROM d.plain', 'q'), view('plain', 'SELECT k FROM `d.shard_*`', 'q')];
    assert.match(obstaclesOf('SELECT k FROM q.d.far', { more }), /wildcard table\. It comes from the view `q.d.far`/);
  });

  it('says which sources it could not look into', () => {
    const more = [view('legacy', 'SELECT k FROM [p:d.sales]'), view('circle', 'SELECT k FROM d.circle')];
    const { sql } = of('SELECT k FROM d.legacy JOIN d.circle USING (k) JOIN d.unknown USING (k)', { more });
    assert.match(sql, /^-- Not checked.*`d.unknown`, `p.d.circle` and `d.legacy`\.$/m);
  });

  it('ends on views that each read the last one twice', () => {
    const twice = (name) => `SELECT k FROM d.${name} UNION ALL SELECT k FROM d.${name}`;
    const more = Array.from({ length: 40 }, (_, level) => view(`v${level}`, twice(level ? `v${level - 1}` : 'sales')));
    assert.match(of('SELECT k FROM d.v39', { more }).sql, /Not checked/);
  });

  it('cannot have the name of a table that it reads, however that is spelled or reached', () => {
    for (const [from, name] of [
      ['d.sales', 'd.sales'],
      ['`p.d.sales`', 'd.sales'],
      ['d.sales', 'p:d.sales'],
      ['d.totals', 'd.totals'],
      ['d.totals', 'p.d.sales'],
    ])
      assert.throws(() => of(`SELECT k FROM ${from}`, { name }), /needs another name/);
    assert.throws(() => materializedViewAt(readScript('SELECT k FROM p.d.t'), undefined, 'd.t', NO_TABLES), /another name/);
    assert.match(of('SELECT k FROM d.sales', { name: 'q.d.sales' }).sql, /VIEW `q.d.sales`/);
  });
});

describe("A materialized view's partitions", () => {
  const fields = Object.entries({ id: 'INT64', day: 'DATE', ts: 'TIMESTAMP', dt: 'DATETIME' }).map(([name, type]) => ({
    name,
    type,
  }));
  const table = (tableId, layout) =>
    tableMetadataFrom({ tableReference: { projectId: 'p', datasetId: 'd', tableId }, schema: { fields }, ...layout }, 'the test');
  const by = (field, type) => ({ timePartitioning: { field, type } });
  const catalog = catalogOf([
    table('daily', by('ts', 'DAY')),
    table('hourly', by('dt', 'HOUR')),
    table('dated', by('day', 'DAY')),
    table('monthly', by('day', 'MONTH')),
    table('ingested', by(undefined, 'DAY')),
    table('ranged', { rangePartitioning: { field: 'id', range: { start: '0', end: '100', interval: '10' } } }),
    table('plain', {}),
    table('lens', { type: 'VIEW', view: { query: 'SELECT id, ts AS seen FROM d.daily' }, schema: undefined }),
  ]);
  const of = (sql) => materializedViewAt(readScript(sql, catalog), undefined, 'd.v', catalog).sql;

  for (const [sql, partitionBy] of [
    ['SELECT * FROM d.daily', 'DATE(ts)'],
    ['SELECT TIMESTAMP_TRUNC(ts, HOUR) AS hour, COUNT(*) AS n FROM d.daily GROUP BY hour', 'DATE(hour)'],
    ['WITH a AS (SELECT id, dt AS `order` FROM d.hourly) SELECT * FROM a', 'DATETIME_TRUNC(`order`, HOUR)'],
    ['SELECT a.day, SUM(b.id) AS n FROM d.plain AS b JOIN d.dated AS a USING (id) GROUP BY 1', 'day'],
    ['SELECT DATE_TRUNC(day, MONTH) AS month, COUNT(*) AS n FROM d.monthly GROUP BY 1', 'DATE_TRUNC(month, MONTH)'],
    ['SELECT id, COUNT(*) AS n FROM d.ranged GROUP BY id', 'RANGE_BUCKET(id, GENERATE_ARRAY(0, 100, 10))'],
    ['SELECT _PARTITIONDATE AS loaded, COUNT(*) AS n FROM d.ingested GROUP BY loaded', 'loaded'],
    ['SELECT seen FROM d.lens', 'DATE(seen)'],
  ])
    it(`are by ${partitionBy} for ${sql}`, async () => {
      assert.ok(of(sql).includes(`\`d.v\`\nPARTITION BY ${partitionBy} AS\n`), of(sql));
      const dataset = new Dataset().addTable('d.lens', [{ name: 'seen', type: 'TIMESTAMP' }]);
      for (const name of sql.match(/d\.(?!lens)\w+/g) ?? [])
        dataset.addTable(name, [...fields, { name: '_PARTITIONDATE', type: 'DATE' }]);
      await analyzeScript(dataset, of(sql));
    });

  for (const [sql, note] of [
    ['SELECT TIMESTAMP_TRUNC(ts, MONTH) AS month FROM d.daily', 'select `TIMESTAMP_TRUNC(ts, DAY)`'],
    ["SELECT TIMESTAMP_TRUNC(ts, DAY, 'Asia/Tokyo') AS day FROM d.daily", 'select `TIMESTAMP_TRUNC(ts, DAY)`'],
    ['SELECT DATE_TRUNC(day, WEEK) AS week FROM d.monthly', 'select `DATE_TRUNC(day, MONTH)`'],
    ['SELECT id, MAX(day) AS day FROM d.dated GROUP BY id', 'select `day`'],
    ['SELECT * FROM d.ingested', 'select `_PARTITIONTIME`'],
    ['SELECT a.day FROM d.plain AS b LEFT JOIN d.dated AS a USING (id)', 'read that table first'],
    ['SELECT day FROM d.dated UNION ALL SELECT day FROM d.monthly', 'same partitions'],
  ])
    it(`are none for ${sql}`, () => assert.ok(of(sql).includes(note) && !of(sql).includes('\nPARTITION BY'), of(sql)));

  it('are not mentioned for a table that has none', () => assert.doesNotMatch(of('SELECT day FROM d.plain'), /partition/i));
});
