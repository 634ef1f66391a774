import { useDwithin } from '../../rewrites/use-dwithin';
import { reportAt, type Rule } from '../rule';

export const distanceComparison: Rule = {
  name: 'distance-comparison',
  title: 'An ST_DISTANCE filter may not use clustering',
  severity: 'warning',
  rewrites: ['use-dwithin'],
  doc: {
    harm: 'A filter compares the `ST_DISTANCE` from a fixed place with a constant. BigQuery can skip blocks of a table that is clustered by a geography column, but only if the filter is a spatial predicate on that column. `ST_DWITHIN` is a spatial predicate, and a comparison is not.',
    example: 'SELECT name\nFROM geo.places\nWHERE ST_DISTANCE(location, ST_GEOGPOINT(10.75, 59.91)) <= 5000',
    silent: [
      'The distance is between two rows, because BigQuery optimizes both forms of a join in the same way',
      'The geography is not a column of a table, or the distance varies by row',
      'The comparison is under `OR` or `NOT`, or in the `ON` of an outer join',
    ],
  },
  check: (semantics) =>
    useDwithin.sites(semantics).flatMap(({ scope, test, shapes }) => {
      const [column, another] = semantics.columnsIn(test);
      const isStored = column?.owner.inputs.every((input) => input.kind === 'table' && input.scope === scope);
      if (!column || another || !isStored || !shapes.some((shape) => semantics.useOf(shape) === column)) return [];
      const message = `A comparison of distances is not a spatial predicate. Write \`ST_DWITHIN\`, so that BigQuery can skip blocks of a table that is clustered by ${semantics.quote(column.name)}.`;
      return reportAt(test, message);
    }),
};
