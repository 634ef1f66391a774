import { excerpt } from '../../format/figures';

import { OWN_MODEL } from '../../syntax/template/model';
import { fullScansOf, harmOf, readsBesides } from '../analysis/pruning';

import { reportAt, type Rule } from '../rule';

export const missingPartitionFilter: Rule = {
  name: 'missing-partition-filter',
  severity: 'warning',
  doc: {
    harm: 'Nothing filters the column that a table is partitioned on, so every partition is read and billed. It needs table metadata, or the `CREATE TABLE` in the same script.',
    example: 'SELECT region, SUM(total) AS total FROM shop.orders GROUP BY region',
    better: "SELECT region, SUM(total) AS total FROM shop.orders\nWHERE ordered_at >= '2026-01-01' GROUP BY region",
    silent:
      'under 1 GiB unless the table requires a filter, where a later query or a join may supply the filter, in a view, under `WHERE FALSE` or `LIMIT 0`, and where only the partitioning column is read. In a [model](#models) that is not incremental, or reads itself, it needs the size too',
  },
  check: (semantics) =>
    fullScansOf(semantics).flatMap((scan) => {
      const { input, column, obstacle, isFilterRequired } = scan;
      if (obstacle || input.node.kind !== 'table' || semantics.isDefinition) return [];
      // Without metadata, a pseudo-column in the select list is the only sign of partitioning, and a sign of intent too.
      const isKnown = input.metadata ?? semantics.script.creatorOf(input.node.name);
      if (!isFilterRequired && (input.node.sample || !isKnown || !readsBesides(semantics, input, column))) return [];
      // A model that is rebuilt whole may need all of its source, and an incremental one all of its own keys.
      const isGuess =
        !isFilterRequired &&
        input.metadata?.bytes === undefined &&
        (semantics.context.model === 'whole' || input.node.name.model === OWN_MODEL);
      return reportAt(input.node.name, `${harmOf(semantics, scan)}. Filter on ${excerpt(column)} with constants.`, { isGuess });
    }),
};
