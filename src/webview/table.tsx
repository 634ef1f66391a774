import type { ComponentChildren, JSX } from 'preact';
import { shown } from '../format/figures';
import { rankedBy } from '../format/collections';
import type { Choices } from './host';
import { classes } from './parts';

export interface Column<Row> {
  title: string;
  value: (row: Row) => number | undefined;
  format: (value: number) => string;
  /** Such as "at most ". */
  prefix?: (row: Row) => string;
  /** Draws the cell instead of the formatted value. */
  draw?: (row: Row) => ComponentChildren;
  /** A class for its cells. */
  kind?: string;
}

interface Props<Row> {
  rows: Row[];
  /** How many are drawn, after sorting. */
  limit?: number;
  /** The first column, which names each row and sorts them back into their own order. */
  title: string;
  nameOf: (row: Row) => ComponentChildren;
  columns: Column<Row>[];
  sort: Choices['sort'];
  onSort: (sort: Choices['sort']) => void;
  isSelected?: (row: Row) => boolean;
  onPick: (row: Row) => void;
}

/** A column that no row has a value for is left out. Tab stops once among the rows, and the arrow keys move between them. */
export function SortableTable<Row>({
  rows,
  limit,
  title,
  nameOf,
  columns: allColumns,
  sort: chosen,
  onSort,
  isSelected,
  onPick,
}: Props<Row>): JSX.Element {
  const columns = allColumns.filter(({ value }) => rows.some((row) => value(row) !== undefined));
  const heads = [{ title, kind: undefined }, ...columns];
  const sort =
    chosen && heads.some((head) => head.title === chosen.column)
      ? chosen
      : { column: columns[0]?.title ?? title, isAscending: columns.length === 0 };
  const column = columns.find((candidate) => candidate.title === sort.column);
  const descending = column ? rankedBy(rows, column.value) : rows.toReversed();
  const sorted = (sort.isAscending ? descending.toReversed() : descending).slice(0, limit);
  const tabStop = sorted.find((row) => isSelected?.(row)) ?? sorted[0];

  const onKeyDown = (event: KeyboardEvent): void => {
    const row = (event.target as HTMLElement).closest('tr');
    const next =
      event.key === 'ArrowDown' ? row?.nextElementSibling : event.key === 'ArrowUp' ? row?.previousElementSibling : undefined;
    next?.querySelector('button')?.focus();
    if (next) event.preventDefault();
  };
  return (
    <div class="scroller">
      <table class="sortable">
        <thead>
          <tr>
            {heads.map(({ title: name, kind }) => (
              <th
                key={name}
                class={classes(name !== title && 'number', kind)}
                aria-sort={name !== sort.column ? undefined : sort.isAscending ? 'ascending' : 'descending'}
              >
                <button
                  onClick={() => {
                    onSort({ column: name, isAscending: name === sort.column ? !sort.isAscending : name === title });
                  }}
                >
                  {name}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody onKeyDown={onKeyDown}>
          {sorted.map((row) => (
            <tr
              key={row}
              class={classes(isSelected?.(row) && 'selected')}
              onClick={({ currentTarget }) => {
                currentTarget.querySelector('button')?.focus({ preventScroll: true });
                onPick(row);
              }}
            >
              <th scope="row">
                <button tabIndex={row === tabStop ? 0 : -1}>{nameOf(row)}</button>
              </th>
              {columns.map(({ title: name, value, format, prefix, draw, kind }) => (
                <td key={name} class={classes('number', kind, !value(row) && 'unknown')}>
                  {draw ? draw(row) : shown(value(row), format, prefix?.(row))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
