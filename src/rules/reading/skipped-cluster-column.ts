import { excerpt, GIB } from '../../format/figures';
import { comparisonOf, filtersOn } from '../../semantics/filters/possible';
import { reportAt, type Rule } from '../rule';

export const skippedClusterColumn: Rule = {
  name: 'skipped-cluster-column',
  title: 'A filter skips the first clustering column',
  severity: 'info',
  doc: {
    harm: 'A table is sorted by its first clustering column before its others, so a filter on a later one alone skips few blocks.',
    example: "SELECT id FROM shop.orders WHERE ordered_at >= '2026-01-01' AND product_id = 7",
    better: "SELECT id FROM shop.orders\nWHERE ordered_at >= '2026-01-01' AND customer_id = 3 AND product_id = 7",
    silent: 'in a view, and unless table metadata shows 10 GiB or more',
  },
  check: (semantics) =>
    semantics.inputs.flatMap((input) => {
      const { clustering: [first, ...later] = [], bytes } = input.metadata ?? {};
      if (
        !first ||
        (bytes ?? Infinity) < 10 * GIB ||
        semantics.isDefinition ||
        filtersOn(semantics, input, [first])?.length !== 0
      )
        return [];
      const filter = later
        .flatMap((column) => filtersOn(semantics, input, [column]) ?? [])
        .find((each) => comparisonOf(semantics, each));
      const message = `${semantics.describe(input)} is clustered by ${excerpt(first)} first, so this filter alone skips few blocks. Filter on ${excerpt(first)} too, or cluster the table in another order.`;
      return filter ? reportAt(filter.node, message, { isGuess: bytes === undefined }) : [];
    }),
};
