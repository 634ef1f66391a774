import { useDwithin } from '../../rewrites/use-dwithin';
import { reportAt, type Rule } from '../rule';

export const distanceComparison: Rule = {
  name: 'distance-comparison',
  title: 'An ST_DISTANCE filter may not use clustering',
  severity: 'warning',
  rewrites: ['use-dwithin'],
  doc: {
    harm: 'A filter compares `ST_DISTANCE` from a fixed place with a constant. BigQuery documents that it reads less of a table that is clustered by a geography where the filter is a spatial predicate on that column. `ST_DWITHIN` is one, and a comparison is not.',
    example: 'SELECT name\nFROM geo.places\nWHERE ST_DISTANCE(location, ST_GEOGPOINT(10.75, 59.91)) <= 5000',
    silent:
      "on a distance between two rows, as BigQuery optimizes both forms of a join alike; where the geography is not a table's own column; where the distance varies by row; under `OR` or `NOT`; and in the `ON` of an outer join",
  },
  check: (semantics) =>
    useDwithin.sites(semantics).flatMap(({ scope, test, shapes }) => {
      const [column, another] = semantics.columnsIn(test);
      const isStored = column?.owner.inputs.every((input) => input.kind === 'table' && input.scope === scope);
      if (!column || another || !isStored || !shapes.some((shape) => semantics.useOf(shape) === column)) return [];
      const message = `A comparison of distances is not a spatial predicate. Write \`ST_DWITHIN\`, on which BigQuery can skip blocks of a table that is clustered by ${semantics.quote(column.name)}.`;
      return reportAt(test, message);
    }),
};
