import { formatDuration, formatRows } from '../../format/figures';
import { hasStep, linesOf } from '../steps';
import type { Check } from './finding';
import { sortAdvice, windowAdvice } from './sort-advice';

const MANY_ROWS = 1_000_000;
const SLOW_MS = 10_000;

/** A sort with a `LIMIT` keeps only its first rows, and is cheap on one worker. */
export const singleWorker: Check = (plan) =>
  plan.graph.stages.flatMap((stage) => {
    const isWindow = hasStep(stage, 'ANALYTIC_FUNCTION');
    const sorts =
      hasStep(stage, 'SORT') && !hasStep(stage, 'LIMIT') && !linesOf(stage, 'SORT').some((line) => line.startsWith('LIMIT'));
    const { maxMs = 0 } = stage.phases.compute;
    if (stage.workers !== 1 || !(isWindow || sorts) || (stage.rowsRead ?? 0) < MANY_ROWS || maxMs < SLOW_MS) return [];
    return {
      rule: 'single-worker',
      severity: 'warning',
      title: `${isWindow ? 'A window' : 'A sort'} runs on one worker`,
      message: `${stage.name} processed ${formatRows(stage.rowsRead ?? 0)} on one worker, which took ${formatDuration(maxMs)}. More slots cannot speed that up.`,
      ...(isWindow ? windowAdvice : sortAdvice)(plan, stage),
      magnitude: maxMs,
      stages: [stage],
    };
  });
