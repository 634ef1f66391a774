import { partitioningOf } from '../../semantics/filters/pruning';
import { comparisonsIn } from '../../semantics/joins/comparisons';
import { conditionsOf } from '../../semantics/scope/conditions';
import { rightOf, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { findAll } from '../../syntax/walk';

/** A table that is joined with `USING` on its partitioning column, which only a filter for new rows limits. */
export interface WatermarkJoin {
  input: Input;
  column: string;
  /** Whether the filter's value comes from a subquery, which prunes no partitions of either table. */
  isBySubquery: boolean;
}

export function watermarkJoinsIn(semantics: Semantics): WatermarkJoin[] {
  return semantics.selects.flatMap((scope) =>
    scope.joins.flatMap((join) => {
      const [input] = join.using.length > 0 && /^(INNER|LEFT)$/.test(join.node.type) ? rightOf(join) : [];
      const column = input && partitioningOf(semantics, input)?.column;
      const key = column?.toLowerCase();
      if (!input || !column || !join.using.some(({ name }) => name.key === key) || semantics.hasObscuredFilters(scope)) return [];
      const [filter, another] = conditionsOf(scope).filter(({ node }) =>
        semantics.columnsIn(node).some(({ name }) => name.key === key),
      );
      const [test] = filter && !filter.join && !another ? comparisonsIn(filter) : [];
      // A column of a `USING` has no qualifier.
      if (test?.first.kind !== 'path' || test.first.parts.length > 1 || !test.operator.startsWith('>')) return [];
      const isBySubquery = findAll(test.second, 'subquery').some((subquery) => semantics.inputsIn(subquery).length > 0);
      const isWatermark =
        isBySubquery || (join.node.type === 'LEFT' && /\b_dbt_max_partition\b/i.test(semantics.textOf(test.second)));
      return isWatermark ? { input, column, isBySubquery } : [];
    }),
  );
}
