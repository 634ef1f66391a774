import { formatCount } from '../../format/figures';
import type { Select, Window } from '../../sql/tree';
import { largestTableOf, MANY_ROWS, surelyHasManyRows } from '../analysis/sizes';
import type { Subject } from '../analysis/subject';
import { windowChainOf } from '../analysis/windows';
import { reportAt, type Rule } from '../rule';

export const wholeTableWindow: Rule = {
  name: 'whole-table-window',
  severity: 'warning',
  doc: {
    harm: 'A window with no `PARTITION BY` brings every row to one worker.',
    example: 'SELECT page, ROW_NUMBER() OVER (ORDER BY clicked_at) AS n FROM shop.clicks',
    better: 'SELECT page, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY clicked_at) AS n FROM shop.clicks',
    silent: 'after an aggregation, and unless table facts show 10 million rows that nothing filters',
  },
  check: (subject) =>
    subject.selects.flatMap((scope) => {
      const call = subject.foldsOf(scope.node).find(({ over }) => over && !isPartitioned(subject, scope.node, over));
      const table = call && !subject.isAggregated(scope.node) ? largestTableOf(subject, scope.inputs) : undefined;
      if (!call || !table || (table.facts?.rows ?? Infinity) < MANY_ROWS) return [];
      const isSure = surelyHasManyRows(subject, scope, table);
      const rows = isSure ? `all ${formatCount(table.facts?.rows ?? 0)} rows` : 'every row';
      const cure =
        call.over?.orderBy.length === 0 && call.name !== 'ROW_NUMBER'
          ? 'Compute the total in a subquery'
          : 'Add a `PARTITION BY`, or aggregate first';
      return reportAt(call, `This window brings ${rows} to one worker, which may run out of memory. ${cure}.`, {
        isGuess: !isSure,
      });
    }),
};

function isPartitioned(subject: Subject, select: Select, over: Window): boolean {
  return windowChainOf(select, over).some(
    (window) => window.partitionBy.some(({ kind }) => kind !== 'literal') || subject.isObscured(window),
  );
}
