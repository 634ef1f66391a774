import { compareTexts, once } from '../format/collections';
import type { Prices } from '../format/prices';
import { modelNameOf } from './attribution';
import type { History } from './history';
import { weightOf } from './ranking';
import type { Breakdown, WorkloadReport } from './report';
import { Tally, type Entry } from './tally';

/** A label can differ in every job. Past this many names, the cheaper half is forgotten. */
const MOST_NAMES = 40_000;
const FEWEST_LISTED = 100;
export const GROUPS_OF_EACH = 5;

type Kind = 'models' | 'users' | 'labels' | 'tables';

/** Adds up the cost of runs by model, user, label and table. */
export class Breakdowns {
  private readonly lines: Record<Kind, Lines>;

  constructor(
    private readonly history: History,
    private readonly prices: Prices,
  ) {
    const { rows } = history;
    this.lines = {
      models: new Lines((number) => [history.ledger.modelOf(number) ?? []].flat().map(({ id }) => modelNameOf(id))),
      users: new Lines((number) => [rows.traits[number]?.user ?? []].flat()),
      labels: new Lines((number) => rows.labelPairsOf(number).map(([key, value]) => `${key}=${value}`)),
      tables: new Lines((number) => rows.tablesOf(number)),
    };
  }

  /** `group` is 0 if the report does not list the group. A child job inherits a missing model, user or label from its script. */
  add(row: number, group: number): void {
    const { history, lines } = this;
    const { model, traits, labels, tables } = history.rows.integers;
    const weight = weightOf(history, row, this.prices);
    const entry = history.ledger.entryOf(row);
    const parent = history.ledger.parentOf(row) ?? 0;
    lines.models.add(model.get(row) || model.get(parent), entry, weight, group);
    lines.users.add(traits.get(history.rows.traitsOf(row).user ? row : parent), entry, weight, group);
    lines.labels.add(labels.get(row) || labels.get(parent), entry, weight, group);
    lines.tables.add(tables.get(row), entry, weight, group);
  }

  finish(most: number): Pick<WorkloadReport, Kind> {
    const { history, prices, lines } = this;
    const listOf = (kind: Kind): Breakdown[] =>
      [...lines[kind].named()]
        .map(([name, line]) => ({ name, line, dollars: line.tally.knownDollars(prices) }))
        .sort((one, other) => other.dollars - one.dollars || heavier(one.line, other.line) || compareTexts(one.name, other.name))
        .slice(0, Math.max(most, FEWEST_LISTED))
        .map(({ name, line: { tally, groups } }) => ({
          name,
          runs: tally.runs,
          ...tally.spend(prices),
          groups: Array.from(groups ?? [], ([group, { weight }]) => ({ key: history.ledger.grouping.keyOf(group), weight }))
            .sort((one, other) => heavier(one, other) || compareTexts(one.key, other.key))
            .slice(0, GROUPS_OF_EACH)
            .map(({ key }) => key),
        }));
    return { models: listOf('models'), users: listOf('users'), labels: listOf('labels'), tables: listOf('tables') };
  }
}

function heavier(one: { weight: number }, other: { weight: number }): number {
  return Math.fround(other.weight) - Math.fround(one.weight);
}

class Line {
  readonly tally = new Tally();
  weight = 0;
  groups?: Map<number, { weight: number }>;

  weigh(group: number, weight: number): void {
    const known = (this.groups ??= new Map<number, { weight: number }>()).get(group);
    if (known) known.weight += weight;
    else this.groups.set(group, { weight });
  }
}

/** Sums by the number of a whole list of names, and only later by each name, because many jobs share the same list. */
class Lines {
  private readonly byNumber = new Map<number, Line>();
  private byName = new Map<string, Line>();

  constructor(private readonly namesOf: (number: number) => string[]) {}

  add(number: number, entry: Entry, weight: number, group: number): void {
    if (number === 0) return;
    let line = this.byNumber.get(number);
    if (!line) {
      if (this.byNumber.size === MOST_NAMES / 10) this.named();
      this.byNumber.set(number, (line = new Line()));
    }
    line.tally.add(entry);
    line.weight += weight;
    if (group) line.weigh(group, weight);
  }

  named(): Map<string, Line> {
    for (const [number, part] of this.byNumber)
      for (const name of this.namesOf(number)) {
        const line = once(this.byName, name, () => new Line());
        line.tally.merge(part.tally);
        line.weight += part.weight;
        for (const [group, { weight }] of part.groups ?? []) line.weigh(group, weight);
      }
    this.byNumber.clear();
    if (this.byName.size > MOST_NAMES)
      this.byName = new Map([...this.byName].sort((one, other) => heavier(one[1], other[1])).slice(0, MOST_NAMES / 2));
    return this.byName;
  }
}
