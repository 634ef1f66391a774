import { bestOf, Choices } from './choices';
import { Fit, hasTracedKey } from './fit';
import { isIn, type PlanStep, type TableRead, type Work } from './model';
import type { ScanChoices } from './scans';
import { WorkIndex } from './work-index';

/** Each round settles one more join in a chain. Options that remain after the last round are offered as candidates. */
const MOST_ROUNDS = 24;
/** Hundreds of joins that are all alike must each be compared with all the others. This bounds that at a few seconds. */
const MOST_COMPARISONS = 500_000;
/** A step with more options than this says almost nothing about its reads. */
const MOST_USEFUL_OPTIONS = 50;

/** Narrows the choices of reads by those of steps, and the other way round, until neither changes. Returns nothing if there is too much to compare. */
export function solve(steps: PlanStep[], works: Work[], scans: ScanChoices): Choices<PlanStep, Work> | undefined {
  const fit = new Fit(scans, works, steps);
  const choices = new Choices<PlanStep, Work>();
  const index = new WorkIndex(works, scans);
  const joins = steps.filter(({ join }) => join);
  scans.eliminateTaken();
  for (const step of steps) {
    if (fit.comparisons > MOST_COMPARISONS) return undefined;
    choices.set(step, firstChoiceOf(step, index, fit));
  }
  let comparedVersion = scans.version;
  if (scans.hasViews) keepOutermost(joins, choices, scans);

  for (let round = 0; round < MOST_ROUNDS && fit.comparisons <= MOST_COMPARISONS; round++) {
    const version = scans.version + choices.version;
    choices.eliminate(joins);
    for (const step of steps)
      if (choices.of(step).size <= MOST_USEFUL_OPTIONS) narrowReads(step, [...choices.of(step)], scans, fit);
    scans.eliminateTaken();
    // Use weaker evidence only when the stronger evidence changes nothing more.
    const isSettled = (): boolean => round > 0 && version === scans.version + choices.version;
    if (isSettled()) scans.followUnions();
    if (isSettled()) for (const step of joins) preferWrittenOrder(step, choices, fit);
    if (isSettled()) break;
    // How well a step fits depends only on the reads' choices.
    if (comparedVersion === scans.version) continue;
    comparedVersion = scans.version;
    for (const step of steps.filter((each) => choices.of(each).size > 1)) {
      const best = new Set(bestOf(choices.of(step), (work) => fit.of(step, work)));
      choices.narrow(step, (work) => best.has(work));
    }
  }
  return choices;
}

function firstChoiceOf(step: PlanStep, index: WorkIndex, fit: Fit): Work[] {
  const bestAmong = (works: Work[]): Work[] => bestOf(works, (work) => fit.of(step, work));
  // A join that has all of a step's keys fits better than any other, so the others need no comparing.
  const withAllKeys = bestAmong(index.onRarestKeyOf(step).filter((work) => fit.hasAllKeys(step, work)));
  return withAllKeys.length > 0 ? withAllKeys : bestAmong(index.near(step));
}

/** Among joins on the same keys in different parts of the statement, prefers the join with the same sides as the step. */
function preferWrittenOrder(step: PlanStep, choices: Choices<PlanStep, Work>, fit: Fit): void {
  const same = choices.of(step).size > 1 ? [...choices.of(step)].filter((work) => fit.hasSameSides(step, work)) : [];
  if (same.length > 0 && same.length < choices.of(step).size)
    choices.narrow(step, (work) => same.some((each) => each === work || (each.from < work.to && work.from < each.to)));
}

/** A view may join on the same column names as the statement does. The statement's own join is the outermost. */
function keepOutermost(joins: PlanStep[], choices: Choices<PlanStep, Work>, scans: ScanChoices): void {
  const overViews = joins.filter(({ reads }) => reads.some((read) => scans.mayBeInView(read)));
  for (const { items, options } of choices.groupsOf(overViews)) {
    const surplus = items.sort((first, second) => second.reads.length - first.reads.length).slice(options.length);
    for (const step of surplus) choices.set(step, []);
  }
}

function narrowReads(step: PlanStep, works: Work[], scans: ScanChoices, fit: Fit): void {
  const { join } = step;
  const isOpen = (read: TableRead): boolean => scans.of(read).size > 1;
  if (works.length === 0 || !scans.hasAmbiguousReads || !step.reads.some(isOpen)) return;
  if (!join) {
    for (const read of step.reads) scans.narrow(read, (scan) => works.some((work) => isIn(work, scan)));
    return;
  }
  const orientations = works.flatMap((work) =>
    bestOf(fit.orientationsOf(join, work), ({ keys }) => [keys]).map((orientation) => ({ ...orientation, work })),
  );
  for (const side of [0, 1]) {
    const sideIn = ({ isSwapped }: (typeof orientations)[number]): number => (isSwapped ? 1 - side : side);
    if (orientations.every(({ keys }) => keys === join.pairs.length)) {
      for (const traced of join.pairs.flatMap((pair) => pair[side] ?? [])) {
        const origins = orientations.flatMap(
          (orientation) => orientation.work.join?.pairs.flatMap((pair) => pair[sideIn(orientation)] ?? []) ?? [],
        );
        const fitting = new Set(
          origins.filter((origin) => fit.columns.isValue([traced], [origin], true)).map(({ scan }) => scan),
        );
        scans.narrow(traced.read, (scan) => fitting.has(scan));
      }
    }
    // Unless the joins were put in another order, a whole side of the step is a side of the join.
    const { sides } = join;
    if (hasTracedKey(join) && !scans.hasViews && orientations.some((orientation) => sideIn(orientation) === 0)) continue;
    const spans = orientations.flatMap((orientation) => {
      const [own, other] = [sideIn(orientation), 1 - sideIn(orientation)].map((index) => orientation.work.join?.sides[index]);
      const isExact =
        own && other && scans.areExactly(sides?.[side] ?? [], own) && scans.areExactly(sides?.[1 - side] ?? [], other);
      return isExact ? { work: orientation.work, own } : [];
    });
    if (new Set(spans.map(({ work }) => work)).size < works.length) continue;
    for (const read of sides?.[side] ?? []) scans.narrow(read, (scan) => spans.some(({ own }) => isIn(own, scan)));
  }
}
