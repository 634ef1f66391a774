import { formatCount } from '../../format/figures';
import { keepsRows, largestTableOf, MANY_ROWS, selectsOf, surelyHasManyRows } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

export const largeSort: Rule = {
  name: 'large-sort',
  severity: 'warning',
  doc: {
    harm: 'The final sort of a result runs on one worker, and with millions of rows ends in "Resources exceeded".',
    example: 'SELECT customer_id, page FROM shop.clicks ORDER BY clicked_at',
    better: 'SELECT customer_id, page FROM shop.clicks',
    silent: 'with a `LIMIT`, after an aggregation, and unless table facts show 10 million rows that nothing filters',
  },
  check(subject) {
    const { node } = subject;
    const query = node.kind === 'query-statement' ? node.query : undefined;
    const [first] = query?.orderBy ?? [];
    if (!query || !first || query.limit || query.pipes.length > 0 || subject.isObscured(query)) return [];
    return selectsOf(subject, query.body)
      .flatMap((scope) => {
        const table = keepsRows(subject, scope) ? largestTableOf(subject, scope.inputs) : undefined;
        if (!table || (table.facts?.rows ?? Infinity) < MANY_ROWS) return [];
        const isSure = surelyHasManyRows(subject, scope, table);
        const rows = isSure ? `${formatCount(table.facts?.rows ?? 0)} rows` : 'the whole result';
        const message = `One worker sorts ${rows}, and may run out of memory. Drop the \`ORDER BY\`, or add a \`LIMIT\` if you need only the first rows.`;
        return reportAt({ start: subject.tokenAt(first.start, -2).start, end: query.end }, message, { isGuess: !isSure });
      })
      .sort((one, other) => Number(one.isGuess) - Number(other.isGuess))
      .slice(0, 1);
  },
};
