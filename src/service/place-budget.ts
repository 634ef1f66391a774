import { once } from '../format/collections';
import type { RewriteName } from '../rewrites';
import type { Unit } from '../semantics/script';
import type { RewriteRefusal } from './rewrites';

/** Each attempt may read the whole statement, so trying every place would take quadratic time. */
const MOST_PLACES = 100;

/** Limits the places that one request tries in each statement, and says where it stopped. */
export class PlaceBudget {
  private readonly tried = new Map<Unit, Set<number>>();
  private readonly firstSkipped = new Map<Unit, number>();

  /** Without a name, the budget is for all rewrites except the split. */
  constructor(private readonly name?: RewriteName) {}

  /** Attempts with the same `place` count once. `offset` is the position to report if this attempt is skipped. */
  allows(unit: Unit, place: number, offset = place): boolean {
    const places = once(this.tried, unit, () => new Set<number>());
    if (places.size < MOST_PLACES) places.add(place);
    if (!places.has(place)) once(this.firstSkipped, unit, () => offset);
    return places.has(place);
  }

  refusals(): RewriteRefusal[] {
    const { name } = this;
    const message = `Only the first ${MOST_PLACES} places of this statement were tried. To try this place or a later one, choose its line.`;
    return [...this.firstSkipped.values()].map((offset) => ({ name, offset, code: 'too-many-places', message }));
  }
}
