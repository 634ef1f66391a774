import { unfilteredMergeOf, type ModelMerge } from '../../semantics/models/merges';
import type { MajorRewrite } from '../rewrite';
import { planModel, writeModel, type ModelPlan } from './model';
import { planStatement, targetSitesIn, writeStatement, type StatementPlan, type TargetSite } from './statement';

export const mergeRange: MajorRewrite<TargetSite | ModelMerge, StatementPlan | ModelPlan> = {
  doc: {
    heading: 'A constant range for the target of a MERGE',
    finds:
      "BigQuery reads every partition of a target that is only matched with a source. This stores the source in a temporary table, so that a late row cannot fall outside the range, and limits the target to the source's first and last value. It also takes `UPDATE … FROM` and `DELETE … WHERE EXISTS`. The result is kept where the condition compares the partitioning column with the source. Otherwise it assumes that a row never moves to another partition.",
    limits: [
      "It refuses a `WHEN NOT MATCHED BY SOURCE` that has no range of its own, and SQL that shows rows to move: a partitioning value that comes from the clock, a parameter, an aggregate or a window, or that is compared with the target's by `<` or `>`.",
      "For an incremental dbt or Dataform model it writes `incremental_predicates` or `updatePartitionFilter`, from the constant lower bound in the model's own filter, with a day to spare where that reads the clock.",
      'If the filter has none, it writes the last 7 days (more for monthly or yearly partitions) for you to check: an older row would be inserted a second time.',
    ],
    examples: [
      'MERGE shop.readings AS r\nUSING (\n  SELECT page AS sensor, clicked_at, COUNT(*) AS n FROM shop.clicks GROUP BY 1, 2\n) AS c\nON r.sensor = c.sensor AND r.read_at = c.clicked_at\nWHEN MATCHED THEN UPDATE SET value = c.n\nWHEN NOT MATCHED THEN INSERT (sensor, read_at, value) VALUES (sensor, clicked_at, n)',
    ],
  },
  sites: (semantics) => [...targetSitesIn(semantics), ...[unfilteredMergeOf(semantics) ?? []].flat()],
  plan: (semantics, site, options) => ('model' in site ? planModel(semantics, site, options) : planStatement(semantics, site)),
  write: (semantics, plan) => ('model' in plan ? writeModel(semantics, plan) : writeStatement(semantics, plan)),
};
