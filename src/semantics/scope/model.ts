import type { ColumnMetadata, TableMetadata } from '../../catalog/metadata';
import { memoized } from '../../format/collections';
import type {
  Cte,
  Expression,
  Item,
  Join,
  Name,
  Node,
  Path,
  Pipe,
  Query,
  Select,
  Source,
  Star,
  SyntaxProblem,
} from '../../syntax/tree';
import { findColumn } from './column-index';

/** What the names in one statement refer to. */
export interface Resolution {
  /** Inner queries come before the queries that read them. */
  scopes: Scope[];
  scopeOf: Map<Select, Scope>;
  uses: Map<Path, NameUse>;
  stars: Map<Star, Input[]>;
  shapes: Map<Query, Shape>;
  problems: SyntaxProblem[];
}

/** One `FROM` clause and the clauses that see its names. */
export interface Scope {
  /** A `SELECT`, a DML statement, a stretch of pipe operators or a `PIVOT`. */
  node: Node;
  /** In the order written. */
  inputs: Input[];
  /** The inputs by their alias. */
  named: Map<string, Input[]>;
  /** A join comes after the joins inside its sides. */
  joins: ScopedJoin[];
  /** Its `WHERE` conditions. */
  filters: Expression[];
}

export interface Input {
  /** `computed` is the output of a table function, a `PIVOT` or earlier pipe operators. */
  kind: 'table' | 'cte' | 'subquery' | 'array' | 'computed';
  node: Source | Pipe;
  scope: Scope;
  index: number;
  /** Written, or implied by the table's name. */
  alias?: Pick<Name, 'value' | 'key'>;
  shape: Shape;
  /** The query of a CTE or subquery. */
  query?: Query;
  cte?: Cte;
  metadata?: TableMetadata;
  /** What an array input unnests. */
  array?: Expression;
}

/** The left side is `scope.inputs` from `start` up to `middle`, and the right side from there up to `end`. */
export interface ScopedJoin {
  node: Join;
  scope: Scope;
  start: number;
  middle: number;
  end: number;
  using: UsingColumn[];
}

export interface UsingColumn {
  name: Name;
  left: Owner;
  right: Owner;
}

/** The input that a column belongs to. Without a schema, an unqualified name may belong to any of several inputs. */
export interface Owner {
  /** Many names can share one list, so never change it. */
  inputs: Input[];
  /** Whether each of `inputs` has the column. More than one do only after a `FULL JOIN … USING`. */
  certain: boolean;
}

export interface NameUse {
  /** `row` is an input's alias on its own, `alias` a name from the select list. */
  kind: 'column' | 'row' | 'alias' | 'variable' | 'clock';
  path: Path;
  /** The part of the path that names the column; parts after it are fields. */
  name: Name;
  /** For a variable or an alias, the inputs that may have a column of its name, which would win. */
  owner: Owner;
  item?: Item;
}

/** The columns that an input or a query returns. */
export interface Shape {
  columns: Column[];
  /** How many groups of unknown columns it also has: one for each `*` over a table with no schema. */
  unknownRuns: number;
  isValueTable: boolean;
}

export interface Column {
  name?: Pick<Name, 'value' | 'key'>;
  /** What computes it: one expression for each operand of a set operation. None for a table's own column. */
  expressions: Expression[];
  metadata?: ColumnMetadata;
  /** The columns that a set operation or `USING` merges into this one. An unknown column is undefined. */
  merges?: (Column | undefined)[];
  /** Whether it is an array's element, with the array as its expression, or that element's offset. */
  unnests?: 'element' | 'offset';
}

export const UNKNOWN_SHAPE: Shape = { columns: [], unknownRuns: 1, isValueTable: false };

export function leftOf({ scope, start, middle }: ScopedJoin): Input[] {
  return scope.inputs.slice(start, middle);
}

export function rightOf({ scope, middle, end }: ScopedJoin): Input[] {
  return scope.inputs.slice(middle, end);
}

/** A search among the inputs of a long chain looks only this far, so that its time does not grow with the square of the chain. */
export const NEAREST = 20;

/** The first input of a scope, and those that are nearest to an input on both sides. */
export function inputsNear({ scope: { inputs }, index }: Input): Input[] {
  return [...inputs.slice(0, 1), ...inputs.slice(Math.max(1, index - NEAREST), index + NEAREST + 1)];
}

export function columnOf({ columns }: Shape, key: string): Column | undefined {
  return findColumn(columns, key);
}

/** `USING` makes one column of two: the preserved side's, or after a `FULL JOIN` whichever is not NULL. */
export function ownerAfterJoin({ type }: Join, column: UsingColumn): Owner {
  return type === 'FULL' ? ownerAfterFullJoin(column) : type === 'RIGHT' ? column.right : column.left;
}

/** The column that a `FULL JOIN … USING` makes belongs to both sides. Once they are certain, this is always the same object. */
export function ownerAfterFullJoin(column: UsingColumn): Owner {
  const { left, right } = column;
  return left.certain && right.certain ? certainOwnerAfter(column) : { inputs: left.inputs.concat(right.inputs), certain: false };
}

const certainOwnerAfter = memoized(({ left, right }: UsingColumn): Owner => ({
  inputs: left.inputs.concat(right.inputs),
  certain: true,
}));

/** The one input that certainly has the column. */
export function soleOwner({ inputs, certain }: Owner): Input | undefined {
  return certain && inputs.length === 1 ? inputs[0] : undefined;
}

/** Whether an input has a `TABLESAMPLE`. */
export function isSampled({ node }: Input): boolean {
  return 'sample' in node && node.sample !== undefined;
}

/** Columns that a table has but that `*` leaves out, with their types. */
export const PSEUDO_COLUMNS: ReadonlyMap<string, string> = new Map([
  ['_partitiontime', 'TIMESTAMP'],
  ['_partitiondate', 'DATE'],
  ['_table_suffix', 'STRING'],
  ['_file_name', 'STRING'],
]);

export function isPseudoColumn(key: string): boolean {
  return PSEUDO_COLUMNS.has(key);
}
