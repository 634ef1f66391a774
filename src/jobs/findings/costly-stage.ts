import { counted, formatDuration, formatRows, formatShare } from '../../format/figures';
import { regroupingAdvice } from '../growth';
import { hasStep, joinsOf } from '../steps';
import type { Check } from './finding';

const MUCH_SLOT_TIME_MS = 10 * 3_600_000;
const MOST = 0.8;

/** Reports a stage that took most of an expensive job. It is dropped if another finding explains that stage. */
export const costlyStage: Check = ({ graph }) =>
  graph.stages.flatMap((stage) => {
    const { slotMs = 0, rowsRead, workers } = stage;
    const share = graph.shareOf([stage]) ?? 0;
    if (slotMs < MUCH_SLOT_TIME_MS || share < MOST) return [];
    const work =
      rowsRead === undefined || workers === undefined
        ? ''
        : `, for ${formatRows(rowsRead)} in ${counted(workers, 'unit')} of work`;
    const mayHideFanOut = joinsOf(stage).some(({ keys }) => keys.length > 0) && hasStep(stage, 'AGGREGATE');
    return {
      rule: 'costly-stage',
      severity: 'info',
      title: `${stage.name} took ${formatShare(share)} of slot time`,
      message: `${stage.name} took ${formatDuration(slotMs)}${work}.${mayHideFanOut ? ' Its join may multiply rows, but the plan counts rows only after the aggregation.' : ''}`,
      nextStep: mayHideFanOut
        ? `Count the rows of each join key on both sides. If keys repeat, ${regroupingAdvice(graph, stage)}.`
        : 'Look at the steps of this stage, because changes elsewhere can save little.',
      stages: [stage],
    };
  });
