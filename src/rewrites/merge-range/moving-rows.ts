// A range that the condition does not imply is only right if rows stay in their partition. These functions refuse if the SQL
// shows that rows can move.
import { excerpt } from '../../format/figures';
import { operandsOf } from '../../semantics/filters/possible';
import { isPseudoColumn, type Input } from '../../semantics/scope/model';
import { runDependentValueOf } from '../../semantics/run-dependent-values';
import type { Semantics } from '../../semantics/semantics';
import { inequalityIn, unparenthesized } from '../../syntax/predicates';
import { contains, type Range } from '../../syntax/range';
import type { Binary, Expression, Merge, Query } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { refuse } from '../refusal';

function refuseAs(reason: string): never {
  refuse(
    'query-shape',
    `${reason} A range filter would then miss the existing row, and the row would be inserted a second time.`,
  );
}

/** Refuses if the column `key` of the query that returns the new rows can change between runs. */
export function refuseMovingValue(semantics: Semantics, query: Query | undefined, key: string): void {
  const value = runDependentValueOf(semantics, query, key);
  if (value) refuseAs(`${semantics.quote(value)} can differ for the same row in a later run.`);
}

export function refuseIngestionTime(column: string): void {
  if (isPseudoColumn(column.toLowerCase())) refuseAs(`A row that is loaded again has a later ${excerpt(column)}.`);
}

/**
 * Refuses if a `MERGE` compares the target's value with the source's by `<`, `>` or `BETWEEN`, or after moving it by some time, or updates it to a different value than it
 * inserts.
 */
export function refuseExpectedMove(semantics: Semantics, node: Merge, target: Input, column: string, source: Input): void {
  const key = column.toLowerCase();
  const paths = semantics.usesOfColumn(target, key).map(({ path }) => path);
  const namesIt = (part: Range): boolean => paths.some((path) => contains(part, path));
  const isShift = (part: Expression): boolean =>
    (part.kind === 'binary' && /^[-+]$/.test(part.operator)) || (part.kind === 'call' && /_(ADD|SUB)$/.test(part.name));
  const allowsDifference = (test: Binary): boolean =>
    inequalityIn(test) !== undefined ||
    operandsOf(test)
      .map(unparenthesized)
      .some((side) => isShift(side) && namesIt(side));
  const comparison = [node.on, ...node.clauses.flatMap(({ condition }) => condition ?? [])]
    .flatMap((condition) => [...findAll(condition, 'binary').filter(allowsDifference), ...findAll(condition, 'between')])
    .find((test) => namesIt(test) && semantics.ownersIn(test).has(source));
  const assignment = node.clauses
    .flatMap(({ action, operands }) => (action === 'UPDATE' ? operands : []))
    .find(
      (each) =>
        each.kind === 'binary' &&
        each.left.kind === 'path' &&
        each.left.parts.at(-1)?.key === key &&
        (namesIt(each.right) || !semantics.ownersIn(each.right).has(source)),
    );
  const sign = comparison ?? assignment;
  if (sign) refuseAs(`${semantics.quote(sign)} shows that a row's ${excerpt(column)} can change.`);
}
