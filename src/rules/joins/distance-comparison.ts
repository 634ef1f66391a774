import { withinCure } from '../../rewrites/split/cheaper';
import { conditionsOf } from '../../semantics/scope/conditions';
import { reportAt, type Rule } from '../rule';

export const distanceComparison: Rule = {
  name: 'distance-comparison',
  severity: 'warning',
  doc: {
    harm: 'A filter compares `ST_DISTANCE` from a fixed place with a constant. BigQuery documents that it reads less of a table that is clustered by a geography where the filter is a spatial predicate on that column. `ST_DWITHIN` is one, and a comparison is not.',
    example: 'SELECT name\nFROM geo.places\nWHERE ST_DISTANCE(location, ST_GEOGPOINT(10.75, 59.91)) <= 5000',
    silent:
      "on a distance between two rows, as BigQuery optimizes both forms of a join alike; where the geography is not a table's own column; where the distance varies by row; under `OR` or `NOT`; and in the `ON` of an outer join",
  },
  check(semantics) {
    if (!semantics.all('call').some(({ name }) => name === 'ST_DISTANCE')) return [];
    return semantics.resolution.scopes.flatMap((scope) =>
      conditionsOf(scope).flatMap(({ node, join }) => {
        const advice =
          join && join.node.type !== 'INNER' ? undefined : withinCure(semantics.script, semantics.resolution, node, scope);
        if (!advice) return [];
        const [column, another] = semantics.columnsIn(advice.call);
        const isStored = column?.owner.inputs.every((input) => input.kind === 'table' && input.scope === scope);
        if (!column || another || !isStored || !advice.call.args.some((arg) => semantics.useOf(arg) === column)) return [];
        const message = `A comparison of distances is not a spatial predicate. Write \`ST_DWITHIN\`, on which BigQuery can skip blocks of a table that is clustered by ${semantics.quote(column.name)}.`;
        return reportAt(advice.edit, message, { fix: () => ({ title: 'Use ST_DWITHIN', edits: [advice.edit] }) });
      }),
    );
  },
};
