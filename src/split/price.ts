import type { ColumnFacts, TableFacts } from '../catalog/facts';
import { MINIMUM_BYTES } from '../format/prices';
import type { SplitPlan } from './plan';
import type { Stage } from './stage/stages';
import { stagedColumns } from './write/columns';

const FIXED_WIDTHS: Record<string, number | undefined> = {
  BOOL: 1,
  INT64: 8,
  FLOAT64: 8,
  DATE: 8,
  DATETIME: 8,
  TIME: 8,
  TIMESTAMP: 8,
  NUMERIC: 16,
  INTERVAL: 16,
  RANGE: 16,
  BIGNUMERIC: 32,
};

/** Bytes by the tables' whole sizes: filters are not counted. A figure that is absent is unknown. */
export interface Bill {
  /** What the join's inputs bill when it runs whole. */
  before?: number;
  /** A floor, as the size of the result is unknown and an input of unknown size counts as the minimum. */
  afterAtLeast: number;
  /** The staged tables, without the result. */
  stagedBytes?: number;
  /** The stages of unknown size. */
  unsized: Stage[];
}

/** `measured` gives the bytes of each stage from a dry run, in place of the table facts. */
export function billOf({ staging, strategy, finish, destination, block, chunks }: SplitPlan, measured?: number[]): Bill {
  const billed = (bytes = 0): number => Math.max(MINIMUM_BYTES, bytes);
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  const sizes = new Map(staging.stages.map((stage, index) => [stage, measured?.[index] ?? bytesOf(stage)]));
  const unsized = staging.stages.filter((stage) => sizes.get(stage) === undefined);
  const isCut = ({ members }: Stage): boolean => members.every(({ input }) => strategy.bucketed.includes(input));

  const staged = sum(staging.stages.map((stage) => billed(sizes.get(stage)))) + staging.subqueries.length * MINIMUM_BYTES;
  const lookedUp =
    strategy.buckets === 'lookup'
      ? sum(staging.stages.filter(isCut).map((stage) => billed(sizes.get(stage)) + 2 * MINIMUM_BYTES))
      : 0;
  const perChunk =
    sum(staging.stages.map((stage) => billed((sizes.get(stage) ?? 0) / (isCut(stage) ? chunks : 1)))) +
    staging.subqueries.length * MINIMUM_BYTES;
  const isPublishedFree =
    !finish.collection && (block.statement.node.kind === 'insert' || (destination !== undefined && !destination.isTemporary));
  const isSized = unsized.length === 0;
  return {
    before: isSized ? staged : undefined,
    afterAtLeast: staged + lookedUp + chunks * perChunk + (isPublishedFree ? 0 : MINIMUM_BYTES),
    stagedBytes: isSized ? sum([...sizes.values()].map((bytes) => bytes ?? 0)) : undefined,
    unsized,
  };
}

/** Table facts give no size for a column. One of fixed width is counted exactly, and the others share what is left. */
function bytesOf(stage: Stage): number | undefined {
  const facts: TableFacts | undefined = stage.source.facts;
  const needed = stagedColumns(stage);
  if (facts?.bytes === undefined || !needed) return facts?.bytes;
  const { bytes, rows = 0 } = facts;
  const all = facts.columns.flatMap((column) => leavesOf(column, [[]]));
  const used = facts.columns.flatMap((column) => leavesOf(column, needed.get(column.name.toLowerCase())?.paths ?? []));
  const fixedBytes = (widths: (number | undefined)[]): number =>
    rows * widths.reduce<number>((total, width) => total + (width ?? 0), 0);
  const variable = (widths: (number | undefined)[]): number => widths.filter((width) => width === undefined).length;
  // NULLs take no room, so the fixed widths can add up to more than the table.
  const scale = variable(all) === 0 || fixedBytes(all) > bytes ? bytes / Math.max(1, fixedBytes(all)) : 1;
  if (facts.rows === undefined) return (bytes * used.length) / Math.max(1, all.length);
  return fixedBytes(used) * scale + ((bytes - fixedBytes(all) * scale) * variable(used)) / Math.max(1, variable(all));
}

/** The width of each value under a column that `paths` reach, or nothing for one whose width varies. */
function leavesOf({ type, repeated, fields }: ColumnFacts, paths: string[][]): (number | undefined)[] {
  if (paths.length === 0) return [];
  if (fields.length === 0) return [repeated ? undefined : FIXED_WIDTHS[type]];
  const leaves = fields.flatMap((field) =>
    leavesOf(
      field,
      paths
        .filter(([first]) => first === undefined || first.toLowerCase() === field.name.toLowerCase())
        .map((path) => path.slice(1)),
    ),
  );
  return repeated ? leaves.map(() => undefined) : leaves;
}
