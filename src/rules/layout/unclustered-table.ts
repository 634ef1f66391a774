import { excerpt, listed } from '../../format/figures';
import { clusterTable } from '../../rewrites/cluster-table';
import { isStoredModel } from '../../semantics/filters/of-readers';
import { ownModelOf } from '../../semantics/models/own-model';
import type { Semantics } from '../../semantics/semantics';
import type { Range } from '../../syntax/range';
import { entryNamed } from '../../syntax/template/config';
import { returnsFewRows } from '../analysis/scale';
import { isNameOfEvents } from '../analysis/table-names';
import { reportAt, type Report, type Rule } from '../rule';

/** A table that this many models read is central to its project, and even a small saving is repeated often. */
const MANY_READERS = 10;

export const unclusteredTable: Rule = {
  name: 'unclustered-table',
  title: 'A large table is not clustered',
  severity: 'hint',
  rewrites: ['cluster-table'],
  doc: {
    harm: 'A table that is large enough to require a partition filter, or a partitioned model of events, has no clustering. So a filter or a join on any other column reads whole partitions. Clustering is free.\n\nThe rule also reads the other files of the project. It names a column if at least two of the files that read the table, and at least half of them, filter that column to different values or to a recent period. The fix then adds the clustering to the `CREATE TABLE` or to the config of the model.',
    example: 'CREATE TABLE shop.scans (day DATE, store STRING)\nPARTITION BY day\nOPTIONS (require_partition_filter = TRUE)',
    better:
      'CREATE TABLE shop.scans (day DATE, store STRING)\nPARTITION BY day CLUSTER BY store\nOPTIONS (require_partition_filter = TRUE)',
    silent: [
      'Its readers have no filter in common, and the table does not require a partition filter and is not a model that is named like a [record of events](#severity)',
      'Its readers all pick the same value, which most rows may have',
      'Nothing shows that the table is large, unless it is a model that ten or more others read',
    ],
  },
  check(semantics) {
    const filtered = filteredByReaders(semantics);
    if (filtered) return [filtered];
    const place = inStatement(semantics) ?? inModel(semantics);
    const message =
      'This table is partitioned and not clustered, so filters on other columns skip no data. Cluster it by the columns that queries filter or join on.';
    return place ? [reportAt(place, message, { fixedBy: [] })] : [];
  },
};

function filteredByReaders(semantics: Semantics): Report | undefined {
  const { node, script } = semantics;
  const isLargeItself =
    node.kind === 'create-table'
      ? node.partitionBy !== undefined || isNameOfEvents(node.target.parts.at(-1) ?? '')
      : isNameOfEvents(script.catalog.file?.name ?? '') || ownModelOf(script)?.config.partitioning !== undefined;
  if (!isLargeItself && !(isStoredModel(semantics) && (script.catalog.file?.readers().size ?? 0) >= MANY_READERS))
    return undefined;
  const [site] = clusterTable.sites(semantics);
  const [first] = site?.filters ?? [];
  if (!site || !first || ('query' in node && node.query && returnsFewRows(semantics, node.query))) return undefined;
  const columns = site.filters.map(({ column }) => excerpt(column));
  const readers = listed(first.readers.map((name) => excerpt(name)));
  const message = `Queries such as ${readers} filter this table on ${excerpt(first.column)}. That skips no data, because the table is not partitioned or clustered by that column. Cluster it by ${listed(columns)}.`;
  return reportAt(site, message);
}

function inStatement(semantics: Semantics): Range | undefined {
  const { node } = semantics;
  if (node.kind !== 'create-table' || node.clusterBy.length > 0) return undefined;
  const option = node.options.find(({ alias }) => alias?.key === 'require_partition_filter');
  return option && /^true$/i.test(semantics.textOf(option.expression)) ? node.partitionBy : undefined;
}

function inModel({ node, script, context }: Semantics): Range | undefined {
  const model = context.model && context.model !== 'view' && node.kind === 'query-statement' ? ownModelOf(script) : undefined;
  if (!model?.config.partitioning || model.config.clustering) return undefined;
  if (entryNamed(model.written, 'cluster_by', 'clusterBy')) return undefined;
  if (model.config.partitioning.isFilterRequired)
    return entryNamed(model.written, 'require_partition_filter', 'requirePartitionFilter');
  return isNameOfEvents(script.catalog.file?.name ?? '') ? entryNamed(model.written, 'partition_by', 'partitionBy') : undefined;
}
