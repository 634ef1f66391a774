import { oneTopRow } from '../../rewrites/rows/one-top-row';
import { readsManyAt, rowsAt } from '../analysis/many-rows';
import { reportAt, type Rule } from '../rule';

/** Fewer narrow columns cost about as much as one struct. */
const MANY_COLUMNS = 4;

export const repeatedArrayAgg: Rule = {
  name: 'repeated-array-agg',
  title: 'Several ARRAY_AGG calls find the same row',
  severity: 'info',
  rewrites: ['one-top-row'],
  doc: {
    harm: 'Each `ARRAY_AGG` finds the same top row again, and keeps its own copy of the sort keys. An `ARRAY_AGG` of a whole row also shuffles every column to return one field.',
    example:
      'SELECT\n  customer_id,\n  ARRAY_AGG(o ORDER BY ordered_at DESC LIMIT 1)[OFFSET(0)].id AS last_order,\n  ARRAY_AGG(o ORDER BY ordered_at DESC LIMIT 1)[OFFSET(0)].total\nFROM shop.orders AS o\nGROUP BY customer_id',
    silent: ['The aggregates have `IGNORE NULLS`', 'The query reads no large table'],
    hints: [`There are fewer than ${MANY_COLUMNS} aggregates, each of a single value`],
  },
  check: (semantics) =>
    oneTopRow.sites(semantics).flatMap((run) => {
      if (!readsManyAt(semantics, run.select)) return [];
      const hasRow = run.columns.some(({ call }) => call.args.some((value) => semantics.useOf(value)?.kind === 'row'));
      const message = `${run.columns.length} aggregates each find the same top row${hasRow ? ', and shuffle all its columns' : ''}. Aggregate one \`STRUCT\` of the values.`;
      return reportAt(run, message, {
        isMinor: !hasRow && run.columns.length < MANY_COLUMNS,
        work: rowsAt(semantics, run.select),
      });
    }),
};
