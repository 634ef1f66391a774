import { memoized } from '../../format/collections';
import type { Column } from './model';

/** An index is slower than a search for this few columns, or for this few searches. */
const FEW = 32;

/** In a chain of CTEs that each add columns to `*`, each list starts with the one before it. They all share one index. */
interface ColumnIndex {
  /** The last list of the chain. */
  longest: Column[];
  searches: number;
  /** Where each name first appears, among the first `count` columns. */
  positions: Map<string | undefined, number>;
  count: number;
}

const slotOf = memoized<Column[], { index?: ColumnIndex }>(() => ({ index: undefined }));

function indexOf(columns: Column[]): ColumnIndex {
  return (slotOf(columns).index ??= { longest: columns, searches: 0, positions: new Map(), count: 0 });
}

export function findColumn(columns: Column[], key: string): Column | undefined {
  const index = columns.length > FEW ? indexOf(columns) : undefined;
  if (!index || ++index.searches <= FEW) return columns.find(({ name }) => name?.key === key);
  for (const { name } of columns.slice(index.count)) {
    if (!index.positions.has(name?.key)) index.positions.set(name?.key, index.count);
    index.count++;
  }
  return columns[index.positions.get(key) ?? columns.length];
}

/** Returns the columns of all the lists. A single list is not copied. */
export function joinedColumns([first = [], ...others]: Column[][]): Column[] {
  if (others.length === 0) return first;
  const columns = first.concat(...others);
  const index = first.length > FEW ? indexOf(first) : undefined;
  if (index?.longest === first) slotOf(columns).index = Object.assign(index, { longest: columns });
  return columns;
}
