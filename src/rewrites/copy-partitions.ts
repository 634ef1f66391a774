import { incrementalModelOf, type OwnModel } from '../semantics/models/own-model';
import type { Semantics } from '../semantics/semantics';
import type { Range } from '../syntax/range';
import { entryNamed } from '../syntax/template/config';
import { addingSetting } from './model-settings';
import type { Rewrite } from './rewrite';

type Site = Range & { model: OwnModel };

/** The `partition_by` of a dbt model that replaces partitions with a `MERGE`, and does not set `copy_partitions`. */
export function mergedPartitionsIn(semantics: Semantics): Site[] {
  const model = incrementalModelOf(semantics);
  const { strategy = '', copiesPartitions, hasPartitionList } = model?.config.incremental ?? {};
  const [entry, field] = [entryNamed(model?.written, 'partition_by'), entryNamed(model?.written, 'field')];
  const isReplaced = /^(insert_overwrite|microbatch)$/.test(strategy) && copiesPartitions === undefined && !hasPartitionList;
  return model?.tool === 'dbt' && entry && field && isReplaced
    ? [{ start: entry.start, end: entry.start + entry.key.length, model }]
    : [];
}

export const copyPartitions: Rewrite<Site, Site> = {
  sites: mergedPartitionsIn,
  plan: (_, site) => site,
  write: (semantics, { model }) => ({
    title: 'Set copy_partitions',
    edits: [addingSetting(semantics, model, 'copy_partitions', 'true', ['field'])],
    assumes: [
      'Queries that read the table during a run may see only some partitions replaced, because each partition has its own copy job.',
      'No new row has a NULL in the partitioning column, and the query returns exactly the columns of the table.',
    ],
    editsTemplates: true,
  }),
};
