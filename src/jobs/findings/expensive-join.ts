import { formatCount, formatDuration, listed } from '../../format/figures';
import { growthOf, LOOKUP_ROWS, joinsOnNoKey } from '../growth';
import type { Stage } from '../job';
import { joinsSpatially, linesOf } from '../steps';
import { isCostly, type Check } from './finding';
import { spillsMuch } from './spill';

/** Reports a join without a key whose pairs are hidden by a filter or aggregate. `fanOut` reports visible pairs. */
export const expensiveJoin: Check = ({ graph }) =>
  graph.stages.flatMap((stage) => {
    if (stage.slotMs === undefined || !isCostly(graph, stage, 0.2) || !joinsOnNoKey(graph, stage) || growthOf(graph, stage))
      return [];
    const sizes = graph.producersOf(stage).flatMap(({ rowsWritten }) => rowsWritten ?? []);
    if (joinsSpatially(stage) || sizes.some((rows) => rows <= LOOKUP_ROWS)) return [];
    const inputs = sizes.length > 1 ? ` of inputs with ${listed(sizes.map(formatCount))} rows` : '';
    const split = spillsMuch(graph) || graph.job.state === 'failed' ? stage : undefined;
    return {
      rule: 'expensive-join',
      severity: 'warning',
      title: 'A join compares every pair of rows',
      message: `${stage.name} has a join without a join key. It took ${formatDuration(stage.slotMs)} of slot time to compare all pairs${inputs}.`,
      nextStep: `${adviceFor(stage)}${split ? ' If that is not possible, split the join into chunks.' : ''}`,
      rewrite: stage,
      stages: [stage],
      split,
    };
  });

/** Chooses the advice from the join condition in the stage's steps. */
function adviceFor(stage: Stage): string {
  const condition = [...linesOf(stage, 'JOIN'), ...linesOf(stage, 'FILTER')].join('\n');
  if (/\bor\b/i.test(condition))
    return 'Replace the `OR` with one join for each of its branches, so that BigQuery can use hash joins.';
  if (/\bst_\w+\(/i.test(condition))
    return 'BigQuery optimizes a spatial join only if it is an inner or cross join, and any distance is a constant.';
  if (/\b(between|(less|greater)(_or_equal)?)\(\$\d+, \$\d+/i.test(condition))
    return 'Divide the range into bins and also join on the bin, so that BigQuery can use a hash join.';
  return 'A hash join needs a key that is equal in every matching pair of rows. Find a key that follows from the join condition, or filter both sides first.';
}
