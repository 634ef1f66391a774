import { compareTexts } from '../format/collections';
import type { Prices } from '../format/prices';
import { Calendar, isWithin } from './calendar';
import { editOf, type Edit } from './edits';
import type { History } from './history';
import type { Compared } from './periods';
import { GroupSum } from './group-sum';
import { heaviestOf, weightOf } from './ranking';
import type { Change, Changes, Period, QueryGroup, Spend } from './report';
import { statementsAmong, type GroupRuns, type Version } from './statements';
import { dollarsOf, Tally } from './tally';

/** A smaller change of a statement's own cost is noise. */
const LEAST_SHARE = 0.2;
/** A change is also noise if it is below both this share of the period's cost and this many dollars. */
const [LEAST_SHARE_OF_ALL, LEAST_DOLLARS] = [0.005, 5];
const FEW_RUNS = 2;
const MOST_CANDIDATES = 1000;
const MOST_CHANGES = 100;

export interface ChangeOptions extends Compared {
  prices: Prices;
  /** The report's period, which savings are calculated for. */
  period: Period;
  fileOf?: (group: QueryGroup) => string | undefined;
}

/** Arrays indexed by group. There may be a million groups, so everything else is calculated only for the candidates. */
interface Sums {
  /** The group's weight in the two compared periods and the report's period. */
  all: Float64Array;
  lastRows: Int32Array;
}

/** `replaced` has the keys of the groups that an edit has replaced, whether or not the edit changed the cost. */
export function changesOf(history: History, options: ChangeOptions): { changes: Changes; replaced: Set<string> } {
  const { before, after, prices } = options;
  const { sums, totals, largest } = sumsOf(history, options);
  const least = Math.min(LEAST_SHARE_OF_ALL * largest, LEAST_DOLLARS);
  const noCalendar = new Calendar(undefined, false);
  const timeOf = (row: number): number => history.rows.timeOf(row) || Infinity;
  const texts = candidatesOf(history, sums, least).map((number): GroupRuns => {
    const runs = history.ledger.rowsOf(number);
    const first = runs.reduce((earliest, row) => (timeOf(row) < timeOf(earliest) ? row : earliest));
    // The first and last runs are enough to describe a group, which saves summing all of its runs.
    const ends = new GroupSum(history, prices, noCalendar);
    for (const row of new Set([first, sums.lastRows[number] ?? 0])) ends.add(row);
    return { group: ends.group(), runs };
  });
  const all = statementsAmong(history, texts, options.fileOf);
  const statements = all
    .map((versions) => movementOf(history, versions, options, least))
    .filter(({ size }) => size > 0)
    .sort((one, other) => Math.fround(other.size) - Math.fround(one.size) || compareTexts(one.key, other.key))
    .slice(0, MOST_CHANGES)
    .map((movement) => changeOf(history, movement, options));
  const replaced = new Set(all.flatMap((versions) => textsOf(versions.slice(0, -1)).map(({ group }) => group.key)));
  return { changes: { before, after, totals, statements }, replaced };
}

/** `largest` is the weight of the heavier period. */
function sumsOf(history: History, options: ChangeOptions): { sums: Sums; totals: Changes['totals']; largest: number } {
  const { ledger, rows } = history;
  const { period, prices } = options;
  const size = ledger.grouping.size + 1;
  const sums = { all: new Float64Array(size), lastRows: new Int32Array(size) };
  const before = { period: options.before, tally: new Tally(), weight: 0 };
  const after = { period: options.after, tally: new Tally(), weight: 0 };
  for (let row = 1; row <= history.size; row++) {
    const time = rows.timeOf(row);
    if (!ledger.isRun(row) || Number.isNaN(time)) continue;
    const group = ledger.grouping.groups[row] ?? 0;
    const weight = weightOf(history, row, prices);
    const side = isWithin(time, before.period) ? before : isWithin(time, after.period) ? after : undefined;
    if (side) {
      side.tally.add(ledger.entryOf(row));
      side.weight += weight;
    }
    if (side || isWithin(time, period)) sums.all[group] = (sums.all[group] ?? 0) + weight;
    if (!(time <= rows.timeOf(sums.lastRows[group] ?? 0))) sums.lastRows[group] = row;
  }
  const totals = { before: before.tally.spend(prices), after: after.tally.spend(prices) };
  return { sums, totals, largest: Math.max(before.weight, after.weight) };
}

/**
 * Returns the most expensive groups, and the groups with the same model or destination, because a fix may have made a query
 * cheap.
 */
function candidatesOf({ ledger, rows }: History, { all, lastRows }: Sums, least: number): number[] {
  const hashOf = (group: number): number => ledger.grouping.hashOf(group);
  const heaviest = heaviestOf(all, MOST_CANDIDATES, hashOf);
  const { model, destination } = rows.integers;
  const large = heaviest.filter((group) => (all[group] ?? 0) >= least).map((group) => lastRows[group] ?? 0);
  const places = new Set(large.flatMap((row) => [model.get(row), destination.get(row)]).filter(Boolean));
  const isNear = (row: number): boolean => places.has(model.get(row)) || places.has(destination.get(row));
  const near = heaviestOf(all, MOST_CANDIDATES, hashOf, (group) => isNear(lastRows[group] ?? 0));
  return [...new Set([...heaviest, ...near])].sort((one, other) => hashOf(one) - hashOf(other));
}

interface Movement {
  key: string;
  versions: Version[];
  /** The change between the periods, or 0 if it is noise. */
  difference: number;
  edit?: Edit;
  editMatters: boolean;
  size: number;
}

function movementOf(history: History, versions: Version[], options: ChangeOptions, least: number): Movement {
  const weighed = (period: Period): Weighed => weighedIn(history, versions, period, options.prices);
  const [before, after] = [weighed(options.before), weighed(options.after)];
  const moved = after.weight - before.weight;
  const isLarge = Math.abs(moved) >= Math.max(least, LEAST_SHARE * before.weight);
  // If one period has many more jobs of unknown cost, the difference comes from the export and is not real.
  const isUneven = Math.abs(after.unpriced / after.runs - before.unpriced / before.runs) >= LEAST_SHARE;
  const isNoise = !isLarge || isUneven || isUsual(before, after, weighed({ startMs: -Infinity, endMs: options.after.startMs }));
  const edit = editOf(history, versions, options.prices, options.period);
  // If the old version last ran before both periods, the new version has no earlier cost to compare with.
  const difference = isNoise || (edit?.saving && before.runs === 0) ? 0 : moved;
  const { perRun, dollars = 0 } = edit ?? {};
  const editMatters =
    !!perRun && Math.abs(dollars) >= least && Math.abs(perRun.after - perRun.before) > LEAST_SHARE * perRun.before;
  const size = Math.max(Math.abs(difference), editMatters ? Math.abs(dollars) : 0);
  return { key: versions[0]?.main.group.key ?? '', versions, difference, edit, editMatters, size };
}

interface Weighed {
  runs: number;
  unpriced: number;
  weight: number;
}

function weighedIn(history: History, versions: Version[], period: Period, prices: Prices): Weighed {
  const found = { runs: 0, unpriced: 0, weight: 0 };
  for (const { runs } of textsOf(versions))
    for (const row of runs) {
      if (!isWithin(history.rows.timeOf(row), period)) continue;
      const entry = history.ledger.entryOf(row);
      found.runs += entry.runs;
      if (Number.isNaN(dollarsOf(entry, prices))) found.unpriced += entry.runs;
      found.weight += weightOf(history, row, prices);
    }
  return found;
}

/** One or two runs can differ from the previous ones by chance, so they must also differ from the average of all earlier runs. */
function isUsual(before: Weighed, after: Weighed, earlier: Weighed): boolean {
  const usual = (earlier.weight / earlier.runs) * after.runs;
  return after.runs === before.runs && after.runs <= FEW_RUNS && Math.abs(after.weight - usual) < LEAST_SHARE * usual;
}

function changeOf(history: History, { versions, difference, edit, editMatters }: Movement, options: ChangeOptions): Change {
  const before = spendIn(history, versions, options.before, options.prices);
  const after = spendIn(history, versions, options.after, options.prices);
  const groups = textsOf(versions.toReversed()).map(({ group }) => group);
  const isNew = difference > 0 && groups.every(({ firstMs = 0 }) => firstMs >= options.before.endMs);
  const isGone = difference < 0 && groups.every(({ lastMs = 0 }) => lastMs < options.after.startMs);
  return {
    kind: isNew ? 'new' : isGone ? 'gone' : (difference || (edit?.dollars ?? 0)) > 0 ? 'grown' : 'shrunk',
    title: groups[0]?.title ?? '',
    groups: groups.map(({ key }) => key),
    before,
    after,
    isEditOnly: difference === 0 || undefined,
    editedMs: edit?.editedMs,
    perRun: edit?.perRun,
    saving: editMatters ? edit?.saving : undefined,
  };
}

function spendIn({ ledger }: History, versions: Version[], period: Period, prices: Prices): Spend & { runs: number } {
  const tally = new Tally();
  let runs = 0;
  for (const { main, companions } of versions)
    for (const text of [main, ...companions])
      for (const row of text.runs) {
        if (!ledger.isIn(row, period)) continue;
        const entry = ledger.entryOf(row);
        tally.add(entry);
        if (text === main) runs += entry.runs;
      }
  return { runs, ...tally.spend(prices) };
}

function textsOf(versions: Version[]): GroupRuns[] {
  return versions.flatMap(({ main, companions }) => [main, ...companions]);
}
