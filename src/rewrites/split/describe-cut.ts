import { counted, excerpt, listed } from '../../format/figures';
import { formatPriced } from '../../format/prices';
import type { Input } from '../../semantics/scope/model';
import { labelOf } from '../../semantics/statement-index';
import { isGeneratedName } from '../../syntax/generated';
import type { SplitPlan } from './plan';
import type { Bill } from './price';
import { isInSeveralBins } from './strategy/strategy';

/** Lists inputs for a message. A subquery that a rewrite added has no alias, so it is named after its column. */
export function namesOf({ block: { semantics } }: SplitPlan, inputs: Input[]): string {
  const nameOf = (input: Input): string => {
    const column = labelOf(input) === undefined ? input.shape.columns[0]?.name?.value : undefined;
    return column && isGeneratedName(column) ? `the list of ${excerpt(column)}` : semantics.nameOf(input);
  };
  return listed(inputs.map(nameOf));
}

/** Says how the join is divided into chunks, and what each chunk reads. */
export function describeCut(plan: SplitPlan): string {
  const { strategy, staging, chunks } = plan;
  const { bucketed, range } = strategy;
  const whole = staging.stages
    .flatMap(({ members }) => members.map(({ input }) => input))
    .filter((input) => !bucketed.includes(input));
  const again = [
    ...whole.map((input) => `all of ${namesOf(plan, [input])}`),
    ...(staging.subqueries.length > 0 ? ['the stored subquery results'] : []),
  ];
  const share = range
    ? `its share of ${namesOf(plan, bucketed.slice(0, 1))} and the rows of ${namesOf(plan, bucketed.slice(1))} that can match it`
    : `its share of ${namesOf(plan, bucketed)}`;
  const reads = again.length > 0 ? `${share}, and rereads ${listed(again)}` : `only ${share}`;
  return `The join runs in ${counted(chunks, 'chunk')}, by ${basisOf(plan)}. Each chunk reads ${reads}.`;
}

function basisOf(plan: SplitPlan): string {
  const { block, writer } = plan;
  const { buckets, bucketed, range, bins, keys: keysByInput } = plan.strategy;
  const [value] = range?.axis.values[range.cut] ?? [];
  if (value) return `ranges of ${range?.axis.isLatitude ? 'the latitude of ' : ''}${block.semantics.quote(value)}`;
  if (buckets === 'rows') return `rows of ${namesOf(plan, bucketed)}`;
  const [keys = []] = keysByInput.values();
  const texts = bins?.columns.map((column) => [column]) ?? keys.map(({ text }) => text);
  return `the key ${listed(texts.map((text) => excerpt(writer.fragment(text))))}`;
}

/** Describes the costs that the estimate leaves out because they depend on the data. */
export function describeUncounted(plan: SplitPlan, { before, afterAtLeast, mostAdded }: Bill): string[] {
  const { range, bucketed } = plan.strategy;
  const copied = bucketed.filter((input) => isInSeveralBins(plan.strategy, input));
  if (copied.length > 0)
    return [
      `A row of ${namesOf(plan, copied)} is stored and billed once for each of its bins${before === undefined ? '' : ', but the estimate counts it only once'}.`,
    ];
  if (!range || (before !== undefined && mostAdded === 0)) return [];
  const most =
    before === undefined
      ? ''
      : `: up to ${formatPriced(afterAtLeast + mostAdded, plan.pricePerTiB)} in total, if each chunk read every row`;
  return [
    `Chunks read the same rows of ${namesOf(plan, bucketed.slice(1))} where their ranges overlap, so a wide band or a long interval costs more${most}.`,
  ];
}
