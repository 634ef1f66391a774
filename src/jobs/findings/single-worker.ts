import { formatCount, formatDuration } from '../../format/figures';
import { hasStep, linesOf } from '../steps';
import type { Check } from './finding';

const MANY_ROWS = 1_000_000;
const SLOW_MS = 10_000;

/** A sort with a `LIMIT` keeps only its first rows, and is cheap on one worker. */
export const singleWorker: Check = ({ graph }) =>
  graph.stages.flatMap((stage) => {
    const isWindow = hasStep(stage, 'ANALYTIC_FUNCTION');
    const sorts =
      hasStep(stage, 'SORT') && !hasStep(stage, 'LIMIT') && !linesOf(stage, 'SORT').some((line) => line.startsWith('LIMIT'));
    const { maxMs = 0 } = stage.phases.compute;
    if (stage.workers !== 1 || !(isWindow || sorts) || (stage.rowsRead ?? 0) < MANY_ROWS || maxMs < SLOW_MS) return [];
    return {
      rule: 'single-worker',
      severity: 'warning',
      title: `${isWindow ? 'A window' : 'A sort'} runs on one worker`,
      message: `${stage.name} took ${formatCount(stage.rowsRead ?? 0)} rows through one worker, for ${formatDuration(maxMs)}. More slots cannot speed that up.`,
      nextStep: isWindow
        ? 'Give the window a PARTITION BY, or aggregate before it.'
        : 'Remove the ORDER BY, or add a LIMIT if only the first rows matter.',
      magnitude: maxMs,
      stages: [stage],
    };
  });
