import { formatCount, formatShare, listed } from '../../format/figures';
import { rankedBy, type Stage } from '../job';
import { hasStep, readsOf, tablesOf } from '../steps';
import { isCostly, type Check } from './finding';

const MANY_ROWS = 10_000_000;
const LITTLE_KEPT = 0.01;

/** Much is read and little kept. Where an aggregate, a join or a limit could explain that, it says nothing. */
export const lateFilter: Check = ({ graph }) => {
  const dropsMost = (stage: Stage): boolean => {
    const { rowsRead = 0, rowsWritten = Infinity } = stage;
    const filters = hasStep(stage, 'FILTER') || readsOf(stage).some(({ isFiltered }) => isFiltered);
    const reducesOtherwise =
      ['AGGREGATE', 'LIMIT', 'SORT', 'ANALYTIC_FUNCTION'].some((kind) => hasStep(stage, kind)) ||
      (hasStep(stage, 'JOIN') && !hasStep(stage, 'FILTER'));
    return (
      stage.status !== 'RUNNING' && filters && !reducesOtherwise && rowsRead >= MANY_ROWS && rowsWritten <= rowsRead * LITTLE_KEPT
    );
  };
  const withFeeders = (stage: Stage): Stage[] => [stage, ...graph.producersOf(stage)];
  const candidates = graph.stages.filter(
    (stage) => dropsMost(stage) && withFeeders(stage).some((affected) => isCostly(graph, affected, 0.2)),
  );
  return rankedBy(candidates, ({ slotMs }) => slotMs)
    .slice(0, 1)
    .map((stage) => {
      const { rowsRead = 1, rowsWritten = 0 } = stage;
      const tables = tablesOf(stage);
      return {
        rule: 'late-filter',
        severity: 'warning',
        title: 'Much is read and little kept',
        message: `${stage.name} read ${formatCount(rowsRead)} rows and kept ${formatCount(rowsWritten)} (${formatShare(rowsWritten / rowsRead)}).`,
        nextStep:
          tables.length > 0
            ? `Partition or cluster ${listed(tables)} by the filter's column, so that those rows are never read.`
            : 'Apply the filter where the tables are read, before the rows are shuffled.',
        stages: withFeeders(stage),
      };
    });
};
