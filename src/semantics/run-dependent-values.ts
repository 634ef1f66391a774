import { unparenthesized } from '../syntax/predicates';
import { contains } from '../syntax/range';
import type { Expression, Query } from '../syntax/tree';
import { findAll } from '../syntax/walk';
import { CLOCK_FUNCTIONS, isAggregate } from './functions';
import { itemNamed, selectsOf, starredInputs } from './readers';
import { columnOf } from './scope/model';
import type { Semantics } from './semantics';

/** dbt's ways to write the time of a run. */
export const RUN_TIME = /\b(current_timestamp|run_started_at|now)\b/i;

/**
 * Returns the expression that makes a column differ for the same row between runs: the clock, a value of the run, or an aggregate
 * or a window over the run's rows.
 */
export function runDependentValueOf(semantics: Semantics, query: Query | undefined, key: string): Expression | undefined {
  return lineageOf(semantics, query, key).find((value) => dependsOnRun(semantics, value));
}

/** The expressions that a query's column is computed by, followed down through its CTEs and subqueries. */
export function lineageOf(semantics: Semantics, query: Query | undefined, key: string): Expression[] {
  const values: Expression[] = [];
  const trail = [{ query, key }];
  const seen = new Set<string>();
  for (const step of trail) {
    const place = `${step.query?.start ?? ''} ${step.key}`;
    if (!step.query || seen.has(place)) continue;
    seen.add(place);
    // These have the later operands of a union, which are matched by position, and what a `* REPLACE` gives.
    const shape = semantics.resolution.shapes.get(step.query);
    const given = (shape && columnOf(shape, step.key)?.expressions) ?? [];
    for (const { node } of selectsOf(semantics, step.query.body)) {
      if (node.kind !== 'select') continue;
      const list = { start: node.start, end: node.items.at(-1)?.end ?? 0 };
      const value = given.find((each) => contains(list, each)) ?? itemNamed(node, step.key)?.expression;
      if (value) values.push(value);
      trail.push(
        ...(value
          ? semantics
              .columnsIn(value)
              .flatMap(({ owner, name }) => owner.inputs.map((input) => ({ query: input.query, key: name.key })))
          : starredInputs(semantics, node).map((input) => ({ query: input.query, key: step.key }))),
      );
    }
  }
  return values;
}

function dependsOnRun(semantics: Semantics, value: Expression): boolean {
  if (unparenthesized(value).kind === 'template') return RUN_TIME.test(semantics.textOf(value));
  const isOfRun = findAll(value, 'template').length === 0 && semantics.columnsIn(value).length === 0;
  return (
    isOfRun ||
    semantics.usesIn(value).some(({ kind }) => kind === 'clock') ||
    findAll(value, 'call').some(
      (call) => CLOCK_FUNCTIONS.has(call.name) || (call.name !== 'ANY_VALUE' && (call.over !== undefined || isAggregate(call))),
    )
  );
}
