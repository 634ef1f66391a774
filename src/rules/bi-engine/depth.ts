import { joinsArray } from '../../semantics/joins/sites';
import { selectsOf } from '../../semantics/readers';
import type { Scope } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { reportAt, type Rule } from '../rule';
import { DIMENSION_ROWS } from './join';

/** A filter, an aggregation and a sort make three. */
const DEEP = 5;

export const biEngineDepth: Rule = {
  name: 'bi-engine-depth',
  title: 'The query has too many steps for BI Engine',
  severity: 'info',
  appliesTo: 'dashboards',
  doc: {
    harm: 'BI Engine mostly accelerates the stages that read tables. Each aggregation, window, sort, or join of computed or large inputs adds a stage that runs on ordinary slots. The rule reports five stages or more.',
    example:
      'WITH visits AS (SELECT customer_id, page, COUNT(*) AS n FROM shop.clicks GROUP BY 1, 2),\nbest AS (SELECT customer_id, MAX(n) AS n FROM visits GROUP BY 1),\nspread AS (SELECT n, COUNT(*) AS customers FROM best GROUP BY 1)\nSELECT n, customers FROM spread ORDER BY n',
    better: 'SELECT n, customers FROM shop.visit_spread ORDER BY n LIMIT 100',
  },
  check(semantics) {
    const depth = likelyDepth(semantics);
    const message = `This query likely runs ${depth} stages in a row, and BI Engine mostly accelerates the first one. Precompute the inner steps in a materialized view or a table.`;
    return depth >= DEEP ? [reportAt(semantics.tokenAt(semantics.node.start), message)] : [];
  },
};

/** One stage to read, and one for each shuffle on the longest way to the result. */
export function likelyDepth(semantics: Semantics): number {
  const depths = new Map<Scope, number>();
  // Inner scopes come first.
  for (const scope of semantics.resolution.scopes) {
    const below = scope.inputs.map(({ query }) =>
      Math.max(1, ...(query ? selectsOf(semantics, query.body) : []).map((inner) => depths.get(inner) ?? 1)),
    );
    const { node } = scope;
    const parent = semantics.parentOf(node);
    const shuffles = [
      scope.joins.some((join) => !joinsArray(join)) &&
        (below.some((depth) => depth > 1) ||
          scope.inputs.filter(({ metadata }) => (metadata?.rows ?? 0) > DIMENSION_ROWS).length > 1),
      node.kind === 'select' && semantics.isAggregated(node),
      node.kind === 'select' && node.distinct,
      node.kind === 'select' && semantics.multiRowCallsOf(node).some(({ over }) => over),
      parent?.kind === 'query' && parent.orderBy.length > 0,
    ];
    const piped = (node.kind === 'query' ? node.pipes : []).filter(({ operator }) =>
      /AGGREGATE|ORDER|DISTINCT|WINDOW/.test(operator),
    );
    depths.set(scope, Math.max(1, ...below) + shuffles.filter(Boolean).length + piped.length);
  }
  return [...depths.values()].reduce((most, depth) => Math.max(most, depth), 1);
}
