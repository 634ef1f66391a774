import { formatCount } from '../../format/figures';
import { storeFor } from '../../rewrites/store-cte/store-cte';
import type { Cte } from '../../syntax/tree';
import { expansionOf, MOST_COUNTED } from '../analysis/expansion';
import { reportAt, type Rule } from '../rule';

/** BigQuery does not publish its limit, so this is an estimate. */
const MANY_READS = 500;

export const cteExpansion: Rule = {
  name: 'cte-expansion',
  title: 'Nested CTEs make the query too complex to plan',
  severity: 'warning',
  rewrites: ['store-cte'],
  doc: {
    harm: 'BigQuery plans a CTE again for each reference to it. If each CTE in a chain reads the previous one twice, the plan doubles at every step. The query then fails with "Not enough resources for query planning - too many subqueries or query is too complex", even on small tables. The limit is not published. The rule reports 500 reads or more, on the CTE that is best to store.',
    example:
      'WITH\n  s0 AS (SELECT page FROM shop.pages),\n  s1 AS (SELECT page FROM s0 WHERE page IN (SELECT page FROM s0) AND page <= (SELECT MAX(page) FROM s0)),\n  s2 AS (SELECT page FROM s1 WHERE page IN (SELECT page FROM s1) AND page <= (SELECT MAX(page) FROM s1)),\n  s3 AS (SELECT page FROM s2 WHERE page IN (SELECT page FROM s2) AND page <= (SELECT MAX(page) FROM s2)),\n  s4 AS (SELECT page FROM s3 WHERE page IN (SELECT page FROM s3) AND page <= (SELECT MAX(page) FROM s3)),\n  s5 AS (SELECT page FROM s4 WHERE page IN (SELECT page FROM s4) AND page <= (SELECT MAX(page) FROM s4)),\n  s6 AS (SELECT page FROM s5 WHERE page IN (SELECT page FROM s5) AND page <= (SELECT MAX(page) FROM s5))\nSELECT page FROM s6',
    silent: ['Most of the reads are written out in the SQL', 'A recursive CTE reads itself'],
  },
  check(semantics) {
    const ctes = semantics.all('cte');
    if (ctes.length < 2 || semantics.inputs.length < 10) return [];
    const { reads, copies, total } = expansionOf(semantics);
    if (total < Math.max(MANY_READS, 5 * semantics.inputs.length)) return [];
    // Storing a CTE leaves two statements. This counts the reads of the larger one.
    const leftBy = (cte: Cte): number => {
      const [own = 0, times = 0] = [reads.get(cte), copies.get(cte)];
      return Math.max(own, Math.max(0, total - times * own) + times);
    };
    const best = ctes.reduce((one, other) => (leftBy(other) < leftBy(one) ? other : one));
    const count = total < MOST_COUNTED ? formatCount(total) : `over ${formatCount(MOST_COUNTED)}`;
    return [
      reportAt(
        best.name,
        `The CTEs expand to ${count} reads, so the query may be too complex for BigQuery to plan, even on small tables. Store ${semantics.quote(best.name)} in ${storeFor(semantics)}.`,
      ),
    ];
  },
};
