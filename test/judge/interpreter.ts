import { createTable, dropTable, isProbe } from './definitions';
import { CannotAnalyze, Rejected, SqlError } from './errors';
import { parse } from './parse';

const MODIFYING = /^(Insert|Update|Delete|Merge|Truncate)Statement$/;
const TRANSACTIONS = { BeginStatement: 'BEGIN', CommitStatement: 'COMMIT', RollbackStatement: 'ROLLBACK' };
const MOST_ITERATIONS = 10_000;

/**
 * Runs a script as BigQuery does, on an `engine` that runs single statements: a `Session`, or DuckDB.
 * `parameters` are SQL literals by name. `beforeStatement(text)` may change the data, or throw to inject a failure.
 */
export class Interpreter {
  procedures = new Map();
  inTransaction = false;
  scope = { variables: new Map(), parameters: new Map(), error: undefined, now: () => this.#readClock() };
  #day = 0;
  #isClockRead = false;

  constructor(engine, { parameters = {}, beforeStatement } = {}) {
    Object.assign(this, { engine, parameters, beforeStatement });
  }

  /** Gives the result of the last statement, if that is a query. */
  async run(sql) {
    for (const [name, literal] of Object.entries(this.parameters)) {
      const [{ expression }] = await parse(`SET parameter = ${literal}`);
      this.scope.parameters.set(name.toLowerCase(), await this.engine.value(expression, this.scope));
    }
    try {
      await this.block(await parse(sql), true);
      return this.result;
    } finally {
      if (this.inTransaction) await this.engine.transaction('ROLLBACK');
    }
  }

  async block(statements = [], mayDeclare = false) {
    const { variables } = this.scope;
    const outer = new Set(variables.keys());
    let isAtStart = mayDeclare;
    try {
      for (const statement of statements) {
        isAtStart &&= statement.kind === 'VariableDeclaration';
        if (statement.kind === 'VariableDeclaration' && !isAtStart)
          throw new Rejected('Variable declarations are allowed only at the start of a block or script');
        await this.statement(statement);
      }
    } finally {
      for (const name of variables.keys()) if (!outer.has(name)) variables.delete(name);
    }
  }

  async statement(statement) {
    if (statement.kind === 'BeginEndBlock')
      return this.attempt(
        statement.statementListNode.statementList,
        statement.handlerList?.exceptionHandlerList[0].statementList.statementList,
      );
    if (statement.kind === 'WhileStatement') return this.loop(statement.condition, statement.body.statementList);
    if (statement.kind === 'IfStatement') return this.choose(branchesOf(statement));
    if (statement.kind === 'CreateProcedureStatement') return this.defineProcedure(statement);
    try {
      await this.beforeStatement?.(statement.text);
    } catch (cause) {
      throw new SqlError(cause.message, { cause });
    }
    this.result = undefined;
    this.result = await this.simple(statement);
    this.#tick(statement);
  }

  async attempt(body, handler) {
    try {
      await this.block(body, true);
    } catch (error) {
      if (!handler || !(error instanceof SqlError)) throw error;
      await this.handle(error, handler);
    }
  }

  async handle(error, handler) {
    const outer = this.scope.error;
    this.scope.error = error;
    await this.block(handler).finally(() => (this.scope.error = outer));
  }

  async loop(condition, body) {
    for (let count = 0; await this.holds(condition); count++) {
      if (count === MOST_ITERATIONS) throw new Error('The loop does not end');
      await this.block(body);
    }
  }

  async choose(branches) {
    for (const { condition, body } of branches) if (await this.holds(condition)) return this.block(body);
  }

  async holds(condition) {
    const { engine, scope } = this;
    return !condition || engine.plainValue(await engine.value(condition, scope, await engine.nullOf('BOOL'))) === true;
  }

  async defineProcedure(statement) {
    this.procedures.set(statement.name.text, statement);
  }

  async raise(message) {
    if (!message && !this.scope.error) throw new Rejected('Cannot re-raise an exception outside of an exception handler');
    throw message ? new SqlError(this.engine.plainValue(await this.engine.value(message, this.scope))) : this.scope.error;
  }

  async simple(statement) {
    const { engine, scope } = this;
    const { kind } = statement;
    if (kind === 'QueryStatement') return engine.query(statement, scope);
    if (MODIFYING.test(kind)) await engine.modify(statement, scope);
    else if (kind in TRANSACTIONS) await this.#transaction(TRANSACTIONS[kind]);
    else if (kind === 'CreateTableStatement') await createTable(this, statement);
    else if (kind === 'DropStatement') await dropTable(this, statement);
    else if (/^Create(Materialized)?ViewStatement$/.test(kind)) await engine.createView(statement, scope);
    else if (kind === 'CreateFunctionStatement') await engine.createFunction(statement, scope);
    else if (kind === 'VariableDeclaration') await this.#declare(statement);
    else if (kind === 'SingleAssignment') await this.#assign(statement);
    else if (kind === 'RaiseStatement') await this.raise(statement.message);
    else if (kind === 'CallStatement') await this.#call(statement);
    else throw new CannotAnalyze(`The interpreter has no ${kind}`);
    return undefined;
  }

  async #declare({ variableList, type, defaultValue }) {
    const { engine, scope } = this;
    const empty = type && (await engine.nullOf(type.text));
    const value = defaultValue ? await engine.value(defaultValue, scope, empty) : empty;
    for (const { idString } of variableList.identifierList) {
      if (scope.variables.has(idString.toLowerCase())) throw new Rejected(`Variable '${idString}' redeclaration`);
      scope.variables.set(idString.toLowerCase(), value);
    }
  }

  async #assign({ variable, expression }) {
    const { variables } = this.scope;
    const name = variable.idString.toLowerCase();
    if (!variables.has(name)) throw new Rejected(`Undeclared variable: ${name}`);
    variables.set(name, await this.engine.value(expression, this.scope, variables.get(name)));
  }

  async #call({ procedureName, arguments: given }) {
    const { engine, scope } = this;
    const procedure = this.procedures.get(procedureName.text);
    if (!procedure) throw new CannotAnalyze(`The script does not define ${procedureName.text}`);
    const [outer, own] = [scope.variables, new Map()];
    for (const [index, { name, type }] of procedure.parameters.parameterEntries.entries())
      own.set(name.idString.toLowerCase(), await engine.value(given[index].expr, scope, await engine.nullOf(type.text)));
    scope.variables = own;
    await this.block(procedure.body.statementListNode.statementList).finally(() => (scope.variables = outer));
  }

  async #transaction(action) {
    if (this.inTransaction === (action === 'BEGIN'))
      throw new SqlError(this.inTransaction ? 'Transactions cannot be nested' : 'No transaction is open');
    this.inTransaction = action === 'BEGIN';
    await this.engine.transaction(action);
  }

  #readClock() {
    this.#isClockRead = true;
    return new Date(Date.UTC(2024, 0, 3 + this.#day, 12)).toISOString().slice(0, 19).replace('T', ' ');
  }

  /**
   * The clock moves a day after each statement or transaction that reads it. So every script first sees the same time,
   * and one that looks twice is found out.
   */
  #tick(statement) {
    if (this.inTransaction) return;
    if (this.#isClockRead && !isProbe(statement)) this.#day++;
    this.#isClockRead = false;
  }
}

function branchesOf({ condition, thenList, elseifClauses, elseList }) {
  const branches = [
    { condition, body: thenList },
    ...(elseifClauses?.elseifClauses ?? []),
    ...(elseList ? [{ body: elseList }] : []),
  ];
  return branches.map((branch) => ({ condition: branch.condition, body: branch.body.statementList }));
}
