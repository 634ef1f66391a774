import { HOUR_MS } from '../../format/dates';
import { sum } from '../../format/collections';
import { counted, formatDollars, GIB } from '../../format/figures';
import { bytesRead, LARGEST_RESERVATION, memoryOf } from '../../rules/bi-engine/memory';
import { biEngineUnsupported } from '../../rules/bi-engine/unsupported';
import { isWorthwhile, type Advice, type Context } from './context';
import { spentOn, type Read } from './reads';
import { writeCountOf } from './usage';

/** The US list price. */
const DOLLARS_PER_GIB_HOUR = 0.0416;
/** The scans must cost this many times the memory. */
const LEAST_GAIN = 2;
/** After a write, the table is read into memory again. */
const LEAST_RUNS_PER_WRITE = 10;

/**
 * Suggests BI Engine for on-demand aggregates that run so often that keeping their columns in memory costs less than scanning
 * them.
 */
export function biEngineAdvice(table: string, reads: Read[], context: Context): Advice | undefined {
  const { usage, report } = context;
  if (!report.period) return undefined;
  const hours = Math.max(24, (report.period.endMs - report.period.startMs) / HOUR_MS);
  const priceOf = (bytes: number): number => Math.ceil(bytes / GIB) * hours * DOLLARS_PER_GIB_HOUR;
  const needOf = ({ semantics, group }: Read): number =>
    Math.max(bytesRead(memoryOf(semantics), 'most'), usage.of(group).mostBytes);
  const served = reads.filter(
    (read) => isAccelerated(read, context) && needOf(read) > 0 && read.dollars > priceOf(needOf(read)) / 10,
  );

  // Queries may share columns, so the table's size bounds the sum.
  const bytes = Math.min(sum(served.map(needOf)), served[0]?.metadata?.bytes ?? Infinity);
  const dollars = spentOn(served);
  const scans = sum(served.map(({ group }) => usage.of(group).scans));
  const price = priceOf(bytes);
  const isSteady = scans >= LEAST_RUNS_PER_WRITE * writeCountOf(usage.writesTo(table));
  if (!isSteady || bytes > LARGEST_RESERVATION || dollars < price * LEAST_GAIN || !isWorthwhile(dollars - price, context))
    return undefined;
  const size = `${Math.ceil(bytes / GIB)} GiB`;
  return {
    kind: 'bi-engine',
    table,
    title: `Reserve ${size} of BI Engine`,
    reason: `${counted(scans, 'run')} aggregated this table, and the columns that they use fit in about ${size}. With on-demand pricing, data that BI Engine reads from memory is not billed. Add this table to the reservation's preferred tables. BI Engine cannot be used if the table has row-level security.`,
    groups: served.map(({ group }) => group),
    saving: {
      dollars: dollars - price,
      accuracy: 'at most',
      how: `The runs cost ${formatDollars(dollars)}, minus ${formatDollars(price)} for ${size} over ${counted(Math.round(hours), 'hour')} at the US list price of $${DOLLARS_PER_GIB_HOUR} per GiB and hour.`,
    },
  };
}

function isAccelerated({ semantics, group, isAlone }: Read, { usage }: Context): boolean {
  const isAggregate = semantics.selects.some(({ node }) => semantics.isAggregated(node));
  const isPlain = semantics.node.kind === 'query-statement' && !group.destination && semantics.all('join').length === 0;
  return isAlone && isPlain && isAggregate && !usage.of(group).isReserved && biEngineUnsupported.check(semantics).length === 0;
}
