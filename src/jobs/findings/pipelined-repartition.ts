import { counted, formatShare } from '../../format/figures';
import { joinToSplit } from '../growth';
import { rankedBy } from '../../format/collections';
import { hasStep } from '../steps';
import { ranOutOfShuffle } from './failure';
import type { Check } from './finding';
import { spillsMuch } from './spill';

/** Healthy jobs also have chains of Repartition stages, so a chain is a warning only together with a spill or a failure. */
export const pipelinedRepartition: Check = ({ graph }) => {
  const chains = rankedBy(graph.repartitionChains(), ({ length }) => length);
  const [longest] = chains;
  const [first] = longest ?? [];
  if (!longest || !first) return [];

  const stages = [...new Set(chains.flat())];
  const share = graph.shareOf(stages);
  const neighbours = stages.flatMap((stage) => [...graph.producersOf(stage), ...graph.consumersOf(stage), stage]);
  const isBesideSpill = spillsMuch({ stages: [...new Set(neighbours)] }) || (spillsMuch(graph) && (share ?? 0) >= 0.05);
  const isHarmful = ranOutOfShuffle(graph.job) || isBesideSpill;
  const [producer] = graph.producersOf(first);
  const split = isHarmful && producer ? joinToSplit(graph, producer) : undefined;
  const count = chains.length > 1 ? ` The plan has ${counted(chains.length, 'such chain')}.` : '';
  const cost = share === undefined ? '' : ` Repartitioning took ${formatShare(share)} of slot time.`;
  const advice = split
    ? `Split the join ${split === producer ? `in ${split.name}` : 'that reads these rows'}, so that each chunk is shuffled once.`
    : `Reduce the rows that this stage writes: filter ${producer && hasStep(producer, 'AGGREGATE') ? '' : 'and aggregate '}earlier.`;
  return [
    {
      rule: 'pipelined-repartition',
      severity: isHarmful ? 'warning' : 'info',
      title: `The same rows are repartitioned ${longest.length} times`,
      message: `${producer ? `The output of ${producer.name}` : 'One output'} was repartitioned ${longest.length} times. Each Repartition stage read the output of the previous one.${count}${cost}`,
      nextStep: isHarmful
        ? advice
        : 'No change is needed unless the nearby stages start to spill. Healthy jobs also repartition several times.',
      stages,
      culprit: producer,
      share,
      split,
    },
  ];
};
