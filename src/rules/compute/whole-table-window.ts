import { formatCount } from '../../format/figures';
import { windowChainOf } from '../../semantics/grouping';
import type { Semantics } from '../../semantics/semantics';
import type { Select, Window } from '../../syntax/tree';
import { largestTableOf, MANY_ROWS, surelyHasManyRows } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

export const wholeTableWindow: Rule = {
  name: 'whole-table-window',
  severity: 'warning',
  doc: {
    harm: 'A window with no `PARTITION BY` brings every row to one worker.',
    example: 'SELECT page, ROW_NUMBER() OVER (ORDER BY clicked_at) AS n FROM shop.clicks',
    better: 'SELECT page, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY clicked_at) AS n FROM shop.clicks',
    silent: 'after an aggregation, and unless table metadata shows 10 million rows that nothing filters',
  },
  check: (semantics) =>
    semantics.selects.flatMap((scope) => {
      const call = semantics.foldsOf(scope.node).find(({ over }) => over && !isPartitioned(semantics, scope.node, over));
      const table = call && !semantics.isAggregated(scope.node) ? largestTableOf(semantics, scope.inputs) : undefined;
      if (!call || !table || (table.metadata?.rows ?? Infinity) < MANY_ROWS) return [];
      const isSure = surelyHasManyRows(semantics, scope, table);
      const rows = isSure ? `all ${formatCount(table.metadata?.rows ?? 0)} rows` : 'every row';
      const advice =
        call.over?.orderBy.length === 0 && call.name !== 'ROW_NUMBER'
          ? 'Compute the total in a subquery'
          : 'Add a `PARTITION BY`, or aggregate first';
      return reportAt(call, `This window brings ${rows} to one worker, which may run out of memory. ${advice}.`, {
        isGuess: !isSure,
      });
    }),
};

function isPartitioned(semantics: Semantics, select: Select, over: Window): boolean {
  return windowChainOf(select, over).some(
    (window) => window.partitionBy.some(({ kind }) => kind !== 'literal') || semantics.isObscured(window),
  );
}
