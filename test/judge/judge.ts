// Google's own GoogleSQL analyzer and evaluator, as a judge of the SQL that the product writes. It imports nothing from src.
import { Dataset } from './dataset';
import { DryInterpreter } from './dry-interpreter';
import { Interpreter } from './interpreter';
import { parse } from './parse';
import { Session } from './session';
import { described } from './types';

/** The dataset that a GoogleSQL script of DDL and DML leaves. */
export async function datasetOf(setUp, base = new Dataset()) {
  const dataset = base.copy();
  await new Interpreter(new Session(dataset)).run(setUp);
  return dataset;
}

/**
 * Analyzes every statement of a script, and changes nothing. Gives the `statements`, the columns of the `result`, and
 * those of the `tables` that it creates. Throws `SqlError` or `CannotAnalyze`.
 */
export async function analyzeScript(dataset, sql, { parameters } = {}) {
  const copy = dataset.copy();
  const interpreter = new DryInterpreter(new Session(copy, { isDry: true }), { parameters });
  const result = await interpreter.run(sql);
  const created = [...copy.tables].filter(([name, table]) => table !== dataset.tables.get(name));
  return {
    statements: interpreter.statements,
    result: result?.columns,
    tables: Object.fromEntries(created.map(([name, { columns }]) => [name, described(columns)])),
  };
}

/**
 * Runs a script on a copy of the dataset. Gives its `result` and the `tables` that it leaves, with rows sorted unless
 * `isOrdered`. In `beforeStatement(text, run)`, `run(sql)` acts as another user. Throws `SqlError` or `CannotEvaluate`.
 */
export async function runScript(dataset, sql, { parameters, beforeStatement, isOrdered = false } = {}) {
  const copy = dataset.copy();
  const runAsOther = (other) => new Interpreter(new Session(copy)).run(other);
  const hook = beforeStatement && ((text) => beforeStatement(text, runAsOther));
  const result = await new Interpreter(new Session(copy), { parameters, beforeStatement: hook }).run(sql);
  return { result: result && { ...result, rows: isOrdered ? result.rows : result.rows.toSorted() }, tables: copy.snapshot() };
}

/** Whether the order of a script's result is defined. */
export async function endsInOrderBy(sql) {
  const last = (await parse(sql)).at(-1);
  return last.kind === 'QueryStatement' && Boolean(last.query.orderBy);
}
