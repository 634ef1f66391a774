import assert from 'node:assert/strict';
import { catalogOf, NO_TABLES } from '../../src/catalog/metadata';
import { tableMetadataFrom } from '../../src/catalog/table-json';
import { readScript } from '../../src/semantics/script';
import { checkQuery } from '../../src/service/check-query';
import { findingsOf } from '../../src/service/findings';
import { Dataset } from '../judge/dataset';
import { analyzeScript, datasetOf, runScript } from '../judge/judge';

const catalogFor = (resources, layout) =>
  catalogOf(resources.map((each) => tableMetadataFrom({ ...each, ...layout, requirePartitionFilter: true }, 'test')));
const lacksFilter = (sql, catalog) =>
  findingsOf(readScript(sql, catalog)).some(({ rule }) => rule === 'missing-partition-filter');

describe('The check query on tables that require a partition filter', () => {
  const BY_COLUMN = { timePartitioning: { field: 'at' } };
  for (const [type, least, layout] of [
    ['DATE', "DATE '0001-01-01'", BY_COLUMN],
    ['DATETIME', "DATETIME '0001-01-01 00:00:00'", BY_COLUMN],
    ['TIMESTAMP', "TIMESTAMP '0001-01-01 00:00:00+00'", BY_COLUMN],
    ['INT64', '-9223372036854775808', { rangePartitioning: { field: 'at' } }],
  ])
    it(`filters on a column of ${type}, and loses no row whose value is NULL or out of range`, async () => {
      const dataset = await datasetOf(`
        CREATE TABLE d.a (id INT64, \`at\` ${type});
        INSERT d.a VALUES (1, NULL), (2, ${least}), (3, NULL);
        CREATE TABLE d.b AS SELECT * FROM d.a WHERE id = 3;`);
      const catalog = catalogFor(dataset.resources(), layout);
      const sql = checkQuery('d.a', 'd.b', catalog);
      assert.deepEqual([lacksFilter(checkQuery('d.a', 'd.b', NO_TABLES), catalog), lacksFilter(sql, catalog)], [true, false]);
      assert.equal((await runScript(dataset, sql)).result.rows.length, 2);
      assert.deepEqual((await runScript(dataset, checkQuery('d.a', 'd.a', catalog))).result.rows, []);
    });

  it('filters on the ingestion time where the table itself is read, and only in a table that is known to have one', async () => {
    const [point, time] = [
      { name: 'g', type: 'GEOGRAPHY' },
      { name: '_PARTITIONTIME', type: 'TIMESTAMP' },
    ];
    const dataset = new Dataset().addTable('d.a', [point, time]).addTable('d.b', [point]);
    const sql = checkQuery('d.a', 'd.b', catalogFor(dataset.resources().slice(0, 1), { timePartitioning: { type: 'DAY' } }));
    assert.match(sql, /`d.a` WHERE _PARTITIONTIME IS NULL OR _PARTITIONTIME IS NOT NULL\)[^]*`d.b`\) AS bqopt_row\n/);
    assert.equal((await analyzeScript(dataset, sql)).result.length, 3);
  });

  it("gives a table without metadata the other's filter", async () => {
    const dataset = await datasetOf('CREATE TABLE d.a (`at` DATE)');
    const sql = checkQuery('d.new', 'd.a', catalogFor(dataset.resources(), BY_COLUMN));
    assert.match(sql, /`d.new` AS bqopt_row WHERE `at` IS NULL OR/);
  });

  it('tells a user without metadata a filter to add, which works', async () => {
    const dataset = await datasetOf('CREATE TABLE d.a (c DATE); INSERT d.a VALUES (NULL); CREATE TABLE d.b (c DATE);');
    const sql = checkQuery('d.a', 'd.b', NO_TABLES);
    const [, filter] = /^-- If a table requires a partition filter.*: (WHERE .*)$/m.exec(sql);
    const filtered = sql.replaceAll('AS bqopt_row', `AS bqopt_row ${filter}`);
    assert.equal(lacksFilter(filtered, catalogFor(dataset.resources(), { timePartitioning: { field: 'c' } })), false);
    assert.equal((await runScript(dataset, filtered)).result.rows.length, 1);
  });
});

describe('The check query', () => {
  it('quotes any name validly', async () => {
    const odd = ['a`b', 'line\nbreak', 'back\\slash', "it's", 'select', 'größe'].map((name) => ({ name, type: 'GEOGRAPHY' }));
    const fields = [...odd, { name: 'in`side', type: 'RECORD', mode: 'REPEATED', fields: odd }, { name: 'day`', type: 'DATE' }];
    const dataset = new Dataset().addTable('d.a', fields).addTable('d.b', fields);
    const sql = checkQuery('d.a', 'd.b', catalogFor(dataset.resources(), { timePartitioning: { field: 'day`' } }));
    assert.equal(sql.match(/ST_ASBINARY/g).length, 4 * odd.length);
    assert.equal((await analyzeScript(dataset, sql)).result.length, 3);
  });
});
