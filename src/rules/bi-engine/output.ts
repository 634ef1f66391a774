import { formatCount } from '../../format/figures';
import { keepsRows } from '../../semantics/grouping';
import { selectsOf } from '../../semantics/readers';
import type { Semantics } from '../../semantics/semantics';
import { largestTableOf } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';
import { finalLimitOf, mostRowsOf } from './result-rows';

/** More than anyone reads on a dashboard. */
const MANY_TO_SHOW = 100_000;

export const biEngineOutput: Rule = {
  name: 'bi-engine-output',
  title: 'The result is too large for BI Engine',
  severity: 'info',
  appliesTo: 'dashboards',
  doc: {
    harm: 'BI Engine is made for small, aggregated results. It gains little on a list of rows, and does not accelerate a result over 1 GiB.',
    example: 'SELECT page, clicked_at FROM shop.clicks',
    better: 'SELECT page, MAX(clicked_at) AS latest FROM shop.clicks GROUP BY page',
    silent: ['The query has a `LIMIT` of up to 100,000', 'The table has under 100,000 rows'],
  },
  check(semantics) {
    const query = 'query' in semantics.node ? semantics.node.query : undefined;
    const isLimited = query?.limit && (finalLimitOf(semantics, query) ?? 0) <= MANY_TO_SHOW;
    return (query && !isLimited && query.pipes.length === 0 ? selectsOf(semantics, query.body) : [])
      .flatMap((scope) => {
        const table = keepsRows(semantics, scope) ? largestTableOf(semantics, scope.inputs) : undefined;
        const rows = table?.metadata?.rows;
        if (!table || (rows ?? Infinity) < MANY_TO_SHOW) return [];
        const message = `This query returns rows that are not aggregated${rows === undefined ? '' : `, up to ${formatCount(rows)}`}, and sending them takes longer than BI Engine saves. Aggregate to what the dashboard shows.`;
        return reportAt(semantics.tokenAt(scope.node.start), message);
      })
      .slice(0, 1);
  },
};

export function outputDoubts(semantics: Semantics): string[] {
  const query = 'query' in semantics.node ? semantics.node.query : undefined;
  return query && mostRowsOf(semantics, query) <= MANY_TO_SHOW
    ? []
    : ['Nothing shows how many rows or groups the result has. Add a `LIMIT` of up to 100,000.'];
}
