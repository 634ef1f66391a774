import { replacing } from '../../syntax/edit';
import { contains } from '../../syntax/range';
import type { Query, Select } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { neighboursIn } from '../analysis/neighbours';
import { keepsRows, selectsOf } from '../analysis/sizes';
import type { Semantics } from '../../semantics/semantics';
import { windowChainOf } from '../../semantics/windows';
import { reportAt, type Fix, type Rule } from '../rule';

/** Those whose result, in practice, follows the order of their input. */
const FOLLOWS_INPUT =
  /^(ARRAY_AGG|ARRAY_CONCAT_AGG|STRING_AGG|ANY_VALUE|MAX_BY|MIN_BY|ROW_NUMBER|FIRST_VALUE|LAST_VALUE|NTH_VALUE)$/;

/** What becomes of a query's order: it counts, is lost, goes into a table, or may show in the result by luck. */
type Fate = 'kept' | 'lost' | 'stored' | 'shown';

export const needlessOrderBy: Rule = {
  name: 'needless-order-by',
  severity: 'info',
  doc: {
    harm: "A subquery, a CTE or a table has no order, so sorting its rows without `LIMIT` is wasted, and can run out of memory. The fix needs review where the rows reach the statement's result as they are, or a table that the script reads, since they may have come out sorted by luck.",
    example:
      'WITH seen AS (SELECT customer_id, page FROM shop.clicks ORDER BY clicked_at)\nSELECT page, COUNT(*) AS n FROM seen GROUP BY page',
    silent:
      'in `ARRAY(…)`, under a `LIMIT`, at the end of a view, over few rows, and before an `ARRAY_AGG`, `ROW_NUMBER`, `ROWS` frame or the like with no order of its own',
  },
  check: (semantics) =>
    semantics.all('query').flatMap((query) => {
      const [first] = query.orderBy;
      if (!first || query.limit || query.pipes.length > 0 || semantics.isObscured(query)) return [];
      if (!selectsOf(semantics, query.body).some(({ inputs }) => inputs.some((input) => semantics.isLarge(input)))) return [];
      const fate = fateOf(semantics, query);
      if (fate === 'kept' || query.orderBy.some((key) => findAll(key, 'parameter').some(({ name }) => !name))) return [];

      const clause = { start: semantics.tokenAt(first.start, -2).start, end: query.orderBy.at(-1)?.end ?? first.end };
      const fix = (): Fix => ({
        title: 'Remove the ORDER BY',
        review: doubtOf(semantics, fate),
        edits: [replacing({ start: query.body.end, end: clause.end }, '')],
      });
      const advice = fate === 'shown' ? 'Sort in the outermost query, or not at all.' : 'Remove it.';
      return reportAt(
        clause,
        `${fate === 'stored' ? 'A table' : 'A query inside another'} keeps no order, so this sort is wasted. ${advice}`,
        { fix },
      );
    }),
};

function doubtOf({ node, script }: Semantics, fate: Fate): string | undefined {
  if (fate === 'shown') return 'The result may have come out in this order by luck. If you want it, sort in the outermost query.';
  const isStoring = fate === 'stored' && (node.kind === 'create-table' || node.kind === 'insert');
  if (isStoring && neighboursIn(script).mayRead(node.target))
    return 'A statement that reads the table may have had its rows in this order by luck. If it needs them so, sort there.';
  return script.tags.some((tag) => contains(node, tag)) ? 'Another branch of the template may rely on this order.' : undefined;
}

function fateOf(semantics: Semantics, sorted: Query): Fate {
  let fate: Fate = 'lost';
  // Each query that the rows reach, and whether they are still as they were sorted.
  const reached = new Map([[sorted, true]]);
  for (const [inner, isIntact] of reached) {
    const query = semantics.outerQueryOf(inner) ?? inner;
    const around = [
      inner,
      ...semantics
        .ancestorsOf(inner)
        .filter((node): node is Query => node.kind === 'query' && node.start >= query.start && node.end <= query.end),
    ];
    if (around.some((each) => each !== sorted && each.orderBy.length > 0)) continue;
    if (around.some(({ limit, pipes }) => limit ?? pipes.length > 0)) return 'kept';
    const parent = semantics.parentOf(query);
    const isOwnEnd = inner === sorted && selectsOf(semantics, query.body).length === selectsOf(semantics, sorted.body).length;
    if (parent?.kind === 'subquery' && parent.form === 'array') return 'kept';
    if (parent === semantics.node && isIntact) {
      const isStored = parent.kind === 'create-table' || parent.kind === 'insert';
      if (isOwnEnd && !isStored) return 'kept';
      fate = isStored ? 'stored' : 'shown';
    }
    for (const { scope } of semantics.readersOf(query)) {
      if (scope.node.kind === 'merge' || scope.node.kind === 'update') continue;
      const next =
        scope.node.kind === 'select' && !followsInput(semantics, scope.node) ? semantics.parentOf(scope.node) : undefined;
      const holder = next?.kind === 'set-operation' ? semantics.parentOf(next) : next;
      if (holder?.kind !== 'query' || semantics.isObscured(holder)) return 'kept';
      if (keepsRows(semantics, scope) || (scope.node.kind === 'select' && !semantics.isAggregated(scope.node)))
        reached.set(holder, isIntact);
    }
  }
  return fate;
}

function followsInput(semantics: Semantics, select: Select): boolean {
  return semantics.foldsOf(select).some(({ name, modifiers, over }) => {
    const windows = over ? windowChainOf(select, over) : [];
    const isOrdered =
      modifiers.includes('ORDER BY') ||
      (name === 'ANY_VALUE' && modifiers.includes('HAVING')) ||
      windows.some(({ orderBy }) => orderBy.some((key) => semantics.columnsIn(key).length > 0));
    const countsRows = windows.some((window) => semantics.tokensIn(window).some(({ key }) => key === 'ROWS'));
    return !isOrdered && (FOLLOWS_INPUT.test(name) || countsRows);
  });
}
