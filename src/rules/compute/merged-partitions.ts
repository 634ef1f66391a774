import { mergedPartitionsIn } from '../../rewrites/copy-partitions';
import { reportAt, type Rule } from '../rule';

export const mergedPartitions: Rule = {
  name: 'merged-partitions',
  title: 'Partitions are merged but could be copied for free',
  severity: 'info',
  rewrites: ['copy-partitions'],
  doc: {
    harm: "dbt's `insert_overwrite` and `microbatch` store the new rows, and then bill a `MERGE` that reads them again with the partitions that they replace. With `copy_partitions`, free copy jobs do that step.",
    example:
      "{{ config(materialized='incremental', incremental_strategy='insert_overwrite', partition_by={'field': 'day'}) }}\nSELECT id, day FROM {{ ref('sales') }}",
    silent:
      'where `copy_partitions` is set either way, or `partitions` lists them. It is a hint unless the table requires a partition filter, as a sign that it is large',
  },
  check: (semantics) =>
    mergedPartitionsIn(semantics).map((site) =>
      reportAt(site, 'dbt bills a `MERGE` to replace these partitions. Set `copy_partitions`, and it uses free copy jobs.', {
        isMinor: !site.model.config.partitioning?.isFilterRequired,
      }),
    ),
};
