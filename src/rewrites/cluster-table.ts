import { listed } from '../format/figures';
import { ownModelOf, type OwnModel } from '../semantics/models/own-model';
import { commonFiltersOf, type CommonFilter } from '../semantics/filters/of-readers';
import type { Semantics } from '../semantics/semantics';
import { inserting, type Edit } from '../syntax/edit';
import { quoteName } from '../syntax/quoting';
import type { Range } from '../syntax/range';
import { entryNamed } from '../syntax/template/config';
import { Jinja } from '../syntax/template/jinja';
import type { CreateTable } from '../syntax/tree';
import { addingSetting } from './model-settings';
import { refuse } from './refusal';
import { writerFor, type Rewrite } from './rewrite';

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
  plan({ node }, { filters }) {
    if ('query' in node && node.query?.orderBy.length)
      refuse('query-shape', 'BigQuery cannot cluster the result of a query that ends with `ORDER BY`. Remove that first.');
    return filters.map(({ column }) => column);
  },
  write(semantics, columns) {
    const { node, script } = semantics;
    const model = ownModelOf(script);
    return {
      title: `Cluster the table by ${listed(columns)}`,
      edits: [
        node.kind === 'create-table'
          ? inStatement(semantics, node, columns)
          : inModel(semantics, model ?? refuse('statement-kind', 'Only a table can be clustered.'), columns),
      ],
      assumes: [
        'If the table exists, you create it again once, for example with a full refresh. BigQuery does not replace a table with one that is clustered differently, so you may have to copy its rows and drop it first.',
      ],
      editsTemplates: true,
    };
  },
};

function inStatement(semantics: Semantics, table: CreateTable, columns: string[]): Edit {
  const { partitionBy, columnsRange, target, hasDefaultCollation, clausesRange } = table;
  if (semantics.hasTemplateIn(clausesRange) || (hasDefaultCollation && !partitionBy))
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
