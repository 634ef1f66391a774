import { DEFAULT_DAYS, periodsListed, spanOf, type Periods } from '../commands/periods';
import { connectionOf, requireValidNames, type CommonFlags } from '../commands/setup';
import type { Connection } from '../format/connection';
import { counted, formatBytes, formatShare } from '../format/figures';
import { InputError } from '../format/input-error';
import { DEFAULT_PRICES, formatPriced } from '../format/prices';
import type { Listing, ListingProgress } from '../bigquery/period-jobs';
import { Optimizer } from '../service/optimizer';
import type { Period } from '../workload/report';
import { EXIT, print } from './output';
import type { Progress } from './progress';
import { AS_FLAGS } from './spelling';

type JobSink = Parameters<Optimizer['jobs']['list']>[1];

export interface OnlineFlags extends CommonFlags, Partial<Connection> {
  days?: number;
  printQuery?: boolean;
  summarize?: boolean;
  maxBytes?: number;
}

/** `GOOGLE_CLOUD_PROJECT` alone does not ask for BigQuery. */
export function asksForBigQuery({ project, days, summarize, maxBytes }: OnlineFlags): boolean {
  return [project, days, summarize, maxBytes].some((flag) => flag !== undefined);
}

export function printJobsQuery(flags: OnlineFlags, periods: Periods): void {
  const { project = process.env.GOOGLE_CLOUD_PROJECT, location, days = DEFAULT_DAYS, summarize } = flags;
  requireValidNames({ project: project === '' ? undefined : project, location });
  const period =
    (periods.period.startMs ?? periods.period.endMs) === undefined ? undefined : spanOf(flags.days, periods, AS_FLAGS);
  print(new Optimizer().jobs.exportQuery({ project, location, days, period, isSummed: summarize }));
}

/** Lists a project's jobs, or with `--summarize` sums them with a billed query. Returns the periods that were read. */
export async function loadFromBigQuery(
  optimizer: Optimizer,
  flags: OnlineFlags,
  periods: Periods,
  sink: JobSink,
  progress: Progress,
): Promise<Periods & { notes: string[] }> {
  if (flags.maxBytes !== undefined && !flags.summarize)
    throw new InputError('--max-bytes works only with --summarize. Listing jobs is free.');
  const span = spanOf(flags.days, periods, AS_FLAGS);
  optimizer.connect(connectionOf(flags));
  const listing = await (flags.summarize
    ? summarize(optimizer, flags, span, sink, progress)
    : list(optimizer, span, sink, progress));
  const { isWhole, ...read } = periodsListed(listing, span, periods);
  if (!isWhole) process.exitCode = EXIT.failure;
  return read;
}

function list(optimizer: Optimizer, period: Period, sink: JobSink, { signal, show, say }: Progress): Promise<Listing> {
  let hasSuggested = false;
  const onProgress = ({ jobs, share, isTooLarge }: ListingProgress): void => {
    show(`Listing jobs: ${counted(jobs, 'job')}, ${formatShare(share)}`);
    if (isTooLarge && !hasSuggested)
      say('This project seems too large to list. Use fewer --days, or add --summarize to see what a summary would cost.');
    hasSuggested ||= isTooLarge;
  };
  return optimizer.jobs.list(period, sink, { onProgress, signal });
}

async function summarize(
  optimizer: Optimizer,
  { maxBytes, pricePerTib = DEFAULT_PRICES.perTiB }: OnlineFlags,
  period: Period,
  sink: JobSink,
  { signal, show, say }: Progress,
): Promise<Listing> {
  const offer = await optimizer.jobs.offerSummary(period, signal);
  const estimate = `The summary query for ${offer.location} reads at most ${formatPriced(offer.estimatedBytes, pricePerTib)}`;
  if (maxBytes === undefined || maxBytes < offer.estimatedBytes)
    throw new InputError(
      `Nothing was run. ${estimate}. To run it, set a cap above that, such as --max-bytes ${formatBytes(offer.maxBytes).replace(/[ ,]/g, '')}.`,
    );
  say(`${estimate}. BigQuery stops it at ${formatPriced(maxBytes, pricePerTib)} billed. On a reservation it uses slots instead.`);
  show('Running the summary query');
  const onProgress = ({ share }: ListingProgress): void => show(`Reading the summary: ${formatShare(share)}`);
  return optimizer.jobs.runSummary({ ...offer, maxBytes }, sink, { onProgress, signal }).catch((error: unknown) => {
    // The error says how to stop a job that could not be cancelled.
    if (signal.aborted && error instanceof InputError) say(error.message);
    throw error;
  });
}
