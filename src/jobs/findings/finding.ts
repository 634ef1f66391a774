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
  /** What a stage surely runs, in the job's SQL. */
  placesOf: (stage: Stage) => SqlPlace[];
}

export interface PlanFinding {
  rule: string;
  severity: Severity;
  /** A few words. */
  title: string;
  /** The evidence, in figures. */
  message: string;
  nextStep: string;
  /** The figure by which one run of a loop is worse than another, where that is not slot time. */
  magnitude?: number;
  /** The stages whose slot time it concerns. */
  stages: Stage[];
  /** The one stage that it names, where that is not the first. */
  culprit?: Stage;
  /** The one share of slot time that it gives, where that is not its stage's own. */
  share?: number;
  /** Its place in the job's SQL, where that is not its stage's. */
  place?: SqlPlace;
  /** The stage whose join is worth splitting. */
  split?: Stage;
  /** The join that is worth rewriting, where that is not the one to split. A job that never ran has no stage for it. */
  rewrite?: Stage | SqlPlace[];
  /** Whether a few keys hold most of that join's rows. */
  isSkewed?: boolean;
  /** A query that helps with the next step. */
  query?: string;
  /** A rule's best rewrite at its place. */
  fix?: { name: string; title: string };
  /** It is what a rule found in the job's SQL. */
  isFromRule?: boolean;
}

/** What a rule finds in a job's SQL, before the plan has had its say. */
export interface RuleFinding extends Range {
  rule: string;
  title: string;
  message: string;
  /** As `lint` gives it, and as it is where the data is known to be large. */
  severity: Severity;
  fullSeverity: Severity;
  /** `lint` does not show it. */
  isGuess: boolean;
  /** `lint` makes it a hint only because nothing shows the size of its data. */
  lacksSize: boolean;
  isAcrossStatements: boolean;
  fix: () => PlanFinding['fix'];
}

export interface SqlChecker {
  (sql: string): RuleFinding[];
  /** The metadata that it goes by, which also says what tables lie beneath a view. */
  catalog?: Catalog;
  /** Parses a text without that metadata, and once for all the jobs that have it. */
  read?: (sql: string) => Script;
}

export type Check = (plan: Plan) => PlanFinding[];

export function placeAt({ graph }: Plan, kind: OperationKind, range: Range): SqlPlace {
  return placeOf(kind, range, positionCounter(graph.script.text));
}

const MINUTE_MS = 60_000;

/** Whether a stage took enough of the job, and enough time at all, to be worth a warning. Unknown counts as enough. */
export function isCostly(graph: StageGraph, stage: Stage, share = 0.05): boolean {
  return areCostly(graph, [stage], share);
}

export function areCostly(graph: StageGraph, stages: Stage[], share: number): boolean {
  return (sumOf(stages.map(({ slotMs }) => slotMs)) ?? Infinity) >= MINUTE_MS && (graph.shareOf(stages) ?? 1) >= share;
}
