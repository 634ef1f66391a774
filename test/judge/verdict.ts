import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { CannotAnalyze, CannotEvaluate, SqlError } from './errors';
import { analyzeScript, endsInOrderBy, runScript } from './judge';

/**
 * Compares a script with its rewrite. The `kind` of the verdict is one of these, and any but the first has a `reason`:
 * - `same`: the same columns, rows and tables, which are in `outcome`.
 * - `same-columns`: both are accepted with the same column names and types, but were not evaluated.
 * - `not-analyzed`: one uses what the engine lacks.
 * - `rejected`, `fails`, `differs`: the rewrite is invalid, raises an error, or gives something else.
 * - `original-rejected`, `original-fails`: there is nothing to compare with.
 */
export async function verdictOn(dataset, original, rewritten, { parameters, beforeStatement, evaluates = true } = {}) {
  let kindOfError;
  const step = (kind, promise) => ((kindOfError = kind), promise);
  try {
    const before = await step('original-rejected', analyzeScript(dataset, original, { parameters }));
    assertSameColumns(await step('rejected', analyzeScript(dataset, rewritten, { parameters })), before);
    if (!evaluates) return { kind: 'same-columns', reason: 'There is no data' };

    const options = { parameters, isOrdered: await endsInOrderBy(original) };
    const outcome = await step('original-fails', runScript(dataset, original, options));
    assert.deepEqual(await step('fails', runScript(dataset, rewritten, { ...options, beforeStatement })), outcome);
    return { kind: 'same', outcome };
  } catch (error) {
    if (error instanceof assert.AssertionError) return { kind: 'differs', reason: error.message };
    if (error instanceof CannotAnalyze) return { kind: 'not-analyzed', reason: error.message };
    if (error instanceof CannotEvaluate) return { kind: 'same-columns', reason: error.message };
    if (error instanceof SqlError) return { kind: kindOfError, reason: error.message };
    throw error;
  }
}

/** A rewrite may add queries of its own, but each of the original's must still be there, in its turn. */
function assertSameColumns(after, before) {
  assert.deepEqual([after.result, after.tables], [before.result, before.tables]);
  let position = 0;
  for (const { text, columns } of before.statements.filter((statement) => statement.columns)) {
    position = after.statements.findIndex((other, index) => index >= position && isDeepStrictEqual(other.columns, columns)) + 1;
    assert.ok(position > 0, `No statement gives the columns of ${text}`);
  }
}
