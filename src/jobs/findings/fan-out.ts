import { formatCount, formatRows } from '../../format/figures';
import { growthOf, joinsOnNoKey, regroupingAdvice, unnests } from '../growth';
import { rankedBy } from '../../format/collections';
import { joinsSpatially } from '../steps';
import { isCostly, type Check, type PlanFinding } from './finding';
import { spillsMuch } from './spill';

const MOST_REPORTED = 3;

/** A stage that multiplies its rows, by a join or by unnesting an array. The fixes differ. */
export const fanOut: Check = ({ graph }) =>
  rankedBy(graph.stages, ({ slotMs }) => slotMs)
    .flatMap((stage): PlanFinding[] => {
      const growth = growthOf(graph, stage);
      const spills = spillsMuch({ stages: [stage] });
      if (!growth || !(spills || [stage, ...graph.consumersOf(stage)].some((affected) => isCostly(graph, affected)))) return [];
      const times = formatCount(Math.round(growth.factor));
      const evidence = `${stage.name} turned ${formatRows(stage.rowsRead ?? 0)} into ${formatCount(stage.rowsWritten ?? 0)}`;
      const common = { severity: 'warning' as const, magnitude: stage.rowsWritten, stages: [stage] };
      if (growth.cause === 'array') {
        const lookups =
          growth.lookupRows === undefined
            ? 'It joins no large table'
            : `It joins only a small table of ${formatRows(growth.lookupRows)}`;
        const doubt =
          unnests(graph) === false
            ? " The job's SQL has no UNNEST, so look for an UNNEST in its views, or for a repeated key in the small table."
            : '';
        const message = `${evidence}. ${lookups}, so the extra rows most likely come from an unnested array.${doubt}`;
        return [
          {
            ...common,
            rule: 'array-fan-out',
            title: `An unnested array multiplies rows ${times} times`,
            message,
            nextStep: `Filter earlier: remove the rows and array elements that you do not need before ${doubt ? 'they multiply' : 'the UNNEST'}.`,
          },
        ];
      }
      const split = spills || spillsMuch(graph) || graph.job.state === 'failed' ? stage : undefined;
      const advice = joinsSpatially(stage)
        ? 'BigQuery optimizes this spatial join, but twice as many rows in the same area produce four times as many pairs. Match fewer neighbours, or filter both sides.'
        : joinsOnNoKey(graph, stage)
          ? 'The join has no equality to match rows on. Add an equality if each row should match once, or filter both sides first.'
          : `If each row should match once, a join key is missing or has duplicates. Complete the join condition, or ${regroupingAdvice(graph, stage)}.`;
      const nextStep = `${advice}${split ? ' If you need all of these rows, split the join into chunks.' : ''}`;
      return [
        {
          ...common,
          rule: 'join-fan-out',
          title: `A join multiplies rows ${times} times`,
          message: `${evidence}.`,
          nextStep,
          split,
          rewrite: stage,
        },
      ];
    })
    .slice(0, MOST_REPORTED);
