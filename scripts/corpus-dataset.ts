// A checkout of mozilla/bigquery-etl as a dataset of the judge. Its layout is sql/PROJECT/DATASET/NAME/FILE.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Dataset, tableName } from '../test/judge/dataset';
import { CannotAnalyze, SqlError } from '../test/judge/errors';
import { Interpreter } from '../test/judge/interpreter';
import { parse } from '../test/judge/parse';
import { Session } from '../test/judge/session';
import { schemaReader } from './corpus-schemas';

/** A table for each schema.yaml, and each view and function that the analyzer accepts. */
export async function datasetIn(sqlFolder: string): Promise<Dataset> {
  const files = readdirSync(sqlFolder, { recursive: true })
    .map((file) => path.join(sqlFolder, file))
    .sort();
  const named = (name: string) => files.filter((file) => path.basename(file) === name);
  const dataset = new Dataset();
  const fieldsIn = schemaReader(sqlFolder);
  for (const file of named('schema.yaml')) {
    const [fields, folder] = [fieldsIn(file), path.dirname(file)];
    const name = tableName(folder.split(path.sep));
    if (fields) dataset.addTable(name, fields);
    if (fields && existsSync(path.join(folder, 'view.sql'))) dataset.tables.get(name).query = {};
  }

  let waiting = [];
  for (const file of [...named('udf.sql'), ...named('view.sql')]) {
    const statements = (await ifAccepted(parse(readFileSync(file, 'utf8')))) ?? [];
    waiting.push(
      ...statements.filter(({ kind, scope }) => /^Create(Function|View)Statement$/.test(kind) && scope !== 'TEMPORARY'),
    );
  }
  // One may need another, so those that fail are tried again for as long as any is accepted.
  const interpreter = new Interpreter(new Session(dataset, { isDry: true }));
  for (let before = Infinity; waiting.length < before;) {
    before = waiting.length;
    const failed = [];
    for (const statement of waiting)
      if (!(await ifAccepted(interpreter.statement(statement).then(() => true)))) failed.push(statement);
    waiting = failed;
  }
  return dataset;
}

/** A literal for each parameter of a text. The checkout's scheduler gives their types, which their names follow. */
export function parametersOf(text: string): Record<string, string> {
  const literalFor = (name: string): string => {
    if (/date$/.test(name)) return "DATE '2024-01-01'";
    return /(sample_id|size|version)$/.test(name) ? '1' : "'text'";
  };
  return Object.fromEntries([...text.matchAll(/(?<![\w@])@(\w+)/g)].map(([, name]) => [name, literalFor(name)]));
}

/** Nothing in place of the judge's refusal. `onRefusal` is given its message. */
export function ifAccepted(promise, onRefusal = (message: string): unknown => message) {
  return promise.catch((error) => {
    if (!(error instanceof SqlError || error instanceof CannotAnalyze)) throw error;
    onRefusal(error.message);
  });
}
