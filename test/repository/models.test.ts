import assert from 'node:assert/strict';
import { catalogOf } from '../../src/catalog/metadata';
import { columnsOf, eachWithRepository, layoutOf, ORDERS } from './repository';

describe('The tables of a project that is not compiled', () => {
  const { write, table, read } = eachWithRepository();

  describe('dbt', () => {
    const ref = (name) => table(`{{ ref('${name}') }}`);
    const PROJECT = `name: acme
models:
  +materialized: table
  acme:
    staging:
      materialized: view
    marts:
      +partition_by: {field: day, data_type: date}
      +require_partition_filter: true
      slow:
        +cluster_by: [id]
`;
    const SOURCES = `version: 2
sources:
  - name: store
    database: "{{ env_var('PROJECT') }}"
    schema: shop
    tables:
      - name: sales
        identifier: orders
  - name: crm
    tables:
      - name: people
        columns:
          - {name: id, data_type: integer}
          - name: note
`;

    it('takes config from the folder, then the YAML, then the file', async () => {
      write({
        'dbt_project.yml': PROJECT,
        'models/marts/slow/a.sql': 'SELECT 1',
        'models/marts/b.sql': 'SELECT 1',
        'models/marts/c.sql':
          "{{ config(partition_by={'field': 'ts', 'granularity': 'month'}, require_partition_filter=false) }} SELECT 1",
        'models/marts/d.sql': '{{ config(partition_by=by_day()) }} SELECT 1',
        'models/marts/e.sql': "{{ config(materialized='view') }} SELECT 1",
        'models/marts/schema.yml':
          'models:\n- name: a\n  columns:\n  - name: b\n- description: x\n  name: b\n  config:\n    cluster_by: region\n',
      });
      assert.deepEqual((await Promise.all([...'abcde'].map(ref))).map(layoutOf), [
        'day DAY required | id',
        'day DAY required | region',
        'ts MONTH',
        '',
        '',
      ]);
    });

    it('follows views and ephemeral models down to a source that DDL describes', async () => {
      write({
        'dbt_project.yml': 'name: acme',
        'ddl/orders.sql': ORDERS,
        'models/sources.yml': SOURCES,
        'models/a.sql': "WITH s AS (SELECT * FROM {{ source('store', 'sales') }}) SELECT id, day AS sold_on FROM s",
        'models/b.sql': "{{ config(materialized='ephemeral') }}\nSELECT * FROM {{ ref('a') }}",
        'models/c.sql': "{{ config(materialized='table') }}\nSELECT *, 1.5 AS rate FROM {{ ref('b') }}",
        'models/d.sql': "{{ config(materialized=var('kind')) }}\nSELECT * FROM {{ ref('b') }}",
        'models/e.sql': "SELECT * FROM {{ ref('b') }} {% if var('x') %}{% else %}WHERE sold_on = CURRENT_DATE(){% endif %}",
      });
      assert.deepEqual((await Promise.all([...'abcde'].map(ref))).map(layoutOf), ['sold_on DAY', 'sold_on DAY', '', '', '']);
      assert.equal(columnsOf(await ref('c')), 'id INT64, sold_on DATE, rate FLOAT64');
    });

    it("takes types from the documentation, and a source's saved metadata by its name", async () => {
      write({
        'dbt_project.yml': 'name: acme',
        'models/sources.yml': SOURCES,
        'models/a.sql': "SELECT id, born FROM {{ source('crm', 'people') }}",
        'models/a.yml': 'models:\n  - name: a\n    columns:\n      - name: born\n        data_type: date\n      - name: gone\n',
      });
      const people = "{{ source('crm', 'people') }}";
      assert.deepEqual([await table(people), await ref('a')].map(columnsOf), ['id INT64, note ?, …', 'id INT64, born DATE']);
      const saved = { path: ['acme', 'crm', 'people'], type: 'TABLE', columns: [] };
      assert.equal(await table(people, catalogOf([saved])), saved);
    });

    it("takes a saved table of a model's name as a hint, unless a source may be that table", async () => {
      const saved = catalogOf([{ path: ['acme', 'shop', 'orders'], type: 'TABLE', columns: [], bytes: 5 }]);
      write({ 'dbt_project.yml': PROJECT, 'models/orders.sql': 'SELECT 1' });
      const { bytes, lacksColumns } = await table("{{ ref('orders') }}", saved);
      assert.deepEqual([bytes, lacksColumns], [5, true]);
      write({ 'models/sources.yml': SOURCES });
      assert.equal((await table("{{ ref('orders') }}", saved)).bytes, undefined);
    });

    it('goes on without YAML that holds itself or has another shape', async () => {
      write({
        'dbt_project.yml': 'name: acme\nmodels: &m\n  +partition_by: *m',
        'models/a.yml': 'models:\n  -\n  - name: a\n    config: 3\n    materialized:\nsources: [a]',
        'models/a.sql': "{{ config(materialized='table', cluster_by='k') }} SELECT 1",
      });
      assert.equal(layoutOf(await ref('a')), 'k');
    });

    it('counts the rows of a seed', async () => {
      write({ 'dbt_project.yml': 'name: acme', 'seeds/regions.csv': 'id,name\r\n1,a\r\n2,b\r\n' });
      assert.equal((await ref('regions')).rows, 2);
    });

    it('takes sizes, layout and columns from catalog.json, and goes on without a damaged one', async () => {
      const entry = (name, type) => ({
        metadata: { type, database: 'acme', schema: 'shop', name },
        columns: {
          items: { name: 'items', index: 2, type: 'ARRAY<STRUCT<`sku` STRING>>' },
          'items.sku': { name: 'items.sku', index: 3, type: 'STRING' },
          day: { name: 'day', index: 1, type: 'DATE' },
        },
        stats: {
          num_rows: { value: type === 'table' ? 5e9 : 0, include: true },
          num_bytes: { value: '2000', include: true },
          partitioning_type: { value: 'day', include: type === 'table' },
          clustering_fields: { value: null, include: false },
        },
      });
      write({
        'dbt_project.yml': 'name: acme',
        'models/a.sql': "SELECT day FROM {{ source('store', 'sales') }}",
        'target/catalog.json': {
          nodes: { 'model.acme.a': entry('a', 'view'), 'model.acme.odd': null },
          sources: { 'source.acme.store.sales': entry('orders', 'table') },
        },
      });
      for (const found of [await table("{{ source('store', 'sales') }}"), await table('shop.orders'), await ref('a')])
        assert.deepEqual(
          [layoutOf(found), found.rows, found.bytes, columnsOf(found)],
          ['day DAY', 5e9, 2000, 'day DATE, items [<sku STRING>]'],
        );
      write({ 'target/catalog.json': '{"nodes": {' });
      assert.equal(layoutOf(await ref('a')), '');
    });

    it('takes the size of date shards in catalog.json for that of them all', async () => {
      const findingAt = async (bytes) => {
        const hits = {
          metadata: { type: 'table', database: 'acme', schema: 'web', name: 'hits_*' },
          columns: { page: { name: 'page', index: 1, type: 'STRING' } },
          stats: { num_rows: { value: bytes / 100, include: true }, num_bytes: { value: bytes, include: true } },
        };
        write({ 'dbt_project.yml': 'name: acme', 'target/catalog.json': { sources: { 'source.acme.web.hits': hits } } });
        const file = await read("SELECT page FROM {{ source('web', 'hits') }}", 'models/pages.sql');
        const { severity, message } = file.lint().find(({ rule }) => rule === 'unfiltered-wildcard');
        return [severity, /saves up to ([^(]*) /.exec(message)[1]];
      };
      assert.deepEqual(await findingAt(2 ** 31), ['hint', '2 GiB']);
      assert.deepEqual(await findingAt(2 ** 36), ['warning', '64 GiB']);
    });
  });

  it('tells Dataform actions of one name apart by their schema', async () => {
    const stored = (schema, day) => `config { type: "table", ${schema} bigquery: { partitionBy: "${day}" } }\nSELECT 1`;
    write({
      'workflow_settings.yaml': '',
      'definitions/raw/hits.sqlx': stored('schema: "raw",', 'loaded'),
      'definitions/hits.sqlx': stored('', 'day'),
      'definitions/users.sqlx': stored('schema: "raw",', 'joined'),
      'definitions/sources.js': 'declare({ schema: "shop", name: "orders" });\ndeclare({ schema: "old", name: "orders" });',
      'ddl/orders.sql': ORDERS,
    });
    for (const [names, layout] of Object.entries({
      '"raw", "hits"': 'loaded DAY',
      '"acme", "raw", "hits"': 'loaded DAY',
      '{ name: "hits", schema: "raw" }': 'loaded DAY',
      '"main", "hits"': 'day DAY',
      '"hits"': undefined,
      '"raw", "users"': 'joined DAY',
      '"mart", "users"': undefined,
      '"shop", "orders"': 'day DAY | region,id',
      '"old", "orders"': undefined,
    }))
      assert.equal(layoutOf(await table(`\${ref(${names})}`)), layout, names);
  });

  it('follows a Dataform ref to a name in backticks, or in a constant that is set once', async () => {
    write({
      'dataform.json': '{}',
      'definitions/visits.sqlx': 'config { type: "table", bigquery: { partitionBy: "day" } }\nSELECT day FROM raw.hits',
      'includes/names.js': [
        "const EVENTS = 'events_*'; // the export",
        "const TWICE = 'visits';",
        "TWICE = 'other';",
        "const JOINED = 'visits' + suffix;",
        'module.exports = {',
        '  VISITS: "visits",',
        '};',
      ].join('\r\n'),
    });
    const tableOf = (name) => table(`\${ref(${name})}`, undefined, 'definitions/reader.sqlx');
    for (const name of ['`visits`', 'names.VISITS']) assert.equal(layoutOf(await tableOf(name)), 'day DAY', name);
    assert.deepEqual((await tableOf('names.EVENTS')).path, ['events_*']);
    for (const name of ['names.TWICE', 'names.JOINED', 'other.VISITS']) assert.equal(await tableOf(name), undefined, name);
  });

  it('reads Dataform by the names in its config, with declarations, views and operations', async () => {
    const stored = 'bigquery: { partitionBy: "DATE(ts)", clusterBy: ["id"] }';
    write({
      'workflow_settings.yaml': '',
      'ddl/orders.sql': ORDERS,
      'definitions/file.sqlx': `config {\n  type: "table",\n  columns: { name: "Its name" },\n  name: "renamed",\n  ${stored}\n}\nSELECT 1 AS id`,
      'definitions/declared.sqlx': 'config { type: "declaration", database: "acme", schema: "shop", name: "orders" }',
      'definitions/more.js': 'declare({ schema: "shop", name: "returns" });\ndeclare({ schema: vars.x, name: "lost" });',
      'ddl/returns.sql': `${ORDERS.replace('orders', 'returns')}; ${ORDERS.replace('orders', 'lost')}`,
      'definitions/seen.sqlx': 'config { type: "view" }\nSELECT day AS since FROM ${ref("orders")}',
      'definitions/kept.sqlx': `config { type: "view", materialized: true, ${stored} }\nSELECT * FROM \${ref("orders")}`,
      'definitions/made.sqlx': 'config { hasOutput: true }\nCREATE TABLE IF NOT EXISTS ${self()} (d DATE) PARTITION BY d',
    });
    assert.equal(layoutOf(await table('${ref(schemas.of("x"), "made")}')), 'd DAY');
    const names = ['renamed', 'file', 'orders', 'returns', 'lost', 'seen', 'kept', 'made'];
    assert.deepEqual((await Promise.all(names.map((name) => table(`\${ref("${name}")}`)))).map(layoutOf), [
      ...['ts DAY | id', undefined, 'day DAY | region,id', 'day DAY | region,id', undefined],
      ...['since DAY', 'ts DAY | id', 'd DAY'],
    ]);
  });
});
