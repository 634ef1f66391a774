import { Rejected, SqlError } from './errors';
import { Interpreter } from './interpreter';
import { findAll } from './tree';

/** Takes every statement of a script to a dry `Session` once: each branch, each loop's body and each handler. */
export class DryInterpreter extends Interpreter {
  /** Each statement's `text`, and the `columns` that it returns, if it is a query. */
  statements = [];

  async simple(statement) {
    try {
      const result = await super.simple(statement);
      this.statements.push({ text: statement.text, columns: result?.columns });
      return result;
    } catch (error) {
      // Which tables exist in a handler, and whether a transaction is open, depends on what failed.
      if (!this.scope.error || !dependsOnState(error)) throw error;
      return undefined;
    }
  }

  async attempt(body, handler) {
    const swallows = handler && findAll(handler, 'RaiseStatement').length === 0;
    await this.block(body, true).catch((error) => {
      if (!swallows || !dependsOnState(error)) throw error;
    });
    if (handler) await this.#aside(() => this.handle(new SqlError(''), handler));
  }

  async loop(condition, body) {
    await this.holds(condition);
    await this.block(body);
  }

  /** The script goes on from the first branch. */
  async choose(branches) {
    for (const { condition } of branches) await this.holds(condition);
    for (const { body } of branches.slice(1)) await this.#aside(() => this.block(body));
    await this.block(branches[0].body);
  }

  async raise(message) {
    if (message) await this.engine.value(message, this.scope, await this.engine.nullOf('STRING'));
    else if (!this.scope.error) await super.raise(message);
  }

  async #aside(walk) {
    const { inTransaction, result } = this;
    const undo = this.engine.checkpoint();
    await walk();
    undo();
    Object.assign(this, { inTransaction, result });
  }
}

function dependsOnState(error) {
  return error instanceof SqlError && !(error instanceof Rejected);
}
