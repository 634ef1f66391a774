import { counted, formatBytes, listed } from '../../format/figures';
import { formatPriced } from '../../format/prices';
import { isMergeable } from '../../semantics/functions';
import type { Input } from '../../semantics/scope/model';
import { isStoredTable } from '../../semantics/storage';
import { isSum } from '../aggregate-first/partials';
import type { Block } from './analysis/block';
import { describeCut, describeUncounted, namesOf } from './describe-cut';
import type { Finish, FinishKind } from './finish/finish';
import type { SplitOptions } from './options';
import type { SplitPlan } from './plan';
import { billOf } from './price';
import { byRows, copiesInputs, inputsToBucket, kindOf } from './strategy/strategy';
import { usesWorkTable } from './write/work-table';

const NOTABLY_LESS = 0.8;

const WHAT_IS_STORED: Record<FinishKind, string | undefined> = {
  rows: undefined,
  distinct: 'Each chunk stores its distinct rows, and the rest of the query removes the duplicates between chunks.',
  'top-n': 'Each chunk stores only its first rows, and the rest of the query picks the first of those.',
  'top-k': 'Each chunk stores only the top rows of each group, and the rest of the query ranks those.',
  partial: 'Each chunk stores partial aggregates, and the rest of the query merges them.',
  general: 'All joined rows are stored, because the rest of the query needs every joined row. It then reads them all once more.',
};

/** What the user should know before running the script. It is shown in the script's header and in its preview. */
export interface Summary {
  /** How the join is divided, and what is read again. */
  work: string[];
  price: string[];
  notes: string[];
  figures: Figures;
}

/** The bytes are `null` if the size of an input is unknown. `bytesAfter` is a lower bound. */
export interface Figures {
  strategy: NonNullable<SplitOptions['strategy']>;
  chunks: number;
  bytesBefore: number | null;
  bytesAfter: number | null;
}

export function summarize(plan: SplitPlan): Summary {
  return {
    work: describeWork(plan),
    price: describePrice(plan),
    notes: [...describeCheaper(plan), ...describeReads(plan), ...describeCaveats(plan)],
    figures: figuresOf(plan),
  };
}

function figuresOf(plan: SplitPlan): Figures {
  const { before, afterAtLeast } = billOf(plan);
  return {
    strategy: kindOf(plan.strategy),
    chunks: plan.chunks,
    bytesBefore: before === undefined ? null : Math.round(before),
    bytesAfter: before === undefined ? null : Math.round(afterAtLeast),
  };
}

function describeCheaper({ cheaper }: SplitPlan): string[] {
  if (!cheaper) return [];
  return [
    `A cheaper rewrite exists, which compares fewer pairs and may need no split: "${cheaper.title}". On the original query, use Rewrite Query in the editor, or run:`,
    `bqopt rewrite FILE --use ${cheaper.name}`,
  ];
}

function describeWork(plan: SplitPlan): string[] {
  const { block, strategy, finish } = plan;
  return [
    describeCut(plan),
    strategy.note ?? [],
    WHAT_IS_STORED[finish.kind] ?? [],
    finish.note ?? untypedSumIn(block, finish) ?? [],
  ].flat();
}

function untypedSumIn({ semantics, select }: Block, { kind }: Finish): string | undefined {
  const multiRowCalls = kind === 'general' ? semantics.multiRowCallsOf(select).filter(({ over }) => !over) : [];
  const sum = multiRowCalls.every(isMergeable)
    ? multiRowCalls.find((call) => isSum(call) && call.args.some((value) => !semantics.types.of(value)))
    : undefined;
  return (
    sum &&
    `Each chunk could store partial sums instead, if the type in ${semantics.quote(sum)} were known. Supply table metadata, or cast the value.`
  );
}

/** What the script reads that the query did not, or in another way. */
function describeReads({ block: { semantics }, snapshot: { reach, scans }, output }: SplitPlan): string[] {
  const nameOf = ({ node }: Input): string => semantics.quote(node.kind === 'table' ? node.name : node);
  const tablesIn = (tables: Input[]): string[] => [...new Set(tables.map(nameOf))];
  const scanned = scans.flatMap(tablesIn);
  const again = [...new Set(scanned.filter((name, index) => scanned.indexOf(name) < index))];
  const ofType = (type: string): string[] =>
    reach ? tablesIn(scans.flat().filter(({ metadata }) => metadata?.type === type)) : [];
  const [views, external] = [ofType('MATERIALIZED_VIEW'), ofType('EXTERNAL')];
  const isUnknown =
    reach !== undefined &&
    scans.flat().some((table) => (!table.metadata || table.metadata.origin) && !isStoredTable(semantics, table));
  const changesRows = reach === 'statement' && ['merge', 'update', 'delete'].includes(semantics.node.kind);
  const searches = reach !== undefined && semantics.all('call').some(({ name }) => name === 'SEARCH');
  return [
    changesRows &&
      'The target table is changed in a transaction, which fails on recently streamed rows or if another job changes the table at the same time. `CHANGES` cannot read the target across that commit.',
    searches && 'A transaction uses no search index, so `SEARCH` scans its columns in full.',
    again.length > 0 && `More than one statement scans ${listed(again)}, and each scan is billed.`,
    output &&
      'The result is stored and read once more, so that the rest of the query sees its tables at the same moment as the join.',
    views.length > 0 &&
      `A transaction reads a materialized view as a logical view, so ${listed(views)} will be billed for its base tables. To avoid that, copy its rows to a temporary table first.`,
    external.length > 0 &&
      `A transaction does not take a snapshot of an external table, so the files of ${listed(external)} must not change during the run.`,
    isUnknown &&
      'The transaction reads all tables at the same moment, except external tables. In a transaction, a materialized view is billed like a logical view.',
  ].filter((note) => typeof note === 'string');
}

function describePrice(plan: SplitPlan): string[] {
  const { pricePerTiB } = plan;
  const bill = billOf(plan);
  const { before, afterAtLeast, stagedBytes, unsized } = bill;
  const priced = (bytes: number): string => formatPriced(bytes, pricePerTiB);
  if (before === undefined || stagedBytes === undefined) {
    const names = namesOf(
      plan,
      unsized.map(({ source }) => source),
    );
    // With no size at all, the lower bound is only BigQuery's minimum per table, which says nothing about the real price.
    if (unsized.length === plan.staging.stages.length)
      return [
        `The price is unknown without a dry run, because no size is known for ${names}.`,
        'A split costs more than the original query: it copies the inputs, and then each chunk is billed for what it reads.',
        ...describeUncounted(plan, bill),
      ];
    return [
      `On demand, with ${counted(plan.chunks, 'chunk')}, the script bills at least ${priced(afterAtLeast)}. The full price is higher, because no size is known for ${names}.`,
      ...describeUncounted(plan, bill),
    ];
  }
  const basis = plan.staging.stages.some(({ filters }) => filters.length > 0)
    ? ' These are whole-table sizes: the filters can make both smaller.'
    : '';
  return [
    `On demand at $${pricePerTiB} per TiB: about ${priced(before)} before, and at least ${priced(afterAtLeast)} after, with ${counted(plan.chunks, 'chunk')}.${basis}`,
    ...describeUncounted(plan, bill),
    ...describeByRows(plan, afterAtLeast),
    `Temporary storage: about ${formatBytes(stagedBytes)} for staging, plus the result, whose size is unknown.`,
  ];
}

/** Reading a small input again can cost less than copying a large one. */
function describeByRows(plan: SplitPlan, bytes: number): string[] {
  const [largest] = copiesInputs(plan.strategy) ? inputsToBucket(plan.block, plan.join) : [];
  const other = largest ? billOf({ ...plan, strategy: byRows(largest) }).afterAtLeast : Infinity;
  return other < bytes * NOTABLY_LESS
    ? [
        `With \`--strategy rows\` the script costs less, at least ${formatPriced(other, plan.pricePerTiB)}, but may compare more pairs of rows.`,
      ]
    : [];
}

function describeCaveats(plan: SplitPlan): string[] {
  const { block, staging, strategy, destination, isSqlx } = plan;
  const { semantics } = block;
  const notes: string[] = [];
  for (const { source, members } of staging.stages) {
    const all = members.find(({ needs }) => needs.all)?.needs.all;
    if (!all || (source.kind !== 'table' && source.shape.unknownRuns === 0)) continue;
    const reason =
      all.reason === 'star' ? 'the query uses `*` or its whole row' : `${semantics.quote(all.name)} is not qualified`;
    notes.push(`All columns of ${semantics.nameOf(source)} are copied, because ${reason}.`);
  }
  if (staging.unassigned.length > 0) {
    notes.push(
      `Table metadata is missing, so the script cannot apply ${listed(staging.unassigned.map((node) => semantics.quote(node)))} to every table while copying it, and may read more than the query did.`,
    );
  }
  const guardsUnknown = staging.stages.some(
    ({ source, guards, nullArrayNames }) =>
      nullArrayNames.length > 0 || guards.some(({ column }) => !semantics.types.ofColumn(source, column.toLowerCase())),
  );
  if (guardsUnknown)
    notes.push(
      'Some columns have unknown types, so the script protects them as if they were arrays. With table metadata the script is shorter.',
    );
  if (strategy.range)
    notes.push(
      'All rows of one value fall in one chunk, so a very frequent value makes its chunk large. A split by rows avoids that.',
    );
  else if (strategy.buckets !== 'rows')
    notes.push('All rows of one key fall in one chunk, so a very frequent key makes its chunk large.');
  if (destination && usesWorkTable(plan)) {
    const left = [destination.workTable, ...(destination.mayReplace ? [destination.twin] : [])];
    notes.push(
      'A cancelled run can leave tables behind. To remove them:',
      ...left.map((table) => `DROP TABLE IF EXISTS ${table};`),
    );
  }
  if (semantics.node.kind === 'query-statement' && !destination && !isSqlx) {
    notes.push(
      "You cannot use --destination_table or a scheduled query's destination table with a script. To keep the result, split again with a destination.",
    );
  }
  return notes;
}
