import { resolve } from '../../src/semantics/scope/resolve';
import { readScript } from '../../src/semantics/script';
import { isTemporary, tableName } from '../judge/dataset';
import { SqlError } from '../judge/errors';
import { Interpreter } from '../judge/interpreter';
import { namesOf } from '../judge/tree';
import { storedQuery } from './storage';
import { translate } from './translate';

/**
 * Runs a BigQuery script on DuckDB, and gives the result of its last statement. In `beforeStatement(text, run)`,
 * `run` takes DuckDB SQL. It acts outside the script's transaction, and sees temporary tables when none is open.
 */
export async function runOnDuckDb(warehouse, text, { parameters, beforeStatement } = {}) {
  const session = new DuckDbSession(warehouse);
  const run = (sql) => (session.tablesAtBegin ? warehouse.otherUser : warehouse.connection).run(sql);
  const hook = beforeStatement && ((statement) => beforeStatement(statement, run));
  try {
    return await new Interpreter(session, { parameters, beforeStatement: hook }).run(text);
  } finally {
    for (const name of [...warehouse.tables.keys()].filter(isTemporary)) await session.drop(name);
  }
}

/** The interpreter's `engine`, on DuckDB. A value is its `text`, and a `literal` that can stand in BigQuery SQL. */
class DuckDbSession {
  constructor(warehouse) {
    this.warehouse = warehouse;
  }

  table(name) {
    return this.warehouse.tables.get(name);
  }

  async value(expression, scope) {
    const { sql } = this.#translate(`SELECT (${expression.text}) AS value`, scope);
    const { columns, rows } = await asSqlError(this.warehouse.read(`SELECT CAST(value AS VARCHAR) AS text, value FROM (${sql})`));
    const [text] = JSON.parse(rows[0]);
    const quoted = text === null ? 'NULL' : `'${text.replace(/['\\]/g, '\\$&').replace(/\n/g, ' ')}'`;
    const type = columns[1].type.replace(/ WITH.*/, '');
    return { text: type === 'BOOL' ? text === 'true' : text, literal: `CAST(${quoted} AS ${type})` };
  }

  async nullOf(type) {
    return { text: null, literal: `CAST(NULL AS ${type})` };
  }

  plainValue({ text }) {
    return text;
  }

  /** BigQuery names the unnamed columns of a result `f0_`, `f1_` and so on. */
  async query({ query }, scope) {
    const { sql, columns } = await this.#describe(query.text, scope);
    let unnamed = 0;
    const named = columns.map((column) => ({ ...column, name: column.name ?? `f${unnamed++}_` }));
    return asSqlError(this.warehouse.read(sql, named));
  }

  async prepareTable({ query, tableElementList }, scope) {
    const nulls = tableElementList?.elements.map(({ name, schema }) => `CAST(NULL AS ${schema.text}) AS ${name.text}`);
    const declared = nulls && (await this.#describe(`SELECT ${nulls.join(', ')} LIMIT 0`, scope));
    const given = query && (await this.#describe(query.text, scope));
    const { sql, columns } = declared ?? given;
    const write = async (name, properties) => {
      await this.#create(name, storedQuery(sql, columns), properties);
      if (declared && given) await this.#execute(`INSERT INTO ${name} ${storedQuery(given.sql, columns)}`);
    };
    return { columns, write };
  }

  copyTable(name, origin, properties, withRows) {
    return this.#create(name, `SELECT * FROM ${origin} WHERE ${withRows}`, properties);
  }

  async drop(name) {
    await this.#execute(`DROP TABLE ${name}`);
    this.warehouse.tables.delete(name);
  }

  async countOutside(name, column, start, end) {
    const { rows } = await this.warehouse.read(
      `SELECT count(*) FROM ${name} WHERE ${column} NOT BETWEEN ${start} AND ${end - 1}`,
    );
    return Number(JSON.parse(rows[0])[0]);
  }

  async createView(statement, scope) {
    const name = tableName(namesOf(statement.name));
    await this.#execute(`CREATE OR REPLACE VIEW ${name} AS ${this.#translate(statement.query.text, scope).sql}`);
    await this.warehouse.describe(name, { type: 'VIEW' });
  }

  async createFunction({ functionDeclaration: { name, parameters }, sqlFunctionBody }, scope) {
    const { sql } = this.#translate(`SELECT (${sqlFunctionBody.expression.text})`, { ...scope, variables: new Map() });
    const names = parameters.parameterEntries.map((entry) => entry.name.text).join(', ');
    await this.#execute(`CREATE OR REPLACE MACRO ${tableName(namesOf(name))}(${names}) AS ${sql.replace(/^SELECT /, '')}`);
  }

  async modify({ kind, text, targetPath, columnList, query }, scope) {
    if (kind !== 'InsertStatement' || !query) return this.#execute(this.#translate(text, scope).sql);
    const name = tableName(namesOf(targetPath));
    const all = this.table(name).columns;
    const filled = columnList?.identifiers.map(({ idString }) => all.find((column) => column.name === idString)) ?? all;
    const { sql, columns } = await this.#describe(query.text, scope);
    if (columns.length !== filled.length)
      throw new SqlError(`Inserted row has wrong column count: ${columns.length} for ${filled.length}`);
    return this.#execute(
      `INSERT INTO ${name} (${filled.map((column) => `"${column.name}"`).join(', ')}) ${storedQuery(sql, filled)}`,
    );
  }

  async transaction(action) {
    if (action === 'ROLLBACK') this.warehouse.tables = this.tablesAtBegin;
    this.tablesAtBegin = action === 'BEGIN' ? new Map(this.warehouse.tables) : undefined;
    // DuckDB takes its snapshot at the first read.
    await this.#execute(action === 'BEGIN' ? 'BEGIN; SELECT count(*) FROM duckdb_tables()' : action);
  }

  async #create(name, query, properties) {
    await this.#execute(`CREATE OR REPLACE ${isTemporary(name) ? 'TEMP ' : ''}TABLE ${name} AS ${query}`);
    await this.warehouse.describe(name, properties);
  }

  /** A query's DuckDB text, with its columns under BigQuery's names. An unnamed one has none. */
  async #describe(text, scope) {
    const { sql, shape } = this.#translate(text, scope);
    const columns = await asSqlError(this.warehouse.columnsOf(sql));
    if (shape.unknownRuns > 0 || shape.columns.length !== columns.length) return { sql, columns };
    return { sql, columns: columns.map((column, index) => ({ ...column, name: shape.columns[index].name?.value })) };
  }

  #translate(text, scope) {
    const [{ statement, problem }] = readScript(text).units;
    if (problem) throw new Error(`Syntax error: ${problem.message}\n${text}`);
    const resolution = resolve(statement, this.warehouse.catalog, new Set(scope.variables.keys()));
    return { sql: translate(text, statement, resolution, scope), shape: resolution.shapes.get(statement.query) };
  }

  #execute(sql) {
    return asSqlError(this.warehouse.connection.run(sql));
  }
}

function asSqlError(promise) {
  return promise.catch((cause) => {
    throw new SqlError(cause.message, { cause });
  });
}
