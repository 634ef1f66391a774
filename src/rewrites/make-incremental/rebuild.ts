import type { Partitioning } from '../../catalog/metadata';
import { ownModelOf, type OwnModel } from '../../semantics/models/own-model';
import { partitioningIn } from '../../semantics/models/source-config';
import type { Semantics } from '../../semantics/semantics';
import type { Range } from '../../syntax/range';
import type { Query } from '../../syntax/tree';

/** A table that every run rebuilds: a dbt or Dataform table, or the target of a `CREATE OR REPLACE TABLE`. */
export interface Rebuild {
  query: Query;
  /** Undefined in a script. */
  model?: OwnModel;
  partitioning?: Partitioning;
}

/** A column of the result that could identify the recent rows. */
export interface DayColumn extends Range {
  column: string;
}

export function rebuildOf(semantics: Semantics): Rebuild | undefined {
  const { node, script, context } = semantics;
  if (node.kind === 'create-table') {
    const { query, orReplace, temporary, partitionBy } = node;
    if (!query || !orReplace || temporary) return undefined;
    return { query, partitioning: partitionBy && partitioningIn(semantics.textOf(partitionBy), false) };
  }
  const model = context.model === 'whole' && node.kind === 'query-statement' ? ownModelOf(script) : undefined;
  return model?.config.materialized === 'table' && node.kind === 'query-statement'
    ? { query: node.query, model, partitioning: model.config.partitioning }
    : undefined;
}

/** Returns the named columns of a query's result, each with the range of its expression. */
export function resultColumnsOf({ resolution }: Semantics, query: Query): DayColumn[] {
  return (resolution.shapes.get(query)?.columns ?? []).flatMap(({ name, expressions: [expression] }) =>
    name && expression ? { column: name.value, start: expression.start, end: expression.end } : [],
  );
}
