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
    harm: 'Each `ARRAY_AGG` finds the same top row again, and carries its own copy of the order. One over a whole row also carries every column, to give one field.',
    example:
      'SELECT\n  customer_id,\n  ARRAY_AGG(o ORDER BY ordered_at DESC LIMIT 1)[OFFSET(0)].id AS last_order,\n  ARRAY_AGG(o ORDER BY ordered_at DESC LIMIT 1)[OFFSET(0)].total\nFROM shop.orders AS o\nGROUP BY customer_id',
    silent: `with \`IGNORE NULLS\`, and where the query reads no large table. It is a hint for fewer than ${MANY_COLUMNS} single values`,
  },
  check: (semantics) =>
    oneTopRow.sites(semantics).flatMap((run) => {
      if (!readsManyAt(semantics, run.select)) return [];
      const hasRow = run.columns.some(({ call }) => call.args.some((value) => semantics.useOf(value)?.kind === 'row'));
      const message = `${run.columns.length} aggregates each find the same top row${hasRow ? ', and carry all its columns' : ''}. Aggregate one \`STRUCT\` of the values.`;
      return reportAt(run, message, {
        isMinor: !hasRow && run.columns.length < MANY_COLUMNS,
        work: rowsAt(semantics, run.select),
      });
    }),
};
