import type { Catalog } from '../../catalog/metadata';
import { groupedBy } from '../../format/collections';
import { positionCounter } from '../../format/lines';
import type { Unit } from '../../semantics/script';
import { semanticsOf } from '../../semantics/semantics';
import { findAll } from '../../syntax/walk';
import { movesRows, type StageGraph } from '../graph';
import { mainUnitOf } from '../history/job-keys';
import type { Stage } from '../job';
import { hasStep, tablesOf } from '../steps';
import { bestOf } from './choices';
import { operationsOf, type Operation } from './operations';
import { placeOf, type OperationKind, type StagePlaces } from './place';
import { TracedPlan } from './plan';
import { isPlannedTable, ScanChoices } from './scans';
import { solve } from './solve';
import { ExpandedStatement } from './statement';

/** The kinds that are most likely to take a stage's time come first. */
const BY_WEIGHT: OperationKind[] = ['join', 'window', 'aggregate', 'scan', 'sort', 'output'];
/** A longer list of possible places would not help the user. */
const MOST_CANDIDATES = 200;

interface Found {
  sql: Operation[];
  candidates: Operation[];
  suspects?: Operation[];
}

/** Maps a job's whole plan onto its statement. */
export function placesOf(graph: StageGraph, catalog: Catalog): Map<Stage, StagePlaces> {
  const { stages } = graph;
  const unit = stages.length > 0 && !graph.job.isSqlCut ? unitOf(graph) : undefined;
  if (!unit || unit.problem) return new Map();
  const { script } = graph;
  const statement = new ExpandedStatement(semanticsOf(script, unit));
  if (statement.isTooLarge) return new Map();
  const plan = new TracedPlan(graph);
  const scans = new ScanChoices(plan.reads, statement.scans, catalog);
  const works = solve(plan.steps, statement.works, scans);
  if (!works) return new Map();

  const [readsOf, stepsOf] = [groupedBy(plan.reads, ({ stage }) => stage), groupedBy(plan.steps, ({ stage }) => stage)];
  const found = new Map<Stage, Found>();
  for (const stage of stages) {
    const [reads = [], steps = []] = [readsOf.get(stage), stepsOf.get(stage)];
    // A step that the statement has no work for is inside a view, if all its rows come from one.
    const inViews = steps.flatMap((step) => {
      const all = new Set(works.of(step).size === 0 ? step.reads.flatMap((read) => [...scans.of(read)]) : []);
      // INFORMATION_SCHEMA's views have the names of their tables.
      const isSelfJoin = step.join !== undefined && all.size === 1 && step.reads.length > 1;
      const isInside = step.reads.every((read) => scans.mayBeInView(read));
      return { items: [], options: [...all].filter((scan) => isSelfJoin || (isInside && scans.isView(scan))) };
    });
    const groups = [...works.groupsOf(steps), ...scans.groupsOf(reads), ...inViews].map(({ items, options }) => {
      const operations = [...new Set(options.map(({ operation }) => operation))];
      // If ten steps each match the same ten joins, the stage runs all of them. But one aggregate or sort can take two steps.
      const runsAll = items.length === options.length && operations.every(({ kind }) => kind !== 'aggregate' && kind !== 'sort');
      return { operations, isCertain: operations.length === 1 || runsAll };
    });
    const sql = new Set(groups.flatMap(({ operations, isCertain }) => (isCertain ? operations : [])));
    const candidates = new Set(groups.flatMap(({ operations }) => operations.filter((each) => !sql.has(each))));
    const joins = steps.filter(({ join }) => join);
    const costly = joins.filter(({ join }) => !join?.isBroadcast || join.pairs.length === 0);
    const suspects = new Set(
      (costly.length > 0 ? costly : joins).flatMap((step) => [...works.of(step)].map(({ operation }) => operation)),
    );
    const first = ranked([...suspects].filter((each) => sql.has(each)));
    if (reads.length + steps.length > 0)
      found.set(stage, {
        sql: [...new Set([...first, ...ranked(sql)])],
        candidates: candidates.size > MOST_CANDIDATES ? [] : ranked(candidates),
        suspects: suspects.size > MOST_CANDIDATES ? [] : ranked(suspects),
      });
  }
  const last = stages.at(-1);
  const output = operationsOf(script, unit).filter(({ kind }) => kind === 'output');
  if (
    last?.name.includes(': Output') &&
    !found.has(last) &&
    !graph.job.error &&
    (hasStep(last, 'READ') || hasStep(last, 'WRITE'))
  )
    found.set(last, { sql: output, candidates: [] });
  inheritPlaces(graph, found);

  const positionOf = positionCounter(script.text);
  const placed = (operations: Operation[]): StagePlaces['sql'] => operations.map((each) => placeOf(each.kind, each, positionOf));
  return new Map(
    [...found].map(([stage, { sql, candidates, suspects = [] }]) => [
      stage,
      { sql: placed(sql), candidates: placed(candidates), suspects: placed(suspects) },
    ]),
  );
}

/** A plan belongs to one statement. If the SQL has several, returns the statement that names most of the plan's tables. */
function unitOf({ script, stages }: StageGraph): Unit | undefined {
  const main = mainUnitOf(script);
  if (!main || script.units.length === 1) return main;
  const tables = [...new Set(stages.flatMap(tablesOf))].map((table) => table.toLowerCase());
  const best = bestOf(script.units, ({ statement }) => {
    const names = statement.kind === 'compound' ? [] : findAll(statement, 'table').map(({ name }) => name.parts);
    return [tables.filter((table) => names.some((name) => isPlannedTable(name, table))).length];
  });
  return best.includes(main) ? main : best.length === 1 ? best[0] : undefined;
}

/** A stage that only moves rows gets the place of the one join or aggregate that reads them, or else the place of its input. */
function inheritPlaces(graph: StageGraph, found: Map<Stage, Found>): void {
  const heaviest = ({ sql, candidates }: Found): Found => {
    const kind = ranked([...sql, ...candidates])[0]?.kind;
    return { sql: sql.filter((each) => each.kind === kind), candidates: candidates.filter((each) => each.kind === kind) };
  };
  const only = (stages: readonly Stage[]): Found | undefined => {
    const all = stages.map((stage) => heaviest(found.get(stage) ?? { sql: [], candidates: [] }));
    return all.every(({ sql }) => sql[0] === all[0]?.sql[0]) ? all[0] : undefined;
  };
  for (const stage of graph.stages.filter(movesRows).reverse()) {
    const served = only(graph.consumersOf(stage));
    if (served?.sql.length === 1 && /join|aggregate|window/.test(served.sql[0]?.kind ?? '') && served.candidates.length === 0)
      found.set(stage, served);
  }
  for (const stage of graph.stages.filter((each) => !found.has(each) && (movesRows(each) || each.steps.length > 0))) {
    const feeder = only(graph.producersOf(stage));
    if (feeder) found.set(stage, feeder);
  }
}

function ranked(operations: Iterable<Operation>): Operation[] {
  return [...operations].sort(
    (first, second) => BY_WEIGHT.indexOf(first.kind) - BY_WEIGHT.indexOf(second.kind) || first.start - second.start,
  );
}
