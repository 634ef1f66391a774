import { InputError } from '../format/input-error';
import { positionCounter } from '../format/lines';
import { obstaclesToView } from '../rules/bi-engine/view-obstacles';
import { tablePath, tablePathProblem } from '../format/table-path';
import { edited, replacing } from '../syntax/edit';
import { contains, type Range } from '../syntax/range';
import type { Script } from '../semantics/script';
import { queryAt } from './query-at';

export type MaterializedView = { sql: string } | { obstacles: { line: number; message: string }[]; advice: string };

/** The DDL of an incremental materialized view with a statement's query, or all that forbids one. */
export function materializedViewAt(script: Script, range: Range | undefined, name: string): MaterializedView {
  const semantics = queryAt(script, range);
  const query = 'query' in semantics.node ? semantics.node.query : undefined;
  const path = tablePath(name);
  if (!query || !path)
    throw new InputError(query ? (tablePathProblem(name) ?? '') : 'Only a query can become a materialized view.');

  const positionOf = positionCounter(script.text);
  const found = obstaclesToView(semantics, query);
  if (found.length > 0) {
    const advice = found.every(({ isOnlyIncremental }) => isOnlyIncremental)
      ? 'Leave these to the query that reads the view. Or set `allow_non_incremental_definition` and `max_staleness`: that view is refreshed whole, and is used only where it is named.'
      : 'Leave these to the query that reads the view, or have a scheduled query store the result in a table.';
    return { obstacles: found.map(({ start, message }) => ({ line: positionOf(start).line, message })), advice };
  }

  const { sql } = semantics;
  const sorts = semantics
    .all('query')
    .flatMap(({ body, orderBy }) => orderBy.slice(-1).map(({ end }) => ({ start: body.end, end })))
    .filter((sort) => contains(query, sort));
  const removals = sorts
    .filter((sort) => !sorts.some((outer) => outer !== sort && contains(outer, sort)))
    .map((sort) => {
      const comments = script.comments.filter((comment) => contains(sort, comment));
      return replacing(sort, comments.map((comment) => ` ${semantics.textOf(comment)}\n`).join(''));
    });
  const notes = [
    "BigQuery bills the view's storage and each refresh.",
    sorts.length > 0 && 'A view has no order, so sort in the query that reads it.',
    (semantics.all('join').some(({ type }) => type === 'LEFT') || semantics.all('set-operation').length > 0) &&
      'LEFT JOIN and UNION ALL are in preview, and such a view is used only where it is named.',
  ];
  const header = notes.flatMap((note) => (note ? `-- ${note}\n` : [])).join('');
  return {
    sql: header + sql`CREATE MATERIALIZED VIEW \`${path}\` AS\n${edited(script.text, removals, query)};\n`,
  };
}
