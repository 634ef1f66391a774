import { once } from '../../format/collections';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { dropsColumn, nameOfItem } from '../../syntax/predicates';
import type { Node, Path, Select } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { Scan, Span, Value } from './model';

/** The output of one copy of a query or a table. */
export interface Rows extends Span {
  named: (key: string) => Value;
  /** Undefined if a `*` hides the positions of the columns. */
  columns?: () => Value[];
}

/** Follows the names of one copy of a query down to the columns of tables. */
export class Names {
  readonly inputs = new Map<Input, Rows>();

  constructor(
    private readonly semantics: Semantics,
    private readonly outer?: Names,
  ) {}

  rowsOf(input: Input): Rows | undefined {
    return this.inputs.get(input) ?? this.outer?.rowsOf(input);
  }

  /** For a subquery, returns the columns that it takes from this query, such as an array. */
  valueOf(node: Node): Value {
    return merged(findAll(node, 'path').map((path) => this.valueOfPath(path)));
  }

  columnOf(inputs: Input[], key: string): Value {
    return merged(inputs.map((input) => this.rowsOf(input)?.named(key) ?? []));
  }

  /** The output of a `SELECT` that has these inputs. */
  selected({ items }: Select, span: Span): Rows {
    const known = new Map<string, Value>();
    const stars = items.flatMap(({ expression }) => (expression.kind === 'star' ? expression : []));
    const byName = new Map([...items, ...stars.flatMap(({ replace }) => replace)].map((item) => [nameOfItem(item)?.key, item]));
    const compute = (key: string): Value => {
      const item = byName.get(key);
      if (item) return this.valueOf(item.expression);
      const found = stars
        .filter((star) => !dropsColumn(star, key))
        .map((star) => {
          const inputs = this.semantics.resolution.stars.get(star);
          return inputs ? this.columnOf(inputs, key) : this.valueOf(star);
        });
      return merged(key === '*' ? [...found, ...items.map((each) => this.valueOf(each))] : found);
    };
    return {
      ...span,
      named: (key) => once(known, key, () => compute(key)),
      columns: stars.length > 0 ? undefined : () => items.map((item) => this.valueOf(item)),
    };
  }

  private valueOfPath(path: Path): Value {
    const use = this.semantics.resolution.uses.get(path);
    if (!use || use.kind === 'clock') return [];
    if (use.item) return use.item.expression === path ? [] : this.valueOf(use.item.expression);
    const { inputs } = use.owner;
    if (use.kind === 'row') return this.semantics.parentOf(path)?.kind === 'star' ? [] : this.columnOf(inputs, '*');
    const fields = path.parts.slice(path.parts.indexOf(use.name)).map(({ key }) => key);
    return merged(inputs.map((input) => this.columnOf([input], input.kind === 'table' ? fields.join('.') : use.name.key)));
  }
}

export function merged(values: Value[]): Value {
  return values.length === 1 ? (values[0] ?? []) : [...new Set(values.flat())];
}

export function rowsOfScan(scan: Scan): Rows {
  const known = new Map<string, Value>();
  const named = (column: string): Value => {
    scan.columns.add(column.split('.')[0] ?? column);
    return once(known, column, () => [{ scan, column }]);
  };
  return { from: scan.index, to: scan.index + 1, named };
}
