import { formatCount } from '../../format/figures';
import { growthOf, joinToSplit, regroupingAdvice } from '../growth';
import { hasStep } from '../steps';
import { isCostly, type Check, type PlanFinding } from './finding';

/** Reports BigQuery's own performance insights. A missing insight proves nothing, so the other checks do not depend on them. */
export const insights: Check = ({ graph }) =>
  graph.job.insights.flatMap(({ stageId, insufficientShuffleQuota, partitionSkew, joins: [join], inputGrowthPercent }) => {
    const stage = graph.stage(stageId);
    const name = stage?.name ?? `stage ${stageId}`;
    const rows = (count: number | undefined): string => (count === undefined ? 'an unknown number of' : formatCount(count));
    const noted: (Pick<PlanFinding, 'title' | 'message' | 'nextStep' | 'split' | 'rewrite' | 'isSkewed'> | false | undefined)[] =
      [
        insufficientShuffleQuota && {
          title: 'Not enough shuffle quota',
          message: `BigQuery reports that ${name} did not have enough shuffle quota.`,
          nextStep: 'Shuffle less data at a time, or run fewer large jobs at the same time.',
          split: stage && joinToSplit(graph, stage),
        },
        partitionSkew && {
          title: 'Skewed partitions',
          message: `BigQuery reports that the rows sent to ${name} were spread unevenly over its workers.`,
          nextStep: 'Count the rows for each key. Filter or aggregate the most frequent keys first.',
          rewrite: stage && hasStep(stage, 'JOIN') ? stage : undefined,
          isSkewed: true,
        },
        join && {
          title: 'A high-cardinality join',
          message: `BigQuery reports that a join in ${name} produced ${rows(join.outputRows)} rows from ${rows(join.leftRows)} and ${rows(join.rightRows)}.`,
          nextStep:
            stage && growthOf(graph, stage)?.cause === 'array'
              ? 'Filter earlier, before the array is unnested.'
              : `If each row should match once, complete the join condition. Otherwise ${stage ? regroupingAdvice(graph, stage) : 'aggregate before joining'}.`,
        },
        inputGrowthPercent !== undefined && {
          title: 'The input has grown',
          message: `BigQuery reports that ${name} read ${Math.round(inputGrowthPercent)}% more rows than in earlier runs.`,
          nextStep: 'Check that the filters still select only the partitions that you need.',
        },
      ];
    const severity = stage && isCostly(graph, stage) ? 'warning' : 'info';
    return noted.flatMap((finding): PlanFinding[] =>
      finding ? [{ rule: 'insight', severity, stages: stage ? [stage] : [], ...finding }] : [],
    );
  });

export const resourceWarning: Check = ({ graph: { job } }) => {
  if (!job.resourceWarning) return [];
  const message = `BigQuery said: ${job.resourceWarning}`;
  return [
    {
      rule: 'insight',
      severity: 'warning',
      title: 'Close to a resource limit',
      message,
      nextStep: 'Reduce the use of that resource before the job starts to fail.',
      stages: [],
    },
  ];
};
