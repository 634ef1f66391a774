import { resolve } from '../../src/semantics/scope/resolve';
import { readScript } from '../../src/semantics/script';
import { findAll } from '../../src/syntax/walk';
import { runDefinition } from './definitions';
import { storedQuery } from './storage';
import { tableName, translate } from './translate';

/**
 * Runs a BigQuery script, as text, on DuckDB, and gives the result of its last statement. It enforces the rules of
 * BigQuery that DuckDB lacks. `beforeStatement(text, run)` may throw to inject a failure, or change the data.
 */
export async function runScript(warehouse, text, { parameters = {}, beforeStatement } = {}) {
  const script = readScript(text);
  const problem = script.units.find((unit) => unit.problem)?.problem;
  if (problem) throw new Error(`Syntax error: ${problem.message}\n${text}`);
  const run = new Run(warehouse, script, parameters, beforeStatement);
  try {
    await run.block(script.statements, true);
    return run.result;
  } finally {
    if (run.inTransaction) await run.endTransaction('ROLLBACK');
    for (const name of [...warehouse.tables.keys()].filter((table) => !table.includes('.'))) await run.drop(name);
  }
}

class Run {
  variables = new Map();
  procedures = new Map();
  inTransaction = false;
  /** The clock moves a day with every statement that touches a table. */
  day = 0;

  constructor(warehouse, script, parameters, beforeStatement) {
    Object.assign(this, { warehouse, script, parameters, beforeStatement });
  }

  async block(statements, mayDeclare = false) {
    const outer = new Set(this.variables.keys());
    let isAtStart = mayDeclare;
    try {
      for (const statement of statements) {
        isAtStart &&= statement.kind === 'declare';
        if (statement.kind === 'declare' && !isAtStart)
          throw new Error('Variable declarations are allowed only at the start of a block or script');
        await this.statement(statement);
      }
    } finally {
      for (const name of this.variables.keys()) if (!outer.has(name)) this.variables.delete(name);
    }
  }

  async statement(statement) {
    const unit = { statement, resolution: resolve(statement, this.warehouse.catalog, new Set(this.variables.keys())) };
    if (statement.kind === 'compound') return this.compound(unit);
    await this.beforeStatement?.(this.textOf(statement), (sql) => this.execute(sql));
    this.result = undefined;
    if (statement.kind === 'declare') return this.declare(unit);
    if (statement.kind === 'command') return this.command(unit);
    if (statement.kind === 'transaction') return this.transaction(statement.action);
    if (statement.kind === 'query-statement') this.result = await this.query(unit);
    else if (statement.kind === 'insert' && statement.query) await this.insert(unit);
    else if (['insert', 'update', 'delete', 'merge'].includes(statement.kind)) await this.execute(this.sql(unit, statement));
    else await runDefinition(this, unit);
    if (unit.resolution.scopes.length > 0) this.day++;
  }

  async compound(unit) {
    const { form, bodies, conditions, variables } = unit.statement;
    const holds = async (condition) => (await this.evaluate(unit, condition)).includes("'true'");
    if (form === 'PROCEDURE')
      return void this.procedures.set(/PROCEDURE\s+(\S+?)\(/i.exec(this.textOf(unit.statement))[1], { variables, bodies });
    if (form === 'WHILE') while (await holds(conditions[0])) await this.block(bodies[0].statements);
    else if (form === 'IF') await this.block(bodies[(await holds(conditions[0])) ? 0 : 1]?.statements ?? []);
    else if (form !== 'BEGIN') throw new Error(`The harness has no ${form}`);
    else await this.block(bodies[0].statements, true).catch((error) => this.handle(error, bodies[1]));
  }

  async handle(error, handler) {
    if (!handler) throw error;
    this.caught = error;
    this.variables.set('@@error.message', JSON.stringify(error.message));
    await this.block(handler.statements);
  }

  async declare(unit) {
    for (const { key } of unit.statement.variables) {
      if (this.variables.has(key)) throw new Error(`Variable '${key}' redeclaration`);
      this.variables.set(key, unit.statement.value ? await this.evaluate(unit, unit.statement.value) : 'NULL');
    }
  }

  async command(unit) {
    const { verb, operands } = unit.statement;
    if (verb === 'SET') return void this.variables.set(operands[0].parts[0].key, await this.evaluate(unit, operands[1]));
    if (verb === 'RAISE') throw operands[0] ? new Error(await this.evaluate(unit, operands[0])) : this.caught;
    if (verb !== 'CALL') throw new Error(`The harness has no ${verb}`);
    const { variables, bodies } = this.procedures.get(/CALL\s+(\S+?)\(/i.exec(this.textOf(unit.statement))[1]);
    for (const [index, { key }] of variables.entries()) this.variables.set(key, await this.evaluate(unit, operands[index]));
    await this.block(bodies[0].statements, true);
  }

  async transaction(action) {
    if (this.inTransaction === (action === 'BEGIN'))
      throw new Error(this.inTransaction ? 'Transactions cannot be nested' : 'No transaction is open');
    if (action !== 'BEGIN') return this.endTransaction(action);
    this.inTransaction = true;
    await this.execute('BEGIN');
  }

  async endTransaction(action) {
    this.inTransaction = false;
    await this.execute(action);
  }

  /** BigQuery names the unnamed columns of a result `f0_`, `f1_` and so on. */
  async query(unit) {
    const { sql, columns } = await this.describe(unit, unit.statement.query);
    let unnamed = 0;
    return this.warehouse.read(
      sql,
      columns.map((column) => ({ ...column, name: column.name ?? `f${unnamed++}_` })),
    );
  }

  async insert(unit) {
    const { target, columns, query } = unit.statement;
    const name = tableName(target.parts);
    const all = this.warehouse.tables.get(name).columns;
    const filled = columns.length > 0 ? columns.map(({ key }) => all.find((column) => column.name === key)) : all;
    const { sql, columns: given } = await this.describe(unit, query);
    if (given.length !== filled.length)
      throw new Error(`Inserted row has wrong column count: ${given.length} for ${filled.length}`);
    await this.execute(
      `INSERT INTO ${name} (${filled.map((column) => `"${column.name}"`).join(', ')}) ${storedQuery(sql, filled)}`,
    );
  }

  /** A query's DuckDB text, with its columns under BigQuery's names. An unnamed one has none. */
  async describe(unit, query) {
    const sql = this.sql(unit, query);
    const columns = await this.warehouse.columnsOf(sql);
    const shape = unit.resolution.shapes.get(query);
    if (shape.unknownRuns > 0 || shape.columns.length !== columns.length) return { sql, columns };
    return { sql, columns: columns.map((column, index) => ({ ...column, name: shape.columns[index].name?.value })) };
  }

  /** As a literal that can stand in BigQuery SQL. */
  async evaluate(unit, expression) {
    const { columns, rows } = await this.warehouse.read(
      `SELECT CAST(value AS VARCHAR) AS text, value FROM (${this.sql(unit, expression, (sql) => `SELECT ${sql} AS value`)})`,
    );
    const [value] = JSON.parse(rows[0]);
    return `CAST(${value === null ? 'NULL' : `'${value.replace(/['\\]/g, '\\$&').replace(/\n/g, ' ')}'`} AS ${columns[1].type.replace(/ WITH.*/, '')})`;
  }

  sql(unit, range, wrap) {
    const now = new Date(Date.UTC(2024, 0, 3 + this.day, 12)).toISOString().slice(0, 19).replace('T', ' ');
    return translate(this.script, unit, range, { variables: this.variables, parameters: this.parameters, now }, wrap);
  }

  usesVariable(node) {
    return findAll(node, 'path').some(({ parts }) => this.variables.has(parts[0].key));
  }

  textOf({ start, end }) {
    return this.script.text.slice(start, end);
  }

  execute(sql) {
    return this.warehouse.connection.run(sql);
  }

  async drop(name) {
    await this.execute(`DROP TABLE ${name}`);
    this.warehouse.tables.delete(name);
  }
}
