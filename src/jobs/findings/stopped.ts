import { formatDuration } from '../../format/figures';
import { movesRows, type StageGraph } from '../graph';
import { elapsedOf, type Stage } from '../job';
import type { Check } from './finding';

/**
 * Returns the stages that were running when the job ended. The first was doing the work, and the others were reading its
 * output.
 */
export function unfinishedStages({ stages }: StageGraph): Stage[] {
  const unfinished = stages.filter(({ status = '' }) => ['RUNNING', 'FAILED', 'CANCELLED'].includes(status));
  const working = unfinished.filter((stage) => !movesRows(stage));
  const failed = working.filter(({ status }) => status === 'FAILED');
  return working.length > 0 ? [...new Set([...failed, ...working])] : unfinished;
}

export const cancelled: Check = ({ graph }) => {
  const { job } = graph;
  if (job.state !== 'cancelled' || (graph.stages.length === 0 && job.children.length === 0)) return [];
  const stages = unfinishedStages(graph);
  const [stage] = stages;
  const [jobMs, stageMs] = [elapsedOf(job), elapsedOf({ startMs: stage?.startMs, endMs: job.endMs })];
  const time =
    jobMs && stageMs && stageMs > 0 && stageMs <= jobMs
      ? `, for ${formatDuration(stageMs)} of the job's ${formatDuration(jobMs)}`
      : '';
  return [
    {
      rule: 'cancelled',
      severity: 'warning',
      title: 'The job was cancelled before it finished',
      message: stage
        ? `${stage.name} was still running${time}. Its figures count only the work that had finished.`
        : 'No stage is marked as running. The figures count only the work that had finished.',
      nextStep: stage
        ? 'If the job was cancelled because it was slow, start with the steps of this stage.'
        : 'If the job was cancelled because it was slow, start with the stage that took the most slot time.',
      stages,
      // The share would count only finished work, and make the stage look cheap.
      share: 0,
    },
  ];
};
