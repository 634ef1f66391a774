import { counted, excerpt, formatBytes, listed } from '../../format/figures';
import { formatPriced } from '../../format/prices';
import type { Input } from '../../semantics/scope/model';
import type { FinishKind } from './finish/finish';
import type { SplitPlan } from './plan';
import { billOf } from './price';

const WHAT_IS_STORED: Record<FinishKind, string | undefined> = {
  rows: undefined,
  distinct: 'Each chunk stores its distinct rows, and the last statement removes the repeats between chunks.',
  'top-n': 'Each chunk stores only its first rows, and the last statement picks the first of those.',
  'top-k': 'Each chunk stores only the top rows of each group, and the last statement ranks those.',
  partial: 'Each chunk stores partial aggregates, and the last statement merges them.',
  general: 'The whole fan-out is stored: the rest of the query needs every joined row, and reads them all once more.',
};

/** What the user should know before running the script: it heads both the script and its preview. */
export interface Summary {
  /** How the join is cut, and what is read again. */
  work: string[];
  price: string[];
  notes: string[];
}

export function summarize(plan: SplitPlan, pricePerTiB: number): Summary {
  return { work: describeWork(plan), price: describePrice(plan, pricePerTiB), notes: describeCaveats(plan) };
}

function describeWork({ block, strategy, staging, finish, chunks, writer }: SplitPlan): string[] {
  const namesOf = (inputs: Input[]): string => listed(inputs.map((input) => block.semantics.nameOf(input)));
  const [keys = []] = strategy.keys.values();
  const how =
    strategy.buckets === 'rows'
      ? `by rows of ${namesOf(strategy.bucketed)}`
      : `by the key ${listed(keys.map(({ text }) => excerpt(writer.fragment(text))))}`;
  const whole = staging.stages
    .flatMap(({ members }) => members.map(({ input }) => input))
    .filter((input) => !strategy.bucketed.includes(input));
  const again = [
    ...whole.map((input) => `all of ${namesOf([input])}`),
    ...(staging.subqueries.length > 0 ? ['the stored subquery results'] : []),
  ];
  const reads = `Each chunk reads its share of ${namesOf(strategy.bucketed)}${again.length > 0 ? `, and reads again ${listed(again)}` : ', and nothing is read again'}.`;
  return [`The join runs in ${counted(chunks, 'chunk')}, ${how}. ${reads}`, WHAT_IS_STORED[finish.kind] ?? []].flat();
}

function describePrice(plan: SplitPlan, pricePerTiB: number): string[] {
  const { before, afterAtLeast, stagedBytes, unsized } = billOf(plan);
  const priced = (bytes: number): string => formatPriced(bytes, pricePerTiB);
  if (before === undefined || stagedBytes === undefined) {
    const names = listed(unsized.map(({ source }) => plan.block.semantics.nameOf(source)));
    return [
      `Bytes, price and temporary storage are unknown, as no size is known for ${names}. On demand, with ${counted(plan.chunks, 'chunk')}, the script bills at least ${formatBytes(afterAtLeast)}: staging, then every chunk's reads in full.`,
    ];
  }
  const basis = plan.staging.stages.some(({ filters }) => filters.length > 0)
    ? ' These are whole-table sizes: the filters can make both smaller.'
    : '';
  return [
    `On demand at $${pricePerTiB} per TiB: about ${priced(before)} before, and at least ${priced(afterAtLeast)} after, with ${counted(plan.chunks, 'chunk')}.${basis}`,
    `Temporary storage: about ${formatBytes(stagedBytes)} for staging, plus the result, whose size is unknown.`,
  ];
}

function describeCaveats({ block, staging, strategy, finish, destination, isSqlx }: SplitPlan): string[] {
  const { semantics } = block;
  const notes: string[] = [];
  for (const { source, members } of staging.stages) {
    const all = members.find(({ needs }) => needs.all)?.needs.all;
    if (!all || (source.kind !== 'table' && source.shape.unknownRuns === 0)) continue;
    const reason =
      all.reason === 'star' ? 'the query uses `*` or its whole row' : `${semantics.quote(all.name)} is not qualified`;
    notes.push(`All columns of ${semantics.nameOf(source)} are staged, because ${reason}.`);
  }
  if (staging.unassigned.length > 0) {
    notes.push(
      `Staging does not apply ${listed(staging.unassigned.map((node) => semantics.quote(node)))}, for want of knowing whose column it tests, and may read more than the query did.`,
    );
  }
  const opaque = [...new Set(staging.opaqueCalls.map(({ nameRange }) => semantics.quote(nameRange)))];
  if (opaque.length > 0)
    notes.push(
      `Each chunk calls ${listed(opaque)}, whose answers must not depend on the clock or on a table that changes meanwhile.`,
    );
  if (strategy.buckets !== 'rows') notes.push('All rows of one key fall in one chunk, so a hot key is not spread.');
  if (destination && !destination.isTemporary && !finish.collection)
    notes.push('A cancelled run leaves its work table. To remove it:', `DROP TABLE ${destination.workTable};`);
  if (semantics.node.kind === 'query-statement' && !destination && !isSqlx) {
    notes.push(
      "A script takes no --destination_table and cannot be a scheduled query's destination write. Split with a destination to keep the result.",
    );
  }
  return notes;
}
