import { addTo, groupedBy, memoized, once } from '../../format/collections';
import type { Input, NameUse, Resolution } from './model';

/** Returns the uses that matter to a caller, from a list of uses that all have the same possible owners. */
export type UsePicker = (shared: NameUse[]) => NameUse[];

/** Up to this many uses or owners, a copy or a search is faster than sharing a list or building an index. */
const FEW = 24;

/**
 * The uses of names in a statement, in the order written. Without table metadata, many names may each belong to any of many
 * inputs. Those inputs share one list of the uses, so that the index does not grow with the number of pairs.
 */
export class UseIndex {
  readonly all: NameUse[];
  private readonly own = new Map<Input, NameUse[]>();
  private readonly shared = new Map<Input, NameUse[][]>();
  private readonly merged = new Map<Input, NameUse[]>();

  constructor({ uses }: Resolution) {
    this.all = [...uses.values()].sort(byPosition);
    const byOwners = groupedBy(
      this.all.filter(({ owner }) => owner.inputs.length > FEW),
      ({ owner }) => owner.inputs,
    );
    for (const use of this.all) {
      const { inputs } = use.owner;
      const list = inputs.length > FEW ? byOwners.get(inputs) : undefined;
      if (!list || list.length <= FEW) for (const input of inputs) addTo(this.own, input, use);
      else if (use === list[0]) for (const input of inputs) addTo(this.shared, input, list);
    }
  }

  of(input: Input, pick?: UsePicker): NameUse[] {
    const [own, shared] = [this.own.get(input) ?? [], this.shared.get(input)];
    if (!shared) return own;
    return pick ? inOrder(own, shared.map(pick)) : once(this.merged, input, () => inOrder(own, shared));
  }

  some(input: Input, test: (use: NameUse) => boolean): boolean {
    return [this.own.get(input) ?? [], ...(this.shared.get(input) ?? [])].some((uses) => uses.some(test));
  }

  ofColumn(input: Input, key: string): NameUse[] {
    const [own, shared] = [withKey(this.own.get(input) ?? [], key), this.shared.get(input)];
    return shared
      ? inOrder(
          own,
          shared.map((uses) => withKey(uses, key)),
        )
      : own;
  }
}

function byPosition(first: NameUse, second: NameUse): number {
  return first.path.start - second.path.start;
}

function inOrder(own: NameUse[], shared: NameUse[][]): NameUse[] {
  return own.concat(...shared).sort(byPosition);
}

function withKey(uses: NameUse[], key: string): NameUse[] {
  return uses.length > FEW ? (usesByColumn(uses).get(key) ?? []) : uses.filter((use) => columnKeyIn(use) === key);
}

const usesByColumn = memoized((uses: NameUse[]) => groupedBy(uses, columnKeyIn));

function columnKeyIn({ kind, name }: NameUse): string | undefined {
  return kind === 'column' ? name.key : kind === 'row' ? '' : undefined;
}
