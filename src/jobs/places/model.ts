import type { Stage } from '../job';
import type { Operation } from './operations';

/** The types for matching a plan with a statement. In the statement, each use of a CTE is a separate copy, as it is in a plan. */

/** A range of scan indexes. `to` is exclusive. */
export interface Span {
  from: number;
  to: number;
}

/** One time that the statement reads a table or a view. */
export interface Scan {
  index: number;
  operation: Operation;
  name: string[];
  /** The columns that the statement names. `*` stands for all. */
  columns: Set<string>;
  /** The constants that its filters compare with, as a plan prints them. */
  constants: Set<string>;
  /** The unions in which this scan starts a branch other than the first. */
  unions: Span[];
}

/** A column that a value is computed from, in lower case with its fields. `*` is any. */
export interface Origin {
  scan: Scan;
  column: string;
}

export type Value = Origin[];

/** One time that the statement joins, groups, numbers or sorts the rows of some scans. */
export interface Work extends Span {
  kind: PlanStep['kind'];
  operation: Operation;
  /** The keys that it groups, partitions or sorts by. Undefined if they are unknown. */
  keys?: Value[];
  /** Other values that a plan may group by, such as the argument of `COUNT(DISTINCT …)`. */
  extraKeys?: Value[];
  functions?: string[];
  operands?: Value;
  limit?: string;
  join?: {
    /** `ANY` for a subquery, which BigQuery may run as any type. */
    type: string;
    sides: [Span, Span];
    /** Its equalities, with the left side first. */
    pairs: [Value, Value][];
    needsKeys: boolean;
  };
}

/** A plan's read of a table. */
export interface TableRead {
  stage: Stage;
  table: string;
  columns: string[];
  constants: string[];
  /** The number of its first variable. */
  order: number;
  /** True if several stages use its rows, so it may match several scans. */
  isShared: boolean;
  /** Marks it as seen while lists of reads are joined. */
  lastVisit: number;
}

/** The columns that a variable is computed from. Empty if the plan does not show them. */
export type Traced = { read: TableRead; column: string }[];

export interface PlanStep {
  kind: 'join' | 'aggregate' | 'window' | 'sort';
  stage: Stage;
  /** `reads` are certain to send rows to this step, and `possibleReads` might. */
  reads: TableRead[];
  possibleReads: TableRead[];
  keys: Traced[];
  functions: string[];
  operands: Traced;
  limit?: string;
  join?: {
    type: string;
    isBroadcast: boolean;
    mayHideKeys: boolean;
    pairs: [Traced, Traced][];
    sides?: [TableRead[], TableRead[]];
  };
}

export function isIn({ from, to }: Span, { index }: Scan): boolean {
  return from <= index && index < to;
}
