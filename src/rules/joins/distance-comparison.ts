import { withinCure } from '../../rewrites/split/cheaper';
import { conditionsOf } from '../../semantics/scope/conditions';
import { reportAt, type Rule } from '../rule';

export const WITHIN_TITLE = 'Use ST_DWITHIN, which BigQuery optimizes';

export const distanceComparison: Rule = {
  name: 'distance-comparison',
  severity: 'warning',
  doc: {
    harm: 'BigQuery computes `ST_DISTANCE` for every row or pair. On `ST_DWITHIN` with a constant distance it has an optimized join, and skips blocks of a table that is clustered by the geography.',
    example:
      'SELECT a.name, b.name AS other\nFROM geo.places AS a\nJOIN geo.places AS b ON ST_DISTANCE(a.location, b.location) <= 5000',
    silent: 'where the distance varies by row, under `OR` or `NOT`, and in the `ON` of an outer join',
  },
  check(semantics) {
    if (!semantics.all('call').some(({ name }) => name === 'ST_DISTANCE')) return [];
    return semantics.resolution.scopes.flatMap((scope) =>
      conditionsOf(scope).flatMap(({ node, join }) => {
        const advice =
          join && join.node.type !== 'INNER' ? undefined : withinCure(semantics.script, semantics.resolution, node, scope);
        const work = advice && semantics.ownersIn(advice.call).size > 1 ? 'every pair of rows' : 'every row';
        const message = `BigQuery computes this distance for ${work}. Write \`ST_DWITHIN\`, which it optimizes.`;
        return advice ? reportAt(advice.edit, message, { fix: () => ({ title: WITHIN_TITLE, edits: [advice.edit] }) }) : [];
      }),
    );
  },
};
