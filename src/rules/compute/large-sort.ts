import { formatCount } from '../../format/figures';
import { keepsRows } from '../../semantics/grouping';
import { selectsOf } from '../../semantics/readers';
import { largestTableOf, MANY_ROWS, surelyHasManyRows } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

export const largeSort: Rule = {
  name: 'large-sort',
  severity: 'warning',
  doc: {
    harm: 'The final sort of a result runs on one worker, and with millions of rows ends in "Resources exceeded".',
    example: 'SELECT customer_id, page FROM shop.clicks ORDER BY clicked_at',
    better: 'SELECT customer_id, page FROM shop.clicks',
    silent: 'with a `LIMIT`, after an aggregation, and unless table metadata shows 10 million rows that nothing filters',
  },
  check(semantics) {
    const { node } = semantics;
    const query = node.kind === 'query-statement' ? node.query : undefined;
    const [first] = query?.orderBy ?? [];
    if (!query || !first || query.limit || query.pipes.length > 0 || semantics.isObscured(query)) return [];
    return selectsOf(semantics, query.body)
      .flatMap((scope) => {
        const table = keepsRows(semantics, scope) ? largestTableOf(semantics, scope.inputs) : undefined;
        if (!table || (table.metadata?.rows ?? Infinity) < MANY_ROWS) return [];
        const isSure = surelyHasManyRows(semantics, scope, table);
        const rows = isSure ? `${formatCount(table.metadata?.rows ?? 0)} rows` : 'the whole result';
        const message = `One worker sorts ${rows}, and may run out of memory. Drop the \`ORDER BY\`, or add a \`LIMIT\` if you need only the first rows.`;
        return reportAt({ start: semantics.tokenAt(first.start, -2).start, end: query.end }, message, { isGuess: !isSure });
      })
      .sort((one, other) => Number(one.isGuess) - Number(other.isGuess))
      .slice(0, 1);
  },
};
