import { rankedBy } from '../../format/collections';
import { RULE_GROUPS } from '../../rules';
import { semanticsOf } from '../../semantics/semantics';
import { contains, overlaps, type Range } from '../../syntax/range';
import type { Stage } from '../job';
import type { OperationKind } from '../places/place';
import type { Plan } from './finding';

/** The kind of operation that each rule is about. A rule that is not listed is about everything that its `SELECT` does. */
const OPERATION_OF_RULE: Record<string, OperationKind | undefined> = {
  ...Object.fromEntries(RULE_GROUPS['Reading too much'].map(({ name }) => [name, 'scan'])),
  ...Object.fromEntries(RULE_GROUPS.Joins.map(({ name }) => [name, 'join'])),
  ...{
    'repeated-cte': undefined,
    'distance-comparison': undefined,
    'repeated-join': 'join',
    'unorganized-table': 'scan',
    'unclustered-table': 'scan',
  },
  ...{ 'large-sort': 'sort', 'needless-order-by': 'sort', 'whole-table-window': 'window', 'collapsed-window': 'window' },
};

export function operationOf(rule: string): OperationKind | undefined {
  return OPERATION_OF_RULE[rule];
}

/** Returns the stages that are certain to run the SQL of a rule's finding, sorted by slot time. */
export function stagesOfFinding(plan: Plan, found: Range & { rule: string }): Stage[] {
  const { script, stages } = plan.graph;
  const unit = script.units.findLast(({ statement }) => contains(statement, found));
  if (!unit || unit.problem) return [];
  const semantics = semanticsOf(script, unit);
  const holders = [...semantics.all('cte'), ...semantics.all('query'), ...semantics.all('select')];
  const holderOf = ({ start }: Range): Range | undefined =>
    rankedBy(
      holders.filter((each) => each.start <= start && start < each.end),
      (each) => each.start - each.end,
    )[0];
  const holder = holderOf(found) ?? unit.statement;
  const isBeside = (place: Range): boolean => contains(holder, place) && (holderOf(place) ?? unit.statement) === holder;
  const work = operationOf(found.rule);
  // The most reliable test comes first. A join's place may contain a subquery, whose findings do not belong to the join.
  const ties: ((place: Range) => boolean)[] = [
    ...(work ? [(place: Range) => place.start === found.start, (place: Range) => overlaps(place, found) && isBeside(place)] : []),
    ...(work === undefined || work === 'scan' ? [isBeside, (place: Range) => contains(holder, place)] : []),
  ];
  for (const isTied of ties) {
    const touched = stages.filter((stage) =>
      plan.placesOf(stage).some((place) => place.kind === (work ?? place.kind) && isTied(place)),
    );
    if (touched.length > 0) return rankedBy(touched, ({ slotMs }) => slotMs);
  }
  return [];
}
