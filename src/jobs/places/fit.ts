import { groupedBy } from '../../format/collections';
import { Columns } from './columns';
import type { PlanStep, Span, TableRead, Traced, Value, Work } from './model';
import type { ScanChoices } from './scans';

/** The joins that each kind of step can come from. BigQuery swaps sides, and makes an outer join inner where a filter allows. */
const WRITTEN_AS: Record<string, RegExp | undefined> = {
  UNKNOWN: /./,
  INNER: /./,
  CROSS: /./,
  LEFT: /LEFT|RIGHT|FULL|ANY/,
  RIGHT: /LEFT|RIGHT|FULL|ANY/,
  FULL: /FULL|ANY/,
  SEMI: /ANY|INNER|COMMA/,
  ANTI: /ANY|LEFT|RIGHT/,
};

/** A step lists at most this many keys. */
const MOST_LISTED = 16;

/** One way to match the two sides of a step with the two sides of a join. */
interface Orientation {
  isSwapped: boolean;
  /** How many of the step's keys then match the join's keys. */
  keys: number;
  isInOrder: boolean;
}

export function hasTracedKey({ pairs }: NonNullable<PlanStep['join']>): boolean {
  return pairs.some((pair) => pair.every(({ length }) => length > 0));
}

/** Decides whether a step of the plan can match some work in the statement, and how well. */
export class Fit {
  readonly columns: Columns;
  /** How often a step has been compared with a work. */
  comparisons = 0;
  private readonly isOnlyJoin: boolean;
  private readonly worksByKind: Map<Work['kind'], Work[]>;

  constructor(
    private readonly choices: ScanChoices,
    works: Work[],
    steps: PlanStep[],
  ) {
    this.isOnlyJoin = [works, steps].every((all) => all.filter(({ kind }) => kind === 'join').length === 1);
    this.worksByKind = groupedBy(works, ({ kind }) => kind);
    this.columns = new Columns(choices, works);
  }

  /**
   * Returns undefined if the step cannot match the work. Otherwise returns scores to compare in order, where larger is better.
   */
  of(step: PlanStep, work: Work): number[] | undefined {
    this.comparisons++;
    return step.join ? this.ofJoin(step, step.join, work) : this.ofOther(step, work);
  }

  orientationsOf({ type, pairs }: NonNullable<PlanStep['join']>, work: Work): Orientation[] {
    const { choices } = this;
    const written = work.join?.type ?? '';
    const isSided = /LEFT|RIGHT/.test(type) && /LEFT|RIGHT/.test(written) && pairs.length > 0;
    const orientationOf = (isSwapped: boolean): Orientation => {
      const fits = (pair: [Traced, Traced]): boolean => {
        const [near = [], far = []] = isSwapped ? pair.toReversed() : pair;
        // A view may rename its key, so it is enough to know whose rows one side has.
        const isAnchored =
          this.isOnlyJoin || pair.flat().some(({ read }) => !choices.mayBeInView(read) || choices.of(read).size === 1);
        return (
          work.join?.pairs.some(
            ([left, right]) => this.columns.isValue(near, left, isAnchored) && this.columns.isValue(far, right, isAnchored),
          ) === true
        );
      };
      return { isSwapped, keys: pairs.filter(fits).length, isInOrder: !isSided || isSwapped === (type !== written) };
    };
    // An outer join lists the key of its left side first, but a match with reversed keys is better than no match.
    const inOrder = isSided ? orientationOf(type !== written) : undefined;
    return inOrder?.keys ? [inOrder] : [false, true].map(orientationOf);
  }

  hasAllKeys({ join }: PlanStep, work: Work): boolean {
    return join !== undefined && this.orientationsOf(join, work).some(({ keys }) => keys === join.pairs.length);
  }

  /** Whether each side of a step is exactly one side of the join. That is the case unless BigQuery reordered the joins. */
  hasSameSides({ join }: PlanStep, work: Work): boolean {
    const [sides, spans] = [join?.sides, work.join?.sides];
    const lieOn = (order: Span[]): boolean => order.every((span, side) => this.choices.areExactly(sides?.[side] ?? [], span));
    return sides !== undefined && spans !== undefined && (lieOn(spans) || lieOn(spans.toReversed()));
  }

  private ofJoin(step: PlanStep, join: NonNullable<PlanStep['join']>, work: Work): number[] | undefined {
    const { choices } = this;
    const { type, pairs, sides } = join;
    const written = work.join;
    if (!written || !WRITTEN_AS[type]?.test(written.type)) return undefined;
    if (!join.mayHideKeys && (pairs.length > 0 ? written.pairs.length === 0 : written.needsKeys)) return undefined;
    // A plan may name no tables at all. If there is only one join, it must be the match.
    if (this.isOnlyJoin && step.possibleReads.length === 0) return [];
    const [left, right] = written.sides;
    const orientations = this.orientationsOf(join, work);
    const own = Math.max(...orientations.map(({ keys }) => keys));
    const isInOrder = orientations.some((orientation) => orientation.isInOrder && orientation.keys === own);
    if (own < pairs.length) {
      // The other keys must follow from the statement's equalities, and one of them from this join's.
      const isImplied = (): boolean =>
        this.bridges(step, work) && pairs.some((pair) => this.columns.areLinked(pair, written.pairs.flat(2)));
      if (own === 0 && (/LEFT|RIGHT|FULL/.test(type) || !isImplied())) return undefined;
      if (!pairs.every((pair) => pair.flat().length === 0 || this.columns.areLinked(pair))) return undefined;
    }
    const isEmpty = ({ from, to }: Span): boolean => from === to;
    if (!written.sides.every((side) => isEmpty(side) || choices.reach(step.possibleReads, side))) return undefined;
    const lies = (one: Span, other: Span, test: (reads: TableRead[], span: Span) => boolean): boolean =>
      sides !== undefined && test(sides[0], one) && test(sides[1], other);
    const eitherWay = (test: (reads: TableRead[], span: Span) => boolean): boolean =>
      lies(left, right, test) || lies(right, left, test);
    const isTraced = hasTracedKey(join);
    const isExact = !isTraced && this.hasSameSides(step, work);
    if (!isTraced && !isExact) {
      // Without a key to compare, at least one side of the step must be a side of the join.
      const isSide = (reads: TableRead[]): boolean => written.sides.some((span) => choices.areWithin(reads, span));
      const isParted = eitherWay((reads, span) => (reads.length === 0 ? isEmpty(span) : choices.reach(reads, span)));
      if (sides ? !isParted || !sides.some(isSide) : !choices.areWithin(step.reads, work)) return undefined;
      // Only the names of the keys distinguish a join of views from a join inside a view.
      if (pairs.flat(2).length === 0 && step.possibleReads.every((read) => choices.mayBeInView(read)) && choices.hasViews)
        return undefined;
    }
    const isCovered = !isTraced && (isExact || choices.cover(step.possibleReads, work));
    const isSameType = written.type === type || (/INNER|CROSS|COMMA/.test(written.type) && /INNER|CROSS/.test(type));
    const isAlike = isSameType || (written.type === 'ANY' ? /SEMI|ANTI/.test(type) : `${written.type} ${type}` === 'RIGHT LEFT');
    return [own, isInOrder, isAlike, isExact, written.pairs.length === pairs.length, isCovered].map(Number);
  }

  /** Whether the two ends of one of a join's equalities lie on the two sides of a step. */
  private bridges({ join }: PlanStep, work: Work): boolean {
    const [one = [], other = []] = join?.sides ?? [];
    const isOn = (reads: TableRead[], value: Value): boolean =>
      value.some(({ scan }) => reads.some((read) => this.choices.of(read).has(scan)));
    return (
      work.join?.pairs.some(
        ([left, right]) => (isOn(one, left) && isOn(other, right)) || (isOn(one, right) && isOn(other, left)),
      ) === true
    );
  }

  private ofOther(step: PlanStep, work: Work): number[] | undefined {
    const { choices } = this;
    const { kind, keys, functions, operands, limit, reads } = step;
    if (!choices.areWithin(reads, work)) return undefined;
    if (work.to > work.from ? !choices.reach(step.possibleReads, work) : reads.length > 0) return undefined;
    const isExact = choices.areExactly(reads, work);
    // A view adds steps of its own, so a step that reads from a view must match in every known detail.
    const isOverView = reads.some((read) => choices.mayBeInView(read));
    const hasSameLimit = limit !== undefined && limit === work.limit;
    const named = functions.filter((name) => name !== 'ANY_VALUE');
    const shared = work.functions ? named.filter((name) => work.functions?.includes(name)).length : named.length;
    const hasSameCount =
      work.keys === undefined || Math.min(work.keys.length, MOST_LISTED) === Math.min(keys.length, MOST_LISTED);
    if (named.length > 0 && shared === 0 && (kind === 'window' || isOverView || work.functions?.length === 0)) return undefined;
    if (kind === 'sort' && keys.length === 0) return hasSameLimit ? [Number(isExact)] : undefined;
    // A step may omit its keys. That does not matter if the statement has no other work of the same kind.
    if (
      kind !== 'sort' &&
      keys.length === 0 &&
      isExact &&
      !isOverView &&
      this.worksByKind.get(kind)?.length === 1 &&
      (shared > 0 || named.length === 0)
    )
      return [];

    const allowed = [...(work.keys ?? []), ...(work.extraKeys ?? [])];
    const otherKeys = keys.filter((key) => !allowed.some((value) => this.columns.isValue(key, value)));
    const hasKeys = otherKeys.every((key) => this.columns.areLinked([key], allowed.flat()));
    if (work.keys) {
      const isRenamed = isOverView && hasSameCount && (shared > 0 || hasSameLimit);
      if (!hasKeys && !isRenamed) return undefined;
      if (keys.length === 0 && work.keys.some(({ length }) => length > 0)) return undefined;
      if (!hasSameCount && (kind !== 'aggregate' || keys.length > allowed.length)) return undefined;
      if (!hasSameCount && (isOverView || !isExact) && shared === 0 && !work.extraKeys?.length) return undefined;
    } else if ((isOverView || !isExact) && shared === 0) return undefined;
    if (!isExact && !hasSameLimit && shared === 0 && keys.flat().length === 0) return undefined;
    const hasOperands = work.operands === undefined || this.columns.isValue(operands, work.operands);
    const hasAllCalls = work.functions?.every((name) => functions.includes(name)) ?? false;
    const hasOwnKeys = otherKeys.length === 0;
    // The first half of `COUNT(DISTINCT …)` groups by its argument too.
    const hasEveryKey = hasSameCount || keys.length === allowed.length;
    return [isExact, hasOwnKeys, shared === named.length, hasEveryKey, hasOperands, hasAllCalls, work.limit === limit].map(
      Number,
    );
  }
}
