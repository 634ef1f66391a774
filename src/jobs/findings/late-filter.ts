import { formatCount, formatRows, listed } from '../../format/figures';
import { rankedBy } from '../../format/collections';
import { joinsOnNoKey } from '../growth';
import type { Stage } from '../job';
import { hasStep, linesOf, readsOf, tablesOf, variablesIn } from '../steps';
import { isCostly, type Check, type Plan } from './finding';

const MANY_ROWS = 10_000_000;
const EXPENSIVE_SCAN_MS = 20 * 60_000;
const LITTLE_KEPT = 0.01;

/** Reports a stage that reads many rows and keeps few, unless an aggregate, a join or a limit could explain that. */
export const lateFilter: Check = (plan) => {
  const { graph } = plan;
  const dropsMost = (stage: Stage): boolean => {
    const { rowsRead = 0, rowsWritten = Infinity } = stage;
    const filters = hasStep(stage, 'FILTER') || readsOf(stage).some(({ filter }) => filter);
    const reducesOtherwise =
      ['AGGREGATE', 'LIMIT', 'SORT', 'ANALYTIC_FUNCTION'].some((kind) => hasStep(stage, kind)) ||
      (hasStep(stage, 'JOIN') && !hasStep(stage, 'FILTER'));
    return (
      // In a join without a key, the filter is the join condition.
      !joinsOnNoKey(graph, stage) &&
      stage.status !== 'RUNNING' &&
      filters &&
      !reducesOtherwise &&
      rowsRead >= MANY_ROWS &&
      rowsWritten <= rowsRead * LITTLE_KEPT
    );
  };
  const withFeeders = (stage: Stage): Stage[] => [stage, ...graph.producersOf(stage)];
  const candidates = graph.stages.filter(
    (stage) => dropsMost(stage) && withFeeders(stage).some((affected) => isCostly(graph, affected, 0.2)),
  );
  return rankedBy(candidates, ({ slotMs }) => slotMs)
    .slice(0, 1)
    .map((stage) => {
      const { rowsRead = 0, rowsWritten = 0 } = stage;
      const tables = tablesOf(stage);
      return {
        rule: 'late-filter',
        // If the scan is quick, the table may already have the best partitioning and clustering.
        severity: tables.length > 0 && (stage.slotMs ?? Infinity) < EXPENSIVE_SCAN_MS ? 'info' : 'warning',
        title: 'A filter discards almost all rows that are read',
        message: `${stage.name} read ${formatRows(rowsRead)} and kept ${formatCount(rowsWritten)}.`,
        nextStep: adviceFor(plan, stage),
        stages: withFeeders(stage),
      };
    });
};

function adviceFor({ variables }: Plan, stage: Stage): string {
  const filters = [...linesOf(stage, 'READ').filter((line) => line.startsWith('WHERE ')), ...linesOf(stage, 'FILTER')];
  const sources = variablesIn(filters.join()).map((variable) => variables.sourceOf(variable, stage));
  const tables = tablesOf(stage);
  if (tables.length === 0)
    return sources.includes(undefined) || new Set(sources.map((source) => source?.table)).size > 1
      ? 'The filter needs a computed value or both sides of a join. If a simpler filter on one table follows from it, add that filter where the table is read.'
      : 'Apply the filter where the tables are read, before the rows are shuffled.';
  const columns = new Set(
    sources.flatMap((source) =>
      source && tables.includes(source.table) && !source.column.startsWith('_') ? `\`${source.column}\`` : [],
    ),
  );
  const names = columns.size > 0 ? listed([...columns].slice(0, 3)) : 'the filtered columns';
  return `The filter drops rows only after they are read. BigQuery can skip those rows if ${listed(tables)} is partitioned or clustered by ${names}, and the filter compares the column itself with a constant.`;
}
