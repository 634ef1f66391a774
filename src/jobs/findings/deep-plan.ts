import { rankedBy } from '../../format/collections';
import type { Check } from './finding';

const DEEP = 8;

export const deepPlan: Check = ({ graph }) => {
  const path = graph.deepestPath();
  if (path.length < DEEP) return [];
  return [
    {
      rule: 'deep-plan',
      severity: 'info',
      title: `The plan is ${path.length} stages deep`,
      message: `${path.length} stages run one after another, not counting Repartition and Coalesce. Each stage adds a shuffle, and BI Engine mainly speeds up the first stage.`,
      nextStep: 'If the query runs often, store the result of its early steps in a table or a materialized view.',
      magnitude: path.length,
      stages: path,
      culprit: rankedBy(path, ({ slotMs }) => slotMs)[0],
    },
  ];
};
