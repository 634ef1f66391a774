import { excerpt } from '../../format/figures';
import { fullScansOf, readsBesides } from '../../semantics/filters/pruning';
import { incrementalRunOf } from '../../semantics/models/own-model';
import { isPseudoColumn } from '../../semantics/scope/model';
import { savingUpTo } from '../analysis/columns-read';
import { reportAt, type Rule } from '../rule';

export const lastPartitionScan: Rule = {
  name: 'last-partition-scan',
  title: 'Finding the latest partition reads every partition',
  severity: 'info',
  doc: {
    harm: '`MAX` of the partitioning column, such as a watermark, reads and bills that column in every partition. `INFORMATION_SCHEMA.PARTITIONS` shows the last partition for 10 MB. A filter on recent dates also skips the other partitions.',
    example: 'SELECT MAX(ordered_at) AS latest FROM shop.orders',
    better:
      'SELECT MAX(ordered_at) AS latest FROM shop.orders\nWHERE ordered_at >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 7 DAY)',
    silent: ['The query reads other columns too'],
    hints: ['The size of the table is unknown'],
  },
  check(outer) {
    const { semantics } = incrementalRunOf(outer);
    return fullScansOf(semantics).flatMap(({ input, column, obstacle, isFilterRequired }) => {
      const { node, inputs } = input.scope;
      if (
        node.kind !== 'select' ||
        node.groupBy ||
        inputs.length > 1 ||
        isFilterRequired ||
        (obstacle && obstacle.kind !== 'not-null')
      )
        return [];
      const calls = semantics.multiRowCallsOf(node);
      const [call] = calls;
      const [argument] = call && calls.every(({ name, over }) => name === 'MAX' && !over) ? call.args : [];
      const key = column.toLowerCase();
      // A pseudo-column is not billed.
      if (
        !call ||
        !argument ||
        isPseudoColumn(key) ||
        readsBesides(semantics, input, column) ||
        semantics.columnsIn(argument).length === 0
      )
        return [];
      const savedBytes = savingUpTo(semantics, [input]);
      const message = `${semantics.quote(call)} reads that column in every partition of ${semantics.describe(input)}. Get the last partition from \`INFORMATION_SCHEMA.PARTITIONS\`, or add a recent lower bound on ${excerpt(column)}.`;
      return reportAt(call, message, { savedBytes, isMinor: !savedBytes });
    });
  },
};
