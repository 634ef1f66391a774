import { compareTexts } from '../format/collections';
import type { Prices } from '../format/prices';
import { stableName } from '../jobs/history/stable-name';
import { elapsedOf } from '../jobs/job';
import { modelNameOf } from './attribution';
import type { Calendar } from './calendar';
import type { History } from './history';
import type { PastRun, QueryGroup } from './report';
import { known } from './store/columns';
import type { Rows } from './store/rows';
import { dollarsOf, Tally } from './tally';
import { titleOf, withoutComments, writtenBy } from './titles';

const MOST_USERS = 10;
const MOST_TABLES = 100;

/** Adds up a group's runs, and builds its entry in the report. */
export class GroupSum {
  private readonly tally = new Tally();
  private readonly trend: Float64Array;
  private readonly users = new Map<string | undefined, { dollars: number }>();
  private readonly tableLists = new Set<number>();
  private readonly onDemand = { runs: 0, bytesBilled: 0 };
  private failedRuns = 0;
  private spilledBytes = NaN;
  private readonly first = new Best();
  private readonly last = new Best();
  private readonly worst = new Best();
  /** The last runs that have SQL, a model and a destination. */
  private readonly withText = new Best();
  private readonly withModel = new Best();
  private readonly withDestination = new Best();

  constructor(
    private readonly history: History,
    private readonly prices: Prices,
    private readonly calendar: Calendar,
  ) {
    this.trend = new Float64Array(calendar.size);
  }

  add(row: number): void {
    const { ledger, rows, samples } = this.history;
    const { query, tables, destination, model } = rows.integers;
    const entry = ledger.entryOf(row);
    const { user, state, isCacheHit } = rows.traitsOf(row);
    const dollars = dollarsOf(entry, this.prices) || 0;
    const time = rows.timeOf(row);
    this.tally.add(entry);
    const point = this.calendar.pointOf(time);
    if (point < this.trend.length) this.trend[point] = (this.trend[point] ?? 0) + dollars;
    const spent = this.users.get(user);
    if (spent) spent.dollars += dollars;
    else this.users.set(user, { dollars });
    if (this.tableLists.size < 10 * MOST_TABLES) this.tableLists.add(tables.get(row));
    if (state === 'failed') this.failedRuns += entry.runs;
    else if (!entry.isReserved && !isCacheHit && entry.bytesBilled > 0) {
      this.onDemand.runs += entry.runs;
      this.onDemand.bytesBilled += entry.bytesBilled;
    }
    const spilled = rows.figures.spilledBytes.at(row);
    if (spilled >= 0) this.spilledBytes = (this.spilledBytes || 0) + spilled;

    const when = time || 0;
    this.first.offer(rows, row, -(rows.figures.firstMs.at(row) || time || Infinity), 0);
    this.last.offer(rows, row, when, 0);
    if (query.get(row)) this.withText.offer(rows, row, ledger.grouping.isWhole(query.get(row)) ? 1 : 0, when);
    if (model.get(row) || model.get(ledger.parentOf(row) ?? 0)) this.withModel.offer(rows, row, when, 0);
    if (destination.get(row)) this.withDestination.offer(rows, row, when, 0);
    const harm = dollars || (entry.slotMs || 0) * 1e-15;
    // A row that sums several jobs cannot be the worst run.
    if (!rows.integers.runs.get(row) && harm >= this.worst.score)
      this.worst.offer(rows, row, harm, samples.hasPlan(row) ? Infinity : when);
  }

  group(): QueryGroup {
    const { history, prices, tally, first, last, withText, worst } = this;
    const { ledger, rows } = history;
    const job = history.record(withText.row || last.row);
    const code = withoutComments(job.sql ?? '');
    const modelId = history.modelOf(this.withModel.row)?.id;
    const model = modelId && modelNameOf(modelId);
    const destination = rows.names.get(rows.integers.destination.get(this.withDestination.row)) || writtenBy(code);
    return {
      key: ledger.groupKeyOf(last.row),
      title: titleOf(job, code, model, destination),
      sql: job.sql,
      isSqlCut: (job.sql !== undefined && !ledger.grouping.isWhole(rows.integers.query.get(withText.row))) || undefined,
      runs: tally.runs,
      failedRuns: this.failedRuns,
      ...tally.spend(prices),
      reservedDollars: tally.reservedDollars(prices),
      onDemand: this.onDemand.runs > 0 ? this.onDemand : undefined,
      spilledBytes: known(this.spilledBytes),
      firstMs: rows.figures.firstMs.get(first.row) ?? known(rows.timeOf(first.row)),
      lastMs: known(rows.timeOf(last.row)),
      model,
      modelId,
      destination: destination && stableName(destination),
      tables: [...new Set([...this.tableLists].flatMap((list) => rows.tablesOf(list)))].sort().slice(0, MOST_TABLES),
      users: [...this.users]
        .sort(([name = '', one], [otherName = '', other]) => other.dollars - one.dollars || compareTexts(name, otherName))
        .flatMap(([user]) => user ?? [])
        .slice(0, MOST_USERS),
      trend: [...this.trend],
      worstRun: worst.row ? pastRunOf(history, worst.row, prices) : undefined,
      findings: [],
    };
  }
}

function pastRunOf(history: History, row: number, prices: Prices): PastRun {
  const job = history.rows.read(row);
  const { id, project, location, user, startMs = job.createdMs } = job;
  return {
    key: history.keyOf(row),
    id,
    project,
    location,
    user,
    startMs,
    elapsedMs: elapsedOf(job),
    ...history.ledger.spendOf([row], prices),
  };
}

/** Keeps the row with the highest score. Ties are broken by the row's key, so the order of the input does not matter. */
class Best {
  row = 0;
  score = -Infinity;
  private tieScore = -Infinity;

  offer({ ids }: Rows, row: number, score: number, tieScore: number): void {
    if ((score - this.score || tieScore - this.tieScore || ids.hashOf(row) - ids.hashOf(this.row)) < 0) return;
    this.row = row;
    this.score = score;
    this.tieScore = tieScore;
  }
}
