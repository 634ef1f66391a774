import { excerpt, listed } from '../format/figures';
import { ownModelOf, type OwnModel } from '../semantics/models/own-model';
import { commonFiltersOf, type CommonFilter } from '../semantics/filters/of-readers';
import type { Semantics } from '../semantics/semantics';
import { isUncollated, typeWritten, type SqlType } from '../semantics/types/type';
import { inserting, type Edit } from '../syntax/edit';
import { quoteName } from '../syntax/quoting';
import type { Range } from '../syntax/range';
import { entryNamed } from '../syntax/template/config';
import { Jinja } from '../syntax/template/jinja';
import type { CreateTable } from '../syntax/tree';
import { addingSetting } from './model-settings';
import { refuse } from './refusal';
import { writerFor, type Rewrite } from './rewrite';
import { sortingQueryOf } from './split/output';

const CLUSTERABLE = /^(BOOL|INT64|(BIG)?NUMERIC|STRING|DATE|DATETIME|TIMESTAMP|GEOGRAPHY|RANGE)$/;

type Site = Range & { filters: CommonFilter[] };

/** Its site is where a statement or a model says how its table is partitioned or stored. */
export const clusterTable: Rewrite<Site, string[]> = {
  alwaysAssumes: true,
  sites(semantics) {
    const { node, script } = semantics;
    const filters = commonFiltersOf(semantics);
    if (filters.length === 0) return [];
    const written = ownModelOf(script)?.written;
    const { start, end } =
      node.kind === 'create-table'
        ? (node.partitionBy ?? node.target)
        : (entryNamed(written, 'partition_by', 'partitionBy') ??
          entryNamed(written, 'materialized', 'type') ??
          semantics.tokenAt(node.start));
    return [{ start, end, filters }];
  },
  plan(semantics, { filters }) {
    const { node } = semantics;
    if ('query' in node && node.query && sortingQueryOf(node.query).orderBy.length > 0)
      refuse('query-shape', 'BigQuery cannot cluster the result of a query that ends with `ORDER BY`. Remove that first.');
    const columns = filters.map(({ column }) => column);
    for (const column of columns) {
      const type = typeOf(semantics, column);
      if (type?.collation || (type && !CLUSTERABLE.test(type.name)))
        refuse('unsupported-type', `BigQuery cannot cluster a table by ${excerpt(column)}, because of its type or collation.`);
    }
    return columns;
  },
  write(semantics, columns) {
    const { node, script } = semantics;
    const model = ownModelOf(script);
    const unsure = columns.filter((column) => !isUncollated(typeOf(semantics, column))).map(excerpt);
    return {
      title: `Cluster the table by ${listed(columns)}`,
      edits: [
        node.kind === 'create-table'
          ? inStatement(semantics, node, columns)
          : inModel(semantics, model ?? refuse('statement-kind', 'Only a table can be clustered.'), columns),
      ],
      assumes: [
        'If the table exists, you create it again once, for example with a full refresh. BigQuery does not replace a table with one that is clustered differently, so you may have to copy its rows and drop it first.',
        ...(unsure.length > 0
          ? [`BigQuery can cluster by ${listed(unsure)}. It rejects a FLOAT64, and a string with a collation.`]
          : []),
      ],
      editsTemplates: true,
    };
  },
};

function typeOf(semantics: Semantics, column: string): SqlType | undefined {
  const { node, types, script } = semantics;
  const key = column.toLowerCase();
  const declared = node.kind === 'create-table' ? node.columns.find(({ name }) => name.key === key) : undefined;
  if (declared) return typeWritten(script.text, declared.type);
  const fields = 'query' in node && node.query ? types.ofQuery(node.query) : undefined;
  return fields?.find(({ name }) => name?.toLowerCase() === key)?.type;
}

function inStatement(semantics: Semantics, table: CreateTable, columns: string[]): Edit {
  const { partitionBy, columnsRange, target, hasDefaultCollation, clausesRange } = table;
  if (semantics.hasTemplateIn(clausesRange) || hasDefaultCollation)
    refuse('destination', "The table's definition has a template expression or a default collation. Add `CLUSTER BY` by hand.");
  const clause = writerFor(semantics).sql`CLUSTER BY ${columns.map(quoteName).join(', ')}`;
  return inserting((partitionBy ?? columnsRange ?? target).end, ` ${clause}`);
}

function inModel(semantics: Semantics, model: OwnModel, columns: string[]): Edit {
  const { tool, written } = model;
  const list = `[${columns.map((column) => JSON.stringify(quoteName(column))).join(', ')}]`;
  if (tool === 'dataform')
    return entryNamed(written, 'bigquery')
      ? addingSetting(semantics, model, 'clusterBy', list, ['partitionBy'])
      : addingSetting(semantics, model, 'bigquery', `{ clusterBy: ${list} }`, ['type']);
  const neighbour = entryNamed(written, 'partition_by', 'materialized');
  // A config in a branch is not there for every target.
  const isFixed = neighbour && new Jinja(semantics.script.text).isFixed(neighbour);
  return addingSetting(semantics, model, 'cluster_by', list, isFixed ? [neighbour.key] : []);
}
