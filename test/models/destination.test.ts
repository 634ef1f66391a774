import assert from 'node:assert/strict';
import { NO_TABLES } from '../../src/catalog/metadata';
import { readManifest } from '../../src/project/models/dbt-manifest';
import { configInSource } from '../../src/semantics/models/source-config';
import { lexedForConfig } from '../../src/syntax/template/model';
import { readScript } from '../../src/semantics/script';
import { splitTargetIn } from '../../src/service/model-split';
import { manifest, REGIONS } from './project';

const modelWith = (config) => ({ ...readManifest(JSON.stringify(manifest(config)), 'manifest', 'acme').models[1], tool: 'dbt' });
const statementFor = (config) => splitTargetIn(readScript(REGIONS), undefined, { model: modelWith(config) }, NO_TABLES).script;

describe("The table of a model's split", () => {
  const range = { start: 0, end: 100, interval: 10 };
  for (const [config, clauses] of [
    [{ cluster_by: null }, ''],
    [{ cluster_by: 'k, v' }, 'CLUSTER BY k, v'],
    [{ cluster_by: ['`order`', 'k, v'], materialized: 'incremental' }, 'CLUSTER BY `order`, k, v'],
    [{ partition_by: { field: 'DATE(ts)' } }, 'PARTITION BY date(ts) CLUSTER BY region'],
    [{ partition_by: { field: 'day', granularity: 'month' } }, 'PARTITION BY DATE_TRUNC(day, MONTH) CLUSTER BY region'],
    [{ partition_by: { field: 'ts', data_type: 'DATETIME' } }, 'PARTITION BY DATETIME_TRUNC(ts, DAY) CLUSTER BY region'],
    [
      { partition_by: { field: 'n', data_type: 'int64', range } },
      'PARTITION BY RANGE_BUCKET(n, GENERATE_ARRAY(0, 100, 10)) CLUSTER BY region',
    ],
    [{ partition_by: { field: 'region', data_type: 'string' } }, 'CLUSTER BY region'],
    [{ catalog_name: 'info_schema', catalog: 'lake', table_format: 'default' }, 'CLUSTER BY region'],
  ]) {
    it(`is new, and laid out as dbt would for ${JSON.stringify(config)}`, () => {
      const { text, statements } = statementFor(config);
      const [{ target, orReplace, clausesRange }] = statements;
      assert.deepEqual(
        [target.parts.at(-1), orReplace, text.slice(clausesRange.start, clausesRange.end).trim().replaceAll('\n', ' ')],
        ['regions__split', false, clauses],
      );
    });
  }

  for (const config of [
    { catalog_name: 'managed_iceberg' },
    { catalog: 'lake', catalog_name: null },
    { table_format: 'ICEBERG' },
    { catalog_name: 'lake', materialized: 'incremental' },
  ])
    it(`is refused for ${JSON.stringify(config)}`, () => assert.throws(() => statementFor(config), /Iceberg/));

  it('is refused where it is partitioned by ingestion time', () =>
    assert.throws(() => statementFor({ partition_by: { field: 'day', time_ingestion_partitioning: true } }), /ingestion time/));

  it('is refused for a SQLX table that is Iceberg, and for no other', () => {
    const targetOf = (config) =>
      splitTargetIn(readScript(`config { type: "table", ${config} }\nSELECT 1 FROM a, b`), undefined, {}, NO_TABLES);
    for (const config of [
      'bigquery: { iceberg: { bucketName: "b" } }',
      '"iceberg": lake',
      `bigquery: { additionalOptions: { table_format: '"ICEBERG"' } }`,
    ])
      assert.throws(() => targetOf(config), /Iceberg/, config);
    assert.equal(targetOf('tags: ["a", "iceberg"], description: "iceberg: sightings" /*, iceberg: {} */').isNewFile, false);
  });
});

describe("A model's metadata", () => {
  it('has the columns of an expression or a list, from the manifest and from the source', () => {
    const configs = [
      modelWith({ partition_by: { field: 'date(ts)' }, cluster_by: '`order`, v' }).config,
      configInSource(lexedForConfig("{{ config(partition_by={'field': 'date(ts)'}, cluster_by='`order`, v') }} SELECT 1")),
    ];
    for (const { partitioning, clustering } of configs)
      assert.deepEqual([partitioning.column, clustering], ['ts', ['order', 'v']]);
  });
});
