import type { Catalog } from '../../catalog/metadata';
import { excerpt, listed } from '../../format/figures';
import { InputError } from '../../format/input-error';
import { positionCounter } from '../../format/lines';
import { tablePath, tablePathProblem } from '../../format/table-path';
import { mayBeSameTable } from '../../format/table-names';
import { writerFor } from '../../rewrites/rewrite';
import { obstaclesToView, type ViewObstacle } from './view-obstacles';
import type { Script } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { edited, replacing } from '../../syntax/edit';
import { contains, type Range } from '../../syntax/range';
import type { Query } from '../../syntax/tree';
import { queryAt } from '../../semantics/query-at';
import { withViewsExpanded, type ExpandedQuery } from './source-views';
import { partitioningOfView } from './view-partitioning';

export type MaterializedView = { sql: string } | { obstacles: { line: number; message: string }[]; advice: string };

/** Returns the DDL of an incremental materialized view for a statement's query, or every reason why BigQuery would reject it. */
export function materializedViewAt(script: Script, range: Range | undefined, name: string, catalog: Catalog): MaterializedView {
  const [semantics, query] = sourceQueryAt(script, range);
  const path = tablePath(name);
  if (!path) throw new InputError(tablePathProblem(name) ?? '');
  const expansion = withViewsExpanded(semantics, query, catalog);
  if (expansion.sources.some((source) => mayBeSameTable(source, path.split('.'))))
    throw new InputError(`The query reads ${path}, so the view needs another name.`);

  const positionOf = positionCounter(script.text);
  const found = withObstaclesInViews(obstaclesToView(semantics, query), expansion);
  if (found.length > 0) {
    const advice = found.every(({ isOnlyIncremental }) => isOnlyIncremental)
      ? 'Move these parts to the query that reads the view. Or set `allow_non_incremental_definition` and `max_staleness`: such a view is always fully refreshed, and only queries that name it use it.'
      : 'Move these parts to the query that reads the view, or store the result in a table with a scheduled query.';
    return { obstacles: found.map(({ start, message }) => ({ line: positionOf(start).line, message })), advice };
  }

  const writer = writerFor(semantics);
  const { sql } = writer;
  const sorts = sortsIn(semantics, query);
  const removals = sorts
    .filter((sort) => !sorts.some((outer) => outer !== sort && contains(outer, sort)))
    .map((sort) => {
      const comments = script.comments.filter((comment) => contains(sort, comment));
      return replacing(sort, comments.map((comment) => ` ${semantics.textOf(comment)}\n`).join(''));
    });
  const whole = expansion.semantics;
  const tables = whole.inputs.filter(({ kind, node }) => kind === 'table' && contains(expansion.query, node));
  const views = tables.filter(({ metadata }) => metadata?.type === 'VIEW');
  const unseen = [...tables.filter(({ metadata }) => !metadata || metadata.origin), ...views].map((input) =>
    whole.describe(input),
  );
  const { partitionBy, note } = partitioningOfView(whole, expansion.query, writer);
  const notes = [
    "BigQuery bills the view's storage and each refresh.",
    note,
    sorts.length > 0 && 'A view has no order, so sort in the query that reads it.',
    (whole.all('join').some(({ type }) => type === 'LEFT') || whole.all('set-operation').length > 0) &&
      'LEFT JOIN and UNION ALL are in preview, and only queries that name such a view use it.',
    (whole !== semantics || views.length > 0) &&
      'Reading a logical view is in preview. Only queries that name this view use it, and a change to the logical view invalidates it.',
    unseen.length > 0 && `Not checked, because table metadata or a view's query is missing: ${listed([...new Set(unseen)])}.`,
  ];
  const header = notes.flatMap((note) => (note ? `-- ${note}\n` : [])).join('');
  return {
    sql:
      header +
      sql`CREATE MATERIALIZED VIEW \`${path}\`${partitionBy ? sql`\nPARTITION BY ${partitionBy}` : ''} AS\n${edited(script.text, removals, query)};\n`,
  };
}

/**
 * Returns a statement's query with its views written out, so that it names every table that the materialized view depends on.
 */
export function expandedScriptAt(script: Script, range: Range | undefined, catalog: Catalog): Script {
  return withViewsExpanded(...sourceQueryAt(script, range), catalog).semantics.script;
}

function sourceQueryAt(script: Script, range: Range | undefined): [Semantics, Query] {
  const semantics = queryAt(script, range);
  const query = 'query' in semantics.node ? semantics.node.query : undefined;
  if (!query) throw new InputError('Only a query can become a materialized view.');
  return [semantics, query];
}

/** Adds what is forbidden inside a view, and what only the query and its views make together, such as a second grouping. */
function withObstaclesInViews(own: ViewObstacle[], { semantics, query, originOf }: ExpandedQuery): ViewObstacle[] {
  // The query's own `ORDER BY` is removed, but one inside a view cannot be.
  const sort = sortsIn(semantics, query).find(({ start }) => originOf(start).view);
  const sorted = sort ? [{ ...sort, message: 'A materialized view cannot have `ORDER BY`.', isOnlyIncremental: true }] : [];
  const more = [...obstaclesToView(semantics, query), ...sorted].flatMap(({ start, message, isOnlyIncremental }) => {
    const { offset, view } = originOf(start);
    if (own.some((known) => known.message === message) || !(view ?? isOnlyIncremental)) return [];
    const cause = view
      ? `It comes from the view ${excerpt(view.parts.join('.'))}.`
      : 'The views that the query reads count as part of the query.';
    return { start: offset, end: offset, message: `${message} ${cause}`, isOnlyIncremental };
  });
  return [...own, ...more].sort((first, second) => first.start - second.start);
}

function sortsIn(semantics: Semantics, query: Query): Range[] {
  return semantics
    .all('query')
    .flatMap(({ body, orderBy }) => orderBy.slice(-1).map(({ end }) => ({ start: body.end, end })))
    .filter((sort) => contains(query, sort));
}
