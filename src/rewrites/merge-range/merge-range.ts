import { unfilteredMergeOf, type ModelMerge } from '../../semantics/models/merges';
import type { MajorRewrite } from '../rewrite';
import { planModel, writeModel, type ModelPlan } from './model';
import { planStatement, targetSitesIn, writeStatement, type StatementPlan, type TargetSite } from './statement';

export const mergeRange: MajorRewrite<TargetSite | ModelMerge, StatementPlan | ModelPlan> = {
  doc: {
    heading: 'Limit the partitions that a MERGE scans',
    finds:
      "Use it when a `MERGE`, an `UPDATE … FROM` or a `DELETE … WHERE EXISTS` has no constant filter on its target, so BigQuery reads every partition. The rewrite limits the target to the range from the source's smallest value to its largest. It stores the source in a temporary table first, so that a row that arrives in between cannot fall outside the range.\n\nIf the condition compares the partitioning column with the source, the result stays the same. Otherwise the rewrite assumes that a row never moves to another partition.\n\nIn an incremental dbt or Dataform model, the rewrite adds `incremental_predicates` or `updatePartitionFilter`. It uses the constant lower bound in the model's own filter, and goes back one more day if that bound uses the current date or time.",
    limits: [
      'The rewrite does not apply to a `WHEN NOT MATCHED BY SOURCE` that has no range of its own.',
      "It does not apply if the SQL shows that rows can move between partitions. That is the case if the partitioning value comes from the current time, a parameter, an aggregate or a window function, or is compared with the target's value by `<` or `>`.",
      "If a model's filter has no constant lower bound, the rewrite uses the last 7 days (more for monthly or yearly partitions). Check that number, because an older row would be inserted a second time.",
    ],
    examples: [
      'MERGE shop.readings AS r\nUSING (\n  SELECT page AS sensor, clicked_at, COUNT(*) AS n FROM shop.clicks GROUP BY 1, 2\n) AS c\nON r.sensor = c.sensor AND r.read_at = c.clicked_at\nWHEN MATCHED THEN UPDATE SET value = c.n\nWHEN NOT MATCHED THEN INSERT (sensor, read_at, value) VALUES (sensor, clicked_at, n)',
    ],
  },
  sites: (semantics) => [...targetSitesIn(semantics), ...[unfilteredMergeOf(semantics) ?? []].flat()],
  plan: (semantics, site, options) => ('model' in site ? planModel(semantics, site, options) : planStatement(semantics, site)),
  write: (semantics, plan) => ('model' in plan ? writeModel(semantics, plan) : writeStatement(semantics, plan)),
};
