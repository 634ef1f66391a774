import { analyze } from './analyzer';
import { isTemporary, tableName } from './dataset';
import { CannotEvaluate, Rejected } from './errors';
import { evaluateChange, evaluateInsert, evaluateQuery } from './evaluator';
import { referencesOf } from './references';
import { namesOf } from './tree';
import { described } from './types';
import { rowText, storedRow } from './values';

const NO_NAMES = { tables: [], functions: [], variables: [], parameters: [] };

/** One script's use of a dataset on Google's engine: the interpreter's `engine`. A dry one analyzes, and gives no rows. */
export class Session {
  temporaryTables = new Map();
  temporaryFunctions = new Map();

  constructor(dataset, { isDry = false } = {}) {
    Object.assign(this, { dataset, isDry });
  }

  table(name) {
    return this.#tablesFor(name).get(name);
  }

  function(names) {
    const name = tableName(names).toLowerCase();
    return this.temporaryFunctions.get(name) ?? this.dataset.functions.get(name);
  }

  /** An expression's `{ type, value }`, coerced to the type of `variable` if there is one. */
  async value(expression, scope, variable?) {
    const select = (sql) => `SELECT (${sql})`;
    const context = await this.#analyze(expression, scope, select, variable && [variable.type]);
    const [[value]] = this.isDry ? [[{}]] : await evaluateQuery(expression, await this.#withRows(context), select);
    return { type: context.columns[0].type, value };
  }

  async nullOf(type) {
    return { type: (await analyze(`SELECT CAST(NULL AS ${type})`, NO_NAMES)).columns[0].type, value: {} };
  }

  plainValue({ value }) {
    return Object.values(value)[0];
  }

  async query({ query }, scope) {
    const context = await this.#analyze(query, scope);
    const rows = this.isDry ? [] : await evaluateQuery(query, await this.#withRows(context));
    const { columns } = context;
    return { columns: described(columns), rows: rows.map((row) => rowText(storedRow(row, columns), columns)) };
  }

  /** The `columns` that a CREATE TABLE defines, and a way to `write` the table. */
  async prepareTable(statement, scope, isEmpty) {
    const context = await this.#analyze(statement, scope);
    const { query, tableElementList } = statement;
    const { columns } = context;
    const rowsOf = async () => {
      if (!tableElementList) return evaluateQuery(query, await this.#withRows(context));
      const tables = [...context.tables, { names: ['judge_target'], table: { columns, rows: [] } }];
      return evaluateInsert(query, await this.#withRows({ ...context, tables }), (sql) => `INSERT judge_target ${sql}`);
    };
    const write = async (name, properties) => {
      const rows = isEmpty || this.isDry ? [] : await rowsOf();
      this.#tablesFor(name).set(name, { ...properties, columns, rows: rows.map((row) => storedRow(row, columns)) });
    };
    return { columns, write };
  }

  async copyTable(name, origin, properties, withRows) {
    const { columns, rows } = this.table(origin);
    this.#tablesFor(name).set(name, { ...properties, columns, rows: withRows ? rows : [] });
  }

  async drop(name) {
    this.#tablesFor(name).delete(name);
  }

  async countOutside(name, columnName, start, end) {
    const { columns, rows } = this.table(name);
    const index = columns.findIndex((column) => column.name.toLowerCase() === columnName.toLowerCase());
    return rows.filter((row) => row[index].int64Value < start || row[index].int64Value >= end).length;
  }

  async createView(statement, scope) {
    const { columns } = await this.#analyze(statement, scope);
    this.dataset.tables.set(tableName(namesOf(statement.name)), { columns, query: statement.query });
  }

  async createFunction(statement, scope) {
    const { signature } = await this.#analyze(statement, scope);
    const { name: path, parameters } = statement.functionDeclaration;
    const name = tableName(namesOf(path)).toLowerCase();
    (isTemporary(name) ? this.temporaryFunctions : this.dataset.functions).set(name, {
      // BigQuery passes no collated string to a user's function.
      signature: { ...signature, options: { rejectsCollation: true } },
      types: parameters.parameterEntries.map(({ type }) => type?.text),
      parameters: parameters.parameterEntries.map((entry) => entry.name.idString),
      isAggregate: statement.isAggregate,
      body: statement.sqlFunctionBody?.expression,
    });
  }

  /** INSERT, UPDATE, DELETE, MERGE and TRUNCATE. */
  async modify(statement, scope) {
    const context = await this.#analyze(statement, scope);
    const names = namesOf(statement.targetPath);
    const name = tableName(names);
    const { columns, rows, query } = this.table(name);
    if (query) throw new Rejected(`DML cannot change the view ${name}`);
    if (this.isDry) return;
    if (statement.kind === 'MergeStatement') throw new CannotEvaluate('The evaluator has no MERGE');
    if (statement.kind === 'TruncateStatement') return this.#write(name, () => []);
    if (statement.kind === 'InsertStatement') {
      const added = (await evaluateInsert(statement, await this.#withRows(context))).map((row) => storedRow(row, columns));
      return this.#write(name, (old) => [...old, ...added]);
    }
    const changes = await evaluateChange(statement, await this.#withRows(context), names);
    const changed = new Map(changes.map(([index, row]) => [rows[index], row ? [storedRow(row, columns)] : []]));
    this.#write(name, (old) => old.flatMap((row) => changed.get(row) ?? [row]));
  }

  /** A transaction reads and writes a snapshot, and repeats its writes on the dataset when it commits. */
  async transaction(action) {
    const { open } = this;
    this.open = undefined;
    if (action === 'BEGIN')
      this.open = { tables: new Map(this.dataset.tables), temporary: new Map(this.temporaryTables), writes: [] };
    else if (action === 'ROLLBACK') this.temporaryTables = open.temporary;
    else for (const [name, change] of open.writes) this.#write(name, change);
  }

  /** Gives a function that undoes every change to the tables that is made from now on. */
  checkpoint() {
    const [tables, temporaryTables, { open }] = [new Map(this.dataset.tables), new Map(this.temporaryTables), this];
    return () => {
      this.dataset.tables = tables;
      Object.assign(this, { temporaryTables, open });
    };
  }

  #tablesFor(name) {
    return isTemporary(name) ? this.temporaryTables : (this.open ?? this.dataset).tables;
  }

  #write(name, change) {
    const table = this.table(name);
    this.#tablesFor(name).set(name, { ...table, rows: change(table.rows) });
    if (!isTemporary(name)) this.open?.writes.push([name, change]);
  }

  async #analyze(node, scope, wrap = (sql) => sql, types?) {
    const references = referencesOf(node, this, scope);
    return { ...references, ...(await analyze(wrap(node.text), references, types)), scope, types };
  }

  /** A view is evaluated for each statement that reads it. Its rows are not stored, so its NULL arrays stay NULL. */
  async #withRows(context) {
    const tables = [];
    for (const { names, table } of context.tables) {
      const scope = { ...context.scope, variables: new Map() };
      const rows =
        table.rows ?? (await evaluateQuery(table.query, await this.#withRows(await this.#analyze(table.query, scope))));
      tables.push({ names, table: { ...table, rows } });
    }
    return { ...context, tables };
  }
}
