import type { Range } from '../../syntax/range';

/** `join` is also a subquery or a set operator that runs as one. `output` writes the result, or the changed table. */
export type OperationKind = 'scan' | 'join' | 'aggregate' | 'window' | 'sort' | 'output';

/** An operation in a job's own text. Lines count from 1. A join runs from its keyword to the end of its condition. */
export interface SqlPlace extends Range {
  kind: OperationKind;
  line: number;
  endLine: number;
}

/** Where a stage comes from. A stage that only moves rows has the places of the work that it serves. */
export interface StagePlaces {
  /** The places that the stage is certain to run. The first is its main operation, the kind that usually costs most. */
  sql: SqlPlace[];
  /** The possible places of a step that matches several. */
  candidates: SqlPlace[];
  /**
   * The joins from both lists that may be the problem: joins that shuffle or have no key, or else all. A single suspect is
   * certain.
   */
  suspects: SqlPlace[];
}

export const NO_PLACES: StagePlaces = { sql: [], candidates: [], suspects: [] };

export function placeOf(kind: OperationKind, { start, end }: Range, positionOf: (offset: number) => { line: number }): SqlPlace {
  return { kind, start, end, line: positionOf(start).line, endLine: positionOf(end).line };
}
