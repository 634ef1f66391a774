import { addTo, once } from '../../format/collections';
import type { Origin, Scan, Traced, Value, Work } from './model';
import type { ScanChoices } from './scans';

/** Compares a plan's variables with the statement's values, by the columns that both come from. */
export class Columns {
  /** Columns that joins make equal. BigQuery may use any of them for another. */
  private readonly equals = new Map<Origin, Set<Origin>>();
  private readonly keysByScan = new Map<Scan, Origin[]>();
  private known = { version: -1, sets: new Map<Traced, Set<Set<Origin> | undefined>>() };

  constructor(
    private readonly choices: ScanChoices,
    works: Work[],
  ) {
    for (const pair of works.flatMap(({ join }) => join?.pairs ?? [])) {
      const sets = new Set(pair.flat().map((origin) => once(this.equals, origin, () => new Set([origin]))));
      const [largest, ...others] = [...sets].sort((first, second) => second.size - first.size);
      for (const origin of others.flatMap((set) => [...set])) if (largest) this.equals.set(origin, largest.add(origin));
    }
    for (const origin of this.equals.keys()) addTo(this.keysByScan, origin.scan, origin);
  }

  /**
   * Whether a variable can match a value. A variable that the plan does not trace matches any. `takesAnyName` lets a view
   * rename it.
   */
  isValue(traced: Traced, value: Value, takesAnyName = false): boolean {
    return traced.every((each) => value.some((origin) => this.isColumn(each, origin, takesAnyName)));
  }

  /** Whether joins make some variables equal to each other, and to one of `through` if that is given. */
  areLinked(variables: Traced[], through?: Value): boolean {
    const [one, other = one] = variables.filter(({ length }) => length > 0).map((traced) => this.equalsOf(traced));
    const sets = through?.map((origin) => this.equals.get(origin)) ?? [...(one ?? [])];
    return sets.some((set) => set && one?.has(set) && other?.has(set));
  }

  private isColumn({ read, column }: Traced[number], { scan, column: written }: Origin, takesAnyName: boolean): boolean {
    if (!this.choices.of(read).has(scan)) return false;
    if (written === '*' || column === written || column.startsWith(`${written}.`) || written.startsWith(`${column}.`))
      return true;
    return this.choices.isView(scan) && (takesAnyName || column.endsWith(`.${written}`));
  }

  private equalsOf(traced: Traced): Set<Set<Origin> | undefined> {
    const { choices } = this;
    const originsOf = (each: Traced[number]): Origin[] =>
      [...choices.of(each.read)].flatMap(
        (scan) => this.keysByScan.get(scan)?.filter((key) => this.isColumn(each, key, false)) ?? [],
      );
    if (this.known.version !== choices.version) this.known = { version: choices.version, sets: new Map() };
    return once(this.known.sets, traced, () => new Set(traced.flatMap(originsOf).map((origin) => this.equals.get(origin))));
  }
}
