import type { Range } from '../range';
import type { Call, Expression, Item, Name, Window } from './expressions';

export interface Query extends Range {
  kind: 'query';
  with?: With;
  body: QueryBody;
  orderBy: OrderItem[];
  limit?: Limit;
  pipes: Pipe[];
}

export type QueryBody = Select | SetOperation | ParenthesizedQuery | FromQuery;

export interface With extends Range {
  kind: 'with';
  recursive: boolean;
  ctes: Cte[];
}

export interface Cte extends Range {
  kind: 'cte';
  name: Name;
  query: Query;
}

export interface ParenthesizedQuery extends Range {
  kind: 'parenthesized-query';
  query: Query;
}

export interface SetOperation extends Range {
  kind: 'set-operation';
  /** Such as `UNION ALL`. */
  operator: string;
  byName: boolean;
  operands: (Select | ParenthesizedQuery)[];
}

/** The bare `FROM` that opens a pipe query. */
export interface FromQuery extends Range {
  kind: 'from-query';
  from: FromItem;
}

export interface Select extends Range {
  kind: 'select';
  /** `DIFFERENTIAL_PRIVACY` or `AGGREGATION_THRESHOLD`. */
  privacy?: string;
  distinct: boolean;
  valueTable?: 'STRUCT' | 'VALUE';
  items: Item[];
  from?: FromItem;
  where?: Expression;
  groupBy?: GroupBy;
  having?: Expression;
  qualify?: Expression;
  windows: Window[];
}

export interface GroupBy extends Range {
  kind: 'group-by';
  all: boolean;
  /** Whether there is a `ROLLUP`, `CUBE` or `GROUPING SETS`, whose keys are among `keys`. */
  hasSets: boolean;
  keys: Item[];
}

export interface OrderItem extends Range {
  kind: 'order-item';
  expression: Expression;
  descending: boolean;
  nulls?: string;
}

export interface Limit extends Range {
  kind: 'limit';
  count: Expression;
  offset?: Expression;
}

export type FromItem = Source | JoinChain;
export type Source = Table | DerivedTable | Unnest | TableFunction | TableOperator;

export interface TableName extends Range {
  kind: 'table-name';
  /** Cut at every dot, inside backticks too. */
  parts: string[];
  /** Its last identifier, which is its default alias. For `p.d.t` in one pair of backticks, that is the whole name. */
  lastIdentifier: string;
  /** Its first identifier, where a dot follows. If that is an input's alias, this is the path to an array. */
  arrayRoot?: string;
  template?: 'whole' | 'part';
  /** A templated name as it is spelled, by which it may be a CTE's. */
  written?: string;
  /** The model that its `ref` names. */
  model?: string;
}

interface Aliased extends Range {
  alias?: Name;
  /** The alias with its `AS`. */
  aliasRange?: Range;
}

/** A table, view, CTE or array path: only the scope can tell which. */
export interface Table extends Aliased {
  kind: 'table';
  name: TableName;
  systemTime?: Expression;
  offset?: Name;
  sample?: Expression;
}

export interface DerivedTable extends Aliased {
  kind: 'derived-table';
  query: Query;
  sample?: Expression;
}

export interface Unnest extends Aliased {
  kind: 'unnest';
  array: Expression;
  offset?: Name;
}

export interface TableFunction extends Aliased {
  kind: 'table-function';
  call: Call;
  sample?: Expression;
}

/** `PIVOT`, `UNPIVOT` or `MATCH_RECOGNIZE` over another item. */
export interface TableOperator extends Aliased {
  kind: 'table-operator';
  operator: string;
  input: FromItem;
  operands: Expression[];
  sample?: Expression;
}

/** Joins bind from left to right: the left side of each is `first` with the joins before it. */
export interface JoinChain extends Range {
  kind: 'join-chain';
  first: FromItem;
  joins: Join[];
}

export type JoinType = 'INNER' | 'CROSS' | 'COMMA' | 'LEFT' | 'RIGHT' | 'FULL';

export interface Join extends Range {
  kind: 'join';
  type: JoinType;
  natural: boolean;
  /** A `CROSS JOIN` of an array may have a condition, and is then an inner join. */
  isWrittenCross?: boolean;
  right: FromItem;
  on?: Expression;
  using?: Name[];
}

export interface Pipe extends Range {
  kind: 'pipe';
  /** The first word after `|>`, or `JOIN` for any join. */
  operator: string;
  items: Item[];
  operands: (Expression | OrderItem | Limit | Window | GroupBy | Query)[];
  names: Name[];
  condition?: Expression;
  join?: Join;
  with?: With;
}
