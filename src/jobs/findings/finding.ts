import { sumOf } from '../../format/collections';
import type { Catalog } from '../../catalog/metadata';
import { positionCounter } from '../../format/lines';
import type { Severity } from '../../format/severity';
import type { Script } from '../../semantics/script';
import type { Range } from '../../syntax/range';
import type { StageGraph } from '../graph';
import type { Stage } from '../job';
import { placeOf, type OperationKind, type SqlPlace } from '../places/place';
import type { Variables } from '../variables';

export interface Plan {
  graph: StageGraph;
  variables: Variables;
  /** The places in the job's SQL that a stage is certain to run. */
  placesOf: (stage: Stage) => SqlPlace[];
}

export interface PlanFinding {
  rule: string;
  severity: Severity;
  /** The problem in a few words. */
  title: string;
  /** The evidence, in figures. */
  message: string;
  nextStep: string;
  /** The figure that ranks the runs of a loop from worst to best. The default is slot time. */
  magnitude?: number;
  /** The stages whose slot time the finding is about. */
  stages: Stage[];
  /** The stage that the finding names. The default is the first of `stages`. */
  culprit?: Stage;
  /** The share of slot time to show. The default is the share of the named stage. */
  share?: number;
  /** The place in the job's SQL. The default is the place of the named stage. */
  place?: SqlPlace;
  /** The stage whose join is worth splitting. */
  split?: Stage;
  /** The join to rewrite. The default is `split`. A job that never ran has no stages, so it has places instead. */
  rewrite?: Stage | SqlPlace[];
  /** True if most of that join's rows share a few key values. */
  isSkewed?: boolean;
  /** A query that helps with the next step. */
  query?: string;
  /** The best rewrite that a rule offers at this place. */
  fix?: { name: string; title: string };
  /** True if a rule found this in the job's SQL. */
  isFromRule?: boolean;
}

/** A rule's finding in a job's SQL, before the plan is used to adjust its severity. */
export interface RuleFinding extends Range {
  rule: string;
  title: string;
  message: string;
  /** `severity` is what `lint` reports. `fullSeverity` applies if the data is known to be large. */
  severity: Severity;
  fullSeverity: Severity;
  /** True if `lint` does not show this finding. */
  isGuess: boolean;
  /** True if `lint` shows a hint only because the size of the data is unknown. */
  lacksSize: boolean;
  isAcrossStatements: boolean;
  fix: () => PlanFinding['fix'];
}

export interface SqlChecker {
  (sql: string): RuleFinding[];
  /** The table metadata that the rules use. It also says which tables a view reads. */
  catalog?: Catalog;
  /** Parses SQL without that metadata. Jobs with the same SQL share the result. */
  read?: (sql: string) => Script;
}

export type Check = (plan: Plan) => PlanFinding[];

export function placeAt({ graph }: Plan, kind: OperationKind, range: Range): SqlPlace {
  return placeOf(kind, range, positionCounter(graph.script.text));
}

const MINUTE_MS = 60_000;

/**
 * Whether a stage's slot time, both in total and as a share of the job, is worth a warning. Unknown slot time counts as enough.
 */
export function isCostly(graph: StageGraph, stage: Stage, share = 0.05): boolean {
  return areCostly(graph, [stage], share);
}

export function areCostly(graph: StageGraph, stages: Stage[], share: number): boolean {
  return (sumOf(stages.map(({ slotMs }) => slotMs)) ?? Infinity) >= MINUTE_MS && (graph.shareOf(stages) ?? 1) >= share;
}
