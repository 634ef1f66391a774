import { excerpt } from '../../format/figures';
import { partitioningOf } from '../../semantics/filters/pruning';
import { selectsOf } from '../../semantics/readers';
import { reportAt, type Rule } from '../rule';

export const copiedPartitions: Rule = {
  name: 'copied-partitions',
  title: 'A table is a plain copy of some partitions',
  severity: 'hint',
  doc: {
    harm: 'A statement recreates a table as a plain copy of some partitions of another table. The copy is billed for every column of those partitions. Queries could read the original table with the same filter instead.',
    example: 'CREATE OR REPLACE TABLE shop.recent_orders AS\nSELECT * FROM shop.orders WHERE ordered_at >= @since',
    better: 'SELECT id, total FROM shop.orders WHERE ordered_at >= @since',
    silent: [
      'The copy has its own partitioning or clustering',
      'The copy selects only some columns',
      'The filter is on another column, or uses a fixed date',
    ],
  },
  check(semantics) {
    const { node } = semantics;
    if (node.kind !== 'create-table' || !node.query || !(node.orReplace || node.temporary)) return [];
    const [scope, another] = selectsOf(semantics, node.query.body);
    const [input, joined] = scope?.inputs ?? [];
    const select = scope?.node.kind === 'select' && !another && !joined ? scope.node : undefined;
    if (!select?.where || !input || node.partitionBy || node.clusterBy.length > 0 || node.query.limit) return [];
    const { column } = partitioningOf(semantics, input) ?? {};
    const isPlain = select.items.map((item) => semantics.textOf(item)).join() === '*' && !select.distinct && !select.qualify;
    const columns = semantics.columnsIn(select.where);
    // A copy with a fixed date is more likely a backup.
    const isFixed = /["']\d{4}-\d/.test(semantics.textOf(select.where));
    if (!column || !isPlain || isFixed || columns.length === 0 || columns.some(({ name }) => name.key !== column.toLowerCase()))
      return [];
    const message = `This copies whole partitions of ${semantics.describe(input)} on every run. Query the original table with a filter on ${excerpt(column)} instead, so that you pay only for the columns that you use.`;
    return [reportAt(node.target, message)];
  },
};
