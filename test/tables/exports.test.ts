import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import path from 'node:path';
import { readSavedTables } from '../../src/project/saved/file';
import { loadCatalog } from '../../src/project/tables';
import { readScript } from '../../src/semantics/script';
import { semanticsOf } from '../../src/semantics/semantics';
import { formatType } from '../../src/semantics/types/type';
import { findingsOf } from '../../src/service/findings';
import { fixOf } from '../../src/service/fixes';
import { tablesQuery } from '../../src/service/tables-query';
import { datasetOf, runScript } from '../judge/judge';
import { writeFiles } from '../models/project';
import { bqoptIn, eachInFolder, resource } from './folder';

const TRIPS = { table_catalog: 'example-project', table_schema: 'd', table_name: 'trips' };
const DDL = `CREATE TABLE \`example-project.d.trips\`
(
  id INT64 NOT NULL OPTIONS(description="a, \\"b\\"; AS SELECT"),
  began TIMESTAMP,
  city STRING COLLATE 'und:ci',
  stops ARRAY<STRUCT<name STRING(20), fare NUMERIC(10, 2)>>,
  PRIMARY KEY (id) NOT ENFORCED
)
PARTITION BY TIMESTAMP_TRUNC(began, HOUR)
CLUSTER BY city, id
OPTIONS(
  require_partition_filter=true,
  kms_key_name="keys/k"
);`;
const STOPS = 'ARRAY<STRUCT<name STRING(20), fare NUMERIC(10, 2)>>';
const COLUMNS = [
  ['id', 'INT64', null, 'NO', 2],
  ['began', 'TIMESTAMP', null, 'YES', null],
  ['city', 'STRING', 'und:ci', 'NO', 1],
  ['stops', STOPS, null, 'NO', null],
].map(([column_name, data_type, collation_name, is_partitioning_column, clustering_ordinal_position], index) => ({
  ...{ ...TRIPS, column_name, ordinal_position: index + 1, data_type, collation_name },
  ...{ is_partitioning_column, clustering_ordinal_position },
}));
const TYPES = "STRUCT<id INT64, city STRING COLLATE 'und:ci', stops ARRAY<STRUCT<name STRING, fare NUMERIC>>>";
const PROGRESS = '\rWaiting on bqjob_r1 ... (0s) Current status: RUNNING\rWaiting on bqjob_r1 ... (1s) Current status: DONE   \n';
const csv = (rows) =>
  [Object.keys(rows[0]), ...rows.map(Object.values)]
    .map((cells) => cells.map((cell) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : (cell ?? ''))).join())
    .join('\r\n');
const FORMS = {
  'x.json': (rows) => PROGRESS + JSON.stringify(rows, (_, cell) => (typeof cell === 'number' ? String(cell) : cell)),
  'x.jsonl': (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join(''),
  'console.csv': (rows) => `\ufeff${csv(rows)}`,
  'bq.csv': (rows) => `${PROGRESS}${csv(rows)}\n\n`,
};

describe('Saved table metadata', () => {
  let folder, problems, catalog;
  eachInFolder((made) => (folder = made));
  async function load(files, name = 'd.trips') {
    writeFiles(folder, files);
    problems = [];
    catalog = await loadCatalog(folder, (problem) => problems.push(problem.replace(folder + path.sep, '')));
    return catalog.table(name.split('.'));
  }
  const provenType = (expression, table = 'd.trips') => {
    const script = readScript(`SELECT ${expression} FROM \`${table}\``, catalog);
    return formatType(semanticsOf(script, script.units[0]).types.of(script.statements[0].query.body.items[0].expression));
  };
  const expandsStar = (table = 'd.trips') => {
    const script = readScript(`SELECT * FROM \`${table}\``, catalog);
    const finding = findingsOf(script, { levels: { 'select-star': 'info' } }).find(({ rule }) => rule === 'select-star');
    return finding !== undefined && fixOf(script, finding) !== undefined;
  };

  for (const [file, write] of Object.entries(FORMS)) {
    it(`has the columns and layout in the DDL of TABLES, as ${file}`, async () => {
      const table = await load({ [file]: write([{ ...TRIPS, table_type: 'BASE TABLE', base_table_name: null, ddl: DDL }]) });
      assert.deepEqual(
        [table.type, table.partitioning, table.clustering, table.primaryKey, table.encryptionKey, table.bytes, problems],
        [
          'TABLE',
          { column: 'began', type: 'TIMESTAMP', unit: 'HOUR', isFilterRequired: true, count: undefined },
          ['city', 'id'],
          ['id'],
          'keys/k',
          undefined,
          [],
        ],
      );
      assert.deepEqual([provenType('STRUCT(id, city, stops)'), expandsStar()], [TYPES, true]);
    });

    it(`has the types and layout in COLUMNS, and never all the columns, as ${file}`, async () => {
      const table = await load({ [file]: write(COLUMNS.toReversed()) });
      assert.deepEqual([table.partitioning.column, table.clustering, table.type], ['began', ['city', 'id'], 'TABLE_OR_VIEW']);
      assert.deepEqual(
        [provenType('STRUCT(id, city, stops)'), expandsStar()],
        [TYPES.replace('name STRING', '$& COLLATE ?'), false],
      );
    });

    it(`has the sizes in TABLE_STORAGE, PARTITIONS and __TABLES__, as ${file}`, async () => {
      const stored = (total_rows, deleted) => ({ ...TRIPS, total_rows, total_logical_bytes: 70, total_partitions: 2, deleted });
      const part = (partition_id, storage_tier, total_rows) => ({
        ...TRIPS,
        partition_id,
        storage_tier,
        total_rows,
        total_logical_bytes: total_rows * 10,
      });
      for (const rows of [
        [stored(7, false), stored(1, true)],
        [part('20260101', 'ACTIVE', 1), part('__UNPARTITIONED__', 'ACTIVE', 2), part('__UNPARTITIONED__', 'LONG_TERM', 4)],
        [{ project_id: 'example-project', dataset_id: 'd', table_id: 'trips', row_count: 7, size_bytes: 70, type: 1 }],
      ]) {
        const { rows: count, bytes, lacksColumns, type } = await load({ [file]: write(rows) });
        assert.deepEqual([count, bytes, lacksColumns, type, problems], [7, 70, true, 'TABLE_OR_VIEW', []]);
      }
    });
  }

  it('adds up files about one table, and counts no row twice', async () => {
    const partition = (partition_id) => ({ ...TRIPS, partition_id, total_rows: 5, total_logical_bytes: 50 });
    const table = await load({
      'columns.json': COLUMNS,
      'again.csv': csv(COLUMNS.slice(0, 2)),
      'paths.json': [{ ...TRIPS, column_name: 'stops', field_path: 'stops.name', data_type: 'STRING', collation_name: null }],
      'p1.json': [partition('202601'), partition('202602')],
      'p2.json': [partition('202602'), partition('202603')].map((row) => ({ ...row, table_catalog: undefined })),
    });
    assert.deepEqual([table.columns.length, table.rows, table.partitioning.unit, table.partitioning.count], [4, 15, 'MONTH', 3]);
    assert.equal(provenType('STRUCT(id, city, stops)'), TYPES);
  });

  it('has the type of the elements of a range', async () => {
    const fields = [{ name: 'during', type: 'RANGE', rangeElementType: { type: 'DATE' } }];
    await load({ 'x.json': resource('d.trips', { schema: { fields } }) });
    assert.equal(provenType('during'), 'RANGE<DATE>');
  });

  it('knows no collation that an export does not state', async () => {
    await load({ 'x.json': COLUMNS.map((row) => ({ ...row, collation_name: undefined })) });
    assert.deepEqual([provenType('id'), provenType('city')], ['INT64', 'STRING COLLATE ?']);
    await load({ 'x.json': [{ ...TRIPS, ddl: "CREATE TABLE `p.d.trips`\n(\n  city STRING\n)\nDEFAULT COLLATE 'und:ci';" }] });
    assert.equal(provenType('city'), 'STRING COLLATE ?');
  });

  it('takes a pseudo-column for the partitioning, and not for a column', async () => {
    const hidden = { ...TRIPS, column_name: '_PARTITIONTIME', data_type: 'TIMESTAMP', is_partitioning_column: 'YES' };
    const { columns, partitioning } = await load({ 'x.json': [COLUMNS[0], hidden] });
    assert.deepEqual([columns.length, partitioning.column], [1, '_PARTITIONTIME']);
  });

  it('proves nothing from the DDL of a clone, or from DDL that is cut short', async () => {
    for (const ddl of ['CREATE TABLE `p.d.trips`\nCLONE `p.d.x`;', DDL.slice(0, DDL.indexOf('PARTITION'))]) {
      const { type, lacksColumns } = await load({ 'x.json': [{ ...TRIPS, table_type: 'CLONE', ddl }] });
      assert.deepEqual([type, lacksColumns], ['TABLE_OR_VIEW', true]);
    }
  });

  it('takes the newer of two lists of columns, and without dates only what they share', async () => {
    const version = (names, lastModifiedTime) =>
      resource('d.trips', { lastModifiedTime, schema: { fields: names.map((name) => ({ name, type: 'DATE' })) } });
    const names = async (files) => [(await load(files)).columns.map(({ name }) => name).join(), expandsStar()];
    assert.deepEqual(await names({ 'a.json': version(['x', 'new'], '2'), 'b.json': version(['x', 'old'], '1') }), [
      'x,new',
      true,
    ]);
    assert.deepEqual(await names({ 'b.json': version(['x', 'old']) }), ['x', false]);
    assert.deepEqual(await names({ 'b.json': [{ ...COLUMNS[0], column_name: 'added' }] }), ['x,new', false]);
  });

  it("takes a bare schema's table from its file name, and proves nothing without the dataset", async () => {
    const fields = [{ name: 'id', type: 'INTEGER', mode: 'NULLABLE' }];
    await load({ 'd.trips.json': fields, 'cars_schema.json': fields });
    assert.deepEqual(
      [provenType('id', 'any-project.d.trips'), provenType('id', 'e.trips'), provenType('id', 'd.cars')],
      ['INT64', '?', '?'],
    );
  });

  it('names each bad file and row, and keeps the rest', async () => {
    const table = await load({
      'a.json': '{"tableRef',
      'b.csv': 'table_name,ddl\nt,"CREATE',
      'c.json': { name: 'package' },
      'd.json': '',
      'e.json': [resource('d.trips'), 7, resource('d.bare', { schema: undefined }), resource('d.none', { schema: {} })],
      'f.json': [],
      'g.json': Array.from({ length: 100 }, () => ({ ...COLUMNS[0], table_name: 'cut' })),
      'h.csv': 'table_name, size_gb\n trips, 4\n  \n,\n',
    });
    assert.deepEqual([table.rows, catalog.table(['bare']).rows, catalog.table(['none']).lacksColumns], [10, 10, true]);
    const expected = [
      /^a.json is not JSON/,
      /^Line 2 of b.csv has a misplaced or unclosed quote. The file is skipped/,
      /^c.json does not name a table/,
      /^d.json is empty/,
      /^Entry 2 of e.json/,
      /^f.json has no rows/,
      /^g.json has 100 rows.*--max_rows/,
      /^h.csv lists tables, but has no/,
    ];
    assert.equal(problems.length, expected.length);
    expected.forEach((pattern, index) => assert.match(problems[index], pattern));
  });

  it('gives a wildcard the size of its shards, and the types of the one that was made last', async () => {
    const shard = (name, creationTime, type = 'STRING') =>
      resource(name, { creationTime, schema: { fields: [{ name: 'v', type }] } });
    const tables = [
      shard('d.log_20260101', '3', 'DATE'),
      shard('d.log_20260102', '2'),
      shard('d.logins', '4'),
      shard('e.log_1', '9'),
    ];
    assert.equal((await load({ 'x.json': tables }, 'd.log_*')).rows, 20);
    assert.deepEqual([provenType('v', 'example-project.d.log_*'), expandsStar('d.log_*')], ['DATE', false]);
    for (const name of ['log_*', 'other.d.log_*', 'd.x*']) assert.equal(catalog.table(name.split('.')), undefined);
  });

  it('is read from one file by the command line, where a bad file stops nothing', async () => {
    const sizes = csv([{ ...TRIPS, total_rows: 9e9, total_logical_bytes: 9e11 }]);
    writeFiles(folder, { 'q.sql': 'SELECT id FROM d.trips ORDER BY id', 'm/sizes.csv': sizes, 'm/bad.json': '[' });
    for (const tables of ['m/sizes.csv', 'm']) {
      const { code, out, err } = await bqoptIn(folder, 'lint', '--tables', tables, '--format', 'json', 'q.sql');
      assert.deepEqual([code, JSON.parse(out)[0].rule, /bad\.json.*skipped/.test(err)], [1, 'large-sort', tables === 'm']);
    }
    assert.equal((await bqoptIn(folder, 'lint', '--tables', 'nowhere', 'q.sql')).code, 2);
  });

  describe('from the printed query', () => {
    // The judge goes by the last two parts of a name. The columns and their types are those of BigQuery's documentation.
    const VIEWS = `
      CREATE TABLE INFORMATION_SCHEMA.TABLES AS SELECT 'example-project' AS table_catalog, 'd' AS table_schema, * FROM UNNEST([
        STRUCT('trips' AS table_name, 'BASE TABLE' AS table_type, TIMESTAMP '2026-01-01' AS creation_time, ${JSON.stringify(DDL)} AS ddl),
        ('log_20260101', 'BASE TABLE', TIMESTAMP '2026-01-01', 'CREATE TABLE x (old DATE);'),
        ('log_20260102', 'BASE TABLE', TIMESTAMP '2026-01-02', 'CREATE TABLE x (v DATE);'),
        ('towns', 'VIEW', TIMESTAMP '2026-01-01', 'CREATE VIEW x AS SELECT city, id FROM d.trips;')]);
      CREATE TABLE INFORMATION_SCHEMA.COLUMNS AS SELECT 'd' AS table_schema, 'towns' AS table_name, 'NO' AS is_hidden, * FROM UNNEST([
        STRUCT('id' AS column_name, 2 AS ordinal_position, 'INT64' AS data_type, CAST(NULL AS STRING) AS collation_name),
        ('city', 1, 'STRING', 'und:ci')]);
      CREATE TABLE INFORMATION_SCHEMA.TABLE_STORAGE AS
        SELECT table_schema, table_name, IF(deleted, 1, 7) AS total_rows, 70 AS total_logical_bytes, 3 AS total_partitions, deleted
        FROM INFORMATION_SCHEMA.TABLES, UNNEST([TRUE, FALSE]) AS deleted;
      CREATE TABLE d.__TABLES__ AS
        SELECT 'd' AS dataset_id, table_name AS table_id, 7 AS row_count, 70 AS size_bytes FROM INFORMATION_SCHEMA.TABLES;`;

    for (const datasets of [[], ['d']]) {
      it(`has all that the views say, for ${datasets[0] ?? 'a region'}`, async () => {
        const { result } = await runScript(await datasetOf(VIEWS), tablesQuery(datasets, 'example-project'));
        const rows = result.rows.map((row) =>
          Object.fromEntries(JSON.parse(row).map((cell, at) => [result.columns[at].name, cell])),
        );
        for (const [file, write] of Object.entries(FORMS)) {
          const { type, rows: count, partitioning } = await load({ [file]: write(rows) });
          assert.deepEqual([type, count, partitioning.count, problems], ['TABLE', 7, datasets[0] ? undefined : 3, []]);
          assert.deepEqual([provenType('STRUCT(id, city, stops)'), expandsStar()], [TYPES, true]);
          const [view, shards] = ['towns', 'log_*'].map((name) => catalog.table(['d', name]));
          assert.deepEqual([view.viewQuery, view.rows, shards.rows], ['SELECT city, id FROM d.trips', undefined, 14]);
          assert.equal(provenType('t', 'd.towns` AS `t'), "STRUCT<city STRING COLLATE 'und:ci', id INT64>");
          assert.deepEqual([provenType('v', 'd.log_*'), provenType('old', 'd.log_*')], ['DATE', '?']);
          rmSync(path.join(folder, file));
        }
      });
    }
  });
});

describe('An export that a spreadsheet has saved', () => {
  for (const mark of [';', '\t'])
    it(`may have ${JSON.stringify(mark)} between its cells`, () => {
      const rows = [
        ['table_schema', 'table_name', 'column_name', 'data_type'],
        ['d', 't', 'fare', 'NUMERIC(10, 2)'],
      ];
      const [{ path, column }] = readSavedTables(rows.map((row) => row.join(mark)).join('\r\n'), 'a.csv').parts;
      assert.deepEqual([path, column.metadata.type], [['d', 't'], 'NUMERIC']);
    });
});

describe('An export with renamed columns', () => {
  for (const [header, unread] of Object.entries({
    'dataset,table_name,row_count,size_gb': 'dataset size_gb',
    'table_schema,table_name,ddl,Rows': 'rows',
    'table_schema,table_name,column_name,type,is_partition,cluster_rank': 'type is_partition cluster_rank',
    'table_schema,table_name,partition,total_rows': 'partition',
    'table_schema,table_name,table_type,column_name,rounding_mode': '',
    'table_schema,table_name,total_rows,total_partitions,total_logical_bytes,active_physical_bytes': '',
    'table_schema,table_name,total_rows,owner': '',
  }))
    it(`names ${unread || 'none'} of ${header}`, () => {
      const { problems } = readSavedTables(`${header}\n${header.replace(/\w+/g, '1')}`, 'a.csv');
      assert.equal(problems.map((problem) => /`(\w+)` of a.csv is not read/.exec(problem)[1]).join(' '), unread);
    });

  it('is not mistaken for the table that bq draws by default', () => {
    assert.throws(() => readSavedTables('+---+\n| a |\n+---+\n', 'a.json'), /--format=json/);
  });
});
