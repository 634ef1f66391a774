import { DuckDBInstance } from '@duckdb/node-api';
import { init } from '@polyglot-sql/sdk';
import { catalogOf } from '../../src/catalog/metadata';
import { columnMetadata, storedQuery } from './storage';
import { tableName } from './translate';

const MACROS = `
  CREATE SCHEMA d;
  CREATE MACRO farm_fingerprint(x) AS CASE WHEN x IS NOT NULL THEN (hash(x)::HUGEINT - 9223372036854775808)::BIGINT END;
  CREATE MACRO regexp_finds(s, p) AS regexp_matches(s, p);
  CREATE MACRO st_distance(a, b) AS abs(a - b);
  CREATE MACRO st_dwithin(a, b, d) AS abs(a - b) <= d;`;

/** DuckDB holding tables as BigQuery would. A geography is a number on a line. */
export class Warehouse {
  /** By DuckDB name, as table metadata. */
  tables = new Map();

  constructor(instance, connection) {
    this.instance = instance;
    this.connection = connection;
  }

  /** `setUp` is DuckDB SQL that creates tables and views in the dataset `d`. */
  static async open(setUp = '', settings = {}, file = ':memory:') {
    await init();
    const instance = await DuckDBInstance.create(file, {
      autoinstall_known_extensions: 'false',
      autoload_known_extensions: 'false',
      threads: '1',
      ...settings,
    });
    const warehouse = new Warehouse(instance, await instance.connect());
    await warehouse.connection.run(MACROS);
    await warehouse.load(setUp);
    return warehouse;
  }

  async load(setUp) {
    if (setUp) await this.connection.run(setUp);
    const listed = await this.connection.runAndReadAll(
      'SELECT table_schema, table_name, table_type FROM information_schema.tables',
    );
    this.tables.clear();
    for (const [schema, name, type] of listed.getRows())
      await this.describe(schema === 'main' ? name : `${schema}.${name}`, type === 'VIEW' ? 'VIEW' : 'TABLE');
  }

  async describe(name, type = 'TABLE') {
    const columns = await this.columnsOf(`SELECT * FROM ${name}`);
    this.tables.set(name, { path: name.split('.'), type, columns: columns.filter((column) => !/^_[A-Z]/.test(column.name)) });
  }

  get catalog() {
    const catalog = catalogOf([...this.tables.values()]);
    return { table: (path) => catalog.table(tableName(path).split('.')) };
  }

  async columnsOf(query) {
    const prepared = await this.connection.prepare(query);
    const columns = Array.from({ length: prepared.columnCount }, (_, index) =>
      columnMetadata(prepared.columnName(index), prepared.columnType(index)),
    );
    prepared.destroySync();
    return columns;
  }

  /** Rows as JSON text, in the query's order. Floats are cut to 10 digits, since sums may differ in their last. */
  async read(query, columns) {
    const described = columns ?? (await this.columnsOf(query));
    const result = await this.connection.runAndReadAll(storedQuery(query, described));
    const rounded = (_, value) => (typeof value === 'number' ? String(Number(value.toPrecision(10)) + 0) : value);
    return { columns: described, rows: result.getRowsJson().map((row) => JSON.stringify(row, rounded)) };
  }

  /** Every permanent table with its rows, sorted. */
  async snapshot() {
    const snapshot = {};
    for (const [name, { type }] of this.tables) {
      if (type !== 'TABLE' || !name.includes('.')) continue;
      const { columns, rows } = await this.read(`SELECT * FROM ${name}`);
      snapshot[name] = { columns, rows: rows.sort() };
    }
    return snapshot;
  }
}
