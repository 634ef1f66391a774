import { Definitions } from './dry-run/definitions';
import { figureLabel, labelOf, totalOf } from './dry-run/estimate';
import type { ParameterValues } from '../format/parameter-values';
import { planDryRun } from './dry-run/request';
import { sum } from '../format/collections';
import { counted } from '../format/figures';
import { formatPriced } from '../format/prices';
import { billOf } from '../rewrites/split/price';
import type { Split } from '../rewrites/split/split';
import { edited } from '../syntax/edit';
import { contains } from '../syntax/range';
import { readScript, type Script } from '../semantics/script';
import { splitLoopsIn } from './tune/loop';
import type { DryRuns } from './dry-runs';

export interface SplitCheck {
  isAccepted: boolean;
  message: string;
}

/**
 * A dry run of the whole script would stop at its first temporary table, so each staging query and one chunk are sent
 * separately.
 */
export async function checkSplit(
  dryRuns: DryRuns,
  original: Script,
  { edit, plan }: Split,
  values: ParameterValues,
  pricePerTiB: number,
  signal: AbortSignal,
): Promise<SplitCheck> {
  if (plan.isSqlx)
    return { isAccepted: true, message: 'The split was not checked with a dry run, because BigQuery reads only compiled SQL.' };
  const script = readScript(edited(original.text, [edit]));
  const written = { start: edit.start, end: edit.start + edit.text.length };
  const { subqueries, stages } = plan.staging;
  const chunks = splitLoopsIn(script).flatMap(({ insert }) => (contains(written, insert.statement) ? insert : []));
  // The table that the chunks fill may be made before staging.
  const filled = chunks.map(({ statement }) => statement.kind === 'insert' && script.creatorOf(statement.target));
  const staging = script.units
    .filter(
      ({ statement }) =>
        contains(written, statement) && statement.kind === 'create-table' && statement.temporary && !filled.includes(statement),
    )
    .slice(0, subqueries.length + stages.length);
  const definitions = new Definitions(script);
  const plans = [...staging, ...chunks].map((unit) => planDryRun(definitions, unit, true));
  const all = await dryRuns.estimateAll(script, plans, values, signal);

  const failed = all.find(({ estimate }) => estimate.kind === 'error') ?? all.find(({ estimate }) => estimate.kind === 'skipped');
  if (failed) {
    const part = staging.includes(failed.unit) ? 'a staging query' : 'the query of a chunk';
    return { isAccepted: false, message: `Dry run of ${part}. ${labelOf(failed.estimate, false, pricePerTiB)}` };
  }
  const accepted = `BigQuery accepts the script's ${counted(staging.length, 'staging step')} and its chunk query in a dry run.`;
  const staged = all.slice(0, staging.length).map((part) => ({ ...part, isRepeated: false }));
  const sizes = staged.flatMap(({ estimate }) => (estimate.kind === 'figure' ? (estimate.bytes ?? []) : []));
  if (sizes.length < staged.length) return { isAccepted: true, message: `${accepted} BigQuery does not say how much they read.` };

  const whole = billOf(plan, sizes.slice(subqueries.length)).afterAtLeast + sum(sizes.slice(0, subqueries.length));
  const reads = figureLabel(totalOf(staged), pricePerTiB);
  return {
    isAccepted: true,
    message: `${accepted} Staging reads ${reads}. If its filters drop no rows, the script's ${counted(plan.chunks, 'chunk')} bring that to ${formatPriced(whole, pricePerTiB)}. Reading the result is not included.`,
  };
}
