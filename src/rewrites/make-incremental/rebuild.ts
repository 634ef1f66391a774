import type { Partitioning } from '../../catalog/metadata';
import { ownModelOf, type OwnModel } from '../../semantics/models/own-model';
import { partitioningIn } from '../../semantics/models/source-config';
import type { Semantics } from '../../semantics/semantics';
import type { Range } from '../../syntax/range';
import type { Query } from '../../syntax/tree';

/** A table that every run makes again: a dbt or Dataform table, or that of a `CREATE OR REPLACE TABLE`. */
export interface Rebuild {
  query: Query;
  /** Absent in a script. */
  model?: OwnModel;
  partitioning?: Partitioning;
}

/** A column of the result by which a run could tell the recent rows. */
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

/** The named columns of a query's result, each at the expression that gives it. */
export function resultColumnsOf({ resolution }: Semantics, query: Query): DayColumn[] {
  return (resolution.shapes.get(query)?.columns ?? []).flatMap(({ name, expressions: [expression] }) =>
    name && expression ? { column: name.value, start: expression.start, end: expression.end } : [],
  );
}
