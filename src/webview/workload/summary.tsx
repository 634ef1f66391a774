import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatPeriod } from '../../format/dates';
import { counted, formatBytes, formatDollars, formatShare, shown } from '../../format/figures';
import { sumOf } from '../../format/collections';
import type { Prices } from '../../format/prices';
import type { Spend, WorkloadReport } from '../../workload/report';
import { More, Prose } from '../parts';
import { useWorkload } from './context';
import { formatWhole, inCents, measureOf, SLOT_TIME } from './measure';
import { Money, Tile } from './pieces';

const TOP_QUERIES = 5;
const FIRST_NOTES = 5;
const WHAT_COUNTS = 'Costs are in US dollars, for jobs only. Storage, the free tier and discounts are not counted.';

export function titleOf({ period }: WorkloadReport): string {
  return period ? `BigQuery spend, ${formatPeriod(period)}` : 'BigQuery spend';
}

export function Summary({ source }: { source?: string }): JSX.Element {
  const { report, ask } = useWorkload();
  const { totals, period, prices, groups, otherGroups } = report;
  const { jobs, failedJobs, cacheHits, unpricedJobs, dollars, reservedDollars } = totals;
  const queries = groups.length + (otherGroups?.groups ?? 0);
  const measure = measureOf(totals);
  const topShare = (sumOf(groups.slice(0, TOP_QUERIES).map(measure.of)) ?? 0) / (measure.of(totals) ?? 0);
  const onDemand = inCents(dollars ?? 0) - inCents(reservedDollars ?? 0);
  return (
    <header>
      <div class="titles">
        <h1 tabIndex={-1}>{titleOf(report)}</h1>
        {ask && period && (
          <div class="actions">
            <button class="secondary" onClick={() => ask({ type: 'changePeriod' })}>
              Change period…
            </button>
          </div>
        )}
      </div>
      <p class="aside">
        {[source, period ? 'Times are in UTC' : jobs > 0 && 'These jobs have no times'].filter(Boolean).join(' · ')}
      </p>
      {jobs > 0 && (
        <dl class="tiles">
          <Tile
            label="Cost"
            notes={[
              !!reservedDollars && onDemand >= 0.005 && `${formatDollars(onDemand)} on demand`,
              !!reservedDollars && `${formatDollars(reservedDollars)} on reservations`,
              !reservedDollars && !!dollars && !unpricedJobs && 'All on demand',
              unpricedJobs > 0 && dollars !== undefined && `Unknown for ${counted(unpricedJobs, 'job')}`,
            ]}
          >
            <Money spend={totals} />
          </Tile>
          <Tile
            label="Jobs"
            notes={[
              failedJobs > 0 && `${formatWhole(failedJobs)} failed`,
              cacheHits > 0 && `${formatWhole(cacheHits)} from the cache`,
            ]}
          >
            {formatWhole(jobs)}
          </Tile>
          <Tile
            label="Different queries"
            notes={[
              groups.length > TOP_QUERIES &&
                topShare > 0 &&
                `${formatShare(topShare)} of the ${measure.noun} is in the top ${TOP_QUERIES}`,
            ]}
          >
            {formatWhole(queries)}
          </Tile>
          <UsageTiles
            spend={totals}
            prices={{
              perTiB: dollars === undefined ? undefined : prices.perTiB,
              perSlotHour: reservedDollars ? prices.perSlotHour : undefined,
            }}
          />
        </dl>
      )}
    </header>
  );
}

/** The notes say how far to trust the totals, so they are shown next to the totals. */
export function Notes(): JSX.Element | null {
  const { report } = useWorkload();
  const notes = report.totals.dollars === undefined ? report.notes : [...report.notes, WHAT_COUNTS];
  const [limit, setLimit] = useState(FIRST_NOTES);
  if (notes.length === 0) return null;
  return (
    <section class="notes aside" aria-label="Notes">
      <ul>
        {notes.slice(0, limit).map((note, index) => (
          <li key={index}>
            <Prose text={note} />
          </li>
        ))}
      </ul>
      <More count={notes.length} first={FIRST_NOTES} limit={limit} onLimit={setLimit} />
    </section>
  );
}

/** With `prices`, each says what its unit costs. */
export function UsageTiles({ spend: { bytesBilled, slotMs }, prices }: { spend: Spend; prices?: Partial<Prices> }): JSX.Element {
  // A price such as $0.048 has more than two decimals.
  const priced = (dollars: number | undefined, unit: string): string | undefined =>
    dollars?.toLocaleString('en-US', { style: 'currency', currency: 'USD', maximumFractionDigits: 6 }).concat(' per ', unit);
  return (
    <>
      <Tile label="Bytes billed" notes={[priced(prices?.perTiB, 'TiB on demand')]}>
        {shown(bytesBilled, formatBytes)}
      </Tile>
      <Tile label="Slot time" notes={[priced(prices?.perSlotHour, 'hour on a reservation')]}>
        {shown(slotMs, SLOT_TIME.format)}
      </Tile>
    </>
  );
}
