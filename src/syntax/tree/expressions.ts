import type { Range } from '../range';
import type { FromItem, OrderItem, Query } from './queries';

export type Expression =
  | Literal
  | Path
  | Parameter
  | SystemVariable
  | TemplateExpression
  | Keyword
  | Star
  | Field
  | Subscript
  | Parenthesized
  | Unary
  | Binary
  | Logical
  | Is
  | Between
  | In
  | Case
  | Cast
  | Extract
  | Interval
  | ArrayConstructor
  | StructConstructor
  | Subquery
  | Call
  | NamedArgument
  | TableArgument
  | Lambda
  | WithExpression;

export interface Name extends Range {
  kind: 'name';
  /** Without backticks. */
  value: string;
  /** In lower case: columns, aliases and variables ignore case. */
  key: string;
}

export interface Type extends Range {
  kind: 'type';
  /** In upper case. */
  name: string;
  /** The element type of an array or range, or the field types of a struct. */
  elements: Type[];
  /** The name of a struct's field, on that field's type. */
  field?: string;
  collation?: Expression;
}

export interface Literal extends Range {
  kind: 'literal';
  /** `NULL`, `BOOL`, `INT64`, `FLOAT64`, `STRING`, `BYTES`, or the keyword of a typed literal such as `DATE '…'`. */
  type: string;
}

export interface Path extends Range {
  kind: 'path';
  parts: [Name, ...Name[]];
}

export interface Parameter extends Range {
  kind: 'parameter';
  /** Undefined for `?`. */
  name?: string;
}

export interface SystemVariable extends Range {
  kind: 'system-variable';
  name: string;
}

export interface TemplateExpression extends Range {
  kind: 'template';
}

/** A word in the position of a value that is not a column: a date part, `NFKC`, `DEFAULT`. */
export interface Keyword extends Range {
  kind: 'keyword';
  word: string;
}

export interface Star extends Range {
  kind: 'star';
  qualifier?: Expression;
  except: Name[];
  replace: Item[];
}

/** A field of something other than a path, as in `f(x).y`. */
export interface Field extends Range {
  kind: 'field';
  operand: Expression;
  name: Name;
}

export interface Subscript extends Range {
  kind: 'subscript';
  operand: Expression;
  index: Expression;
}

export interface Parenthesized extends Range {
  kind: 'parenthesized';
  operand: Expression;
}

export interface Unary extends Range {
  kind: 'unary';
  operator: string;
  operand: Expression;
}

export interface Binary extends Range {
  kind: 'binary';
  /** A symbol, `[NOT] LIKE`, `IS [NOT] DISTINCT FROM`, or the `COLLATE` of a sort key. */
  operator: string;
  left: Expression;
  right: Expression;
}

/** A whole chain in one node, so that its length does not deepen the tree. */
export interface Logical extends Range {
  kind: 'logical';
  operator: 'AND' | 'OR';
  operands: Expression[];
}

export interface Is extends Range {
  kind: 'is';
  operand: Expression;
  negated: boolean;
  test: string;
}

export interface Between extends Range {
  kind: 'between';
  operand: Expression;
  negated: boolean;
  low: Expression;
  high: Expression;
}

export interface In extends Range {
  kind: 'in';
  /** `IN`, or `LIKE` with its quantifier. */
  operator: string;
  operand: Expression;
  negated: boolean;
  form: 'list' | 'subquery' | 'unnest';
  /** The list, or the one subquery or array. */
  values: Expression[];
}

export interface Case extends Range {
  kind: 'case';
  operand?: Expression;
  conditions: Expression[];
  /** One for each condition, then the `ELSE` if there is one. */
  results: Expression[];
}

export interface Cast extends Range {
  kind: 'cast';
  safe: boolean;
  operand: Expression;
  type: Type;
  format?: Expression;
  timeZone?: Expression;
}

export interface Extract extends Range {
  kind: 'extract';
  part: Keyword;
  operand: Expression;
  timeZone?: Expression;
}

export interface Interval extends Range {
  kind: 'interval';
  operand: Expression;
  part: string;
}

export interface ArrayConstructor extends Range {
  kind: 'array';
  type?: Type;
  elements: Expression[];
}

export interface StructConstructor extends Range {
  kind: 'struct';
  type?: Type;
  fields: Item[];
}

export interface Subquery extends Range {
  kind: 'subquery';
  form: 'scalar' | 'exists' | 'array' | 'in';
  query: Query;
}

export interface Call extends Range {
  kind: 'call';
  /** Dotted and in upper case, without `SAFE.`. */
  name: string;
  nameRange: Range;
  args: Expression[];
  /** Which of `DISTINCT`, `IGNORE NULLS`, `HAVING`, `ORDER BY` and the like the call has. */
  modifiers: string[];
  modifierOperands: (Expression | OrderItem)[];
  over?: Window;
}

export interface Window extends Range {
  kind: 'window';
  /** What a `WINDOW` clause calls it. */
  name?: Name;
  base?: Name;
  partitionBy: Expression[];
  orderBy: OrderItem[];
  frameBounds: Expression[];
}

export interface NamedArgument extends Range {
  kind: 'named-argument';
  name: Name;
  value: Expression;
}

/** `TABLE t`, `MODEL m` or `CONNECTION c` among a function's arguments. */
export interface TableArgument extends Range {
  kind: 'table-argument';
  form: string;
  table?: FromItem;
}

export interface Lambda extends Range {
  kind: 'lambda';
  parameters: Name[];
  body: Expression;
}

export interface WithExpression extends Range {
  kind: 'with-expression';
  variables: Item[];
  body: Expression;
}

/** An expression and the name given to it. */
export interface Item extends Range {
  kind: 'item';
  expression: Expression;
  alias?: Name;
}
