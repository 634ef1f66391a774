import { excerpt } from '../../format/figures';
import { changesAnyPartition } from '../../semantics/filters/changed-rows';
import { keepsEveryRow } from '../../semantics/filters/matching';
import { hasIncrementalFilter, isLookup } from '../../semantics/models/merges';
import { incrementalRunOf, isBatched, isMicrobatch, ownModelOf } from '../../semantics/models/own-model';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { isTarget } from '../../semantics/targets';
import { termsOf } from '../../syntax/predicates';
import { OWN_MODEL } from '../../syntax/template/model';
import { fullScansOf, readsBesides, type FullScan } from '../../semantics/filters/pruning';
import { mayBeTime, mayChange } from '../analysis/column-names';
import { harmOf, savingOf, workOf } from '../analysis/full-scans';
import { isMatched, joinsRowsOfAnyAge, likelyNeedsAll } from '../analysis/needed-rows';
import { reportAt, type Rule } from '../rule';

export const missingPartitionFilter: Rule = {
  name: 'missing-partition-filter',
  title: 'No filter on the partitioning column',
  severity: 'warning',
  rewrites: ['merge-range', 'filter-variable', 'partition-range', 'joined-range'],
  doc: {
    harm: 'Nothing filters the column that a table is partitioned on, so every partition is read and billed. The target of a `MERGE`, an `UPDATE` or a `DELETE` needs constants too: `target.day = source.day` is not enough. It needs [table metadata](metadata.md), such as the `CREATE TABLE` in any file of the repository.',
    example: 'SELECT region, SUM(total) AS total FROM shop.orders GROUP BY region',
    better: "SELECT region, SUM(total) AS total FROM shop.orders\nWHERE ordered_at >= '2026-01-01' GROUP BY region",
    silent:
      'under 1 GiB unless the table requires a filter, where a later query or a join may supply the filter (a join does not count in an incremental model, nor one with a single aggregated row), in a view, where a dbt microbatch filters it, under `WHERE FALSE` or `LIMIT 0`, in an `UPDATE … WHERE TRUE`, and where only the partitioning column is read. For the source of a `MERGE`, and in a [model](#models) that is not incremental or reads itself, it needs the size too. It is one hint for each table where the statement likely needs every partition: a joined table that is partitioned by an integer or a validity date, one that is looked up by an id and partitioned by when its rows were made or loaded, or, with no known size, a staging table, the `MAX` of another time in the model itself, or one that nothing ties to a period',
  },
  check(outer) {
    const { semantics } = incrementalRunOf(outer);
    const hinted = new Set<string>();
    return fullScansOf(semantics).flatMap((found) => {
      const { input, column, obstacle } = found;
      if (obstacle || input.node.kind !== 'table' || semantics.isDefinition || isBatched(semantics, input)) return [];
      const terms = input.scope.filters.flatMap((filter) => termsOf(filter, 'AND'));
      const scan = isTarget(input) && terms.some(keepsEveryRow) ? { ...found, isFilterRequired: false } : found;
      const { isFilterRequired } = scan;
      // Without metadata, a pseudo-column in the select list is the only sign of partitioning, and a sign of intent too.
      const isKnown = input.metadata?.partitioning ?? semantics.script.creatorOf(input.node.name);
      const isMeant = input.node.sample ?? (isTarget(input) && terms.every((term) => semantics.columnsIn(term).length === 0));
      if (!isFilterRequired && (isMeant || !isKnown || !readsBesides(semantics, input, column))) return [];
      const watermark = isFilterRequired ? undefined : watermarkOf(semantics, input);
      // A model that is rebuilt whole may need all of its source, and an incremental one all of its own keys.
      const isGuess =
        !isFilterRequired &&
        !isTarget(input) &&
        !watermark &&
        input.metadata?.bytes === undefined &&
        (semantics.context.model === 'whole' ||
          isMergeSource(input) ||
          (input.node.name.model === OWN_MODEL && !(isLookup(semantics, input) && hasIncrementalFilter(outer))));
      const isMinor = !isFilterRequired && likelyNeedsAll(semantics, scan);
      if (isMinor && !isGuess) {
        const table = semantics.textOf(input.node.name).replace(/[\s'"`]/g, '');
        if (hinted.has(table)) return [];
        hinted.add(table);
      }
      const advice = watermark
        ? `It is partitioned by ${excerpt(column)}, and each run looks for its last ${watermark}. Partition it by that, or give ${excerpt(column)} a recent range.`
        : adviceFor(semantics, scan);
      return reportAt(input.node.name, `${harmOf(semantics, scan)}. ${advice}`, {
        isGuess: isGuess || (isFilterRequired && mayBeAccepted(semantics, scan)),
        isMinor,
        fixedBy: mayLoseRows(semantics, scan) ? [] : undefined,
        savedBytes: savingOf(semantics, scan),
        work: workOf(semantics, scan),
      });
    });
  },
};

/** The time whose `MAX` a model reads from its own table, where the table is not laid out by it. */
function watermarkOf(semantics: Semantics, input: Input): string | undefined {
  const { node, scope, metadata } = input;
  if (node.kind !== 'table' || node.name.model !== OWN_MODEL || scope.node.kind !== 'select') return undefined;
  const [use] = semantics.foldsOf(scope.node).flatMap((call) => (call.name === 'MAX' ? semantics.columnsIn(call) : []));
  const layout = [metadata?.partitioning?.column, ...(metadata?.clustering ?? [])].map((column) => column?.toLowerCase());
  return use && mayBeTime(use.name.key) && !layout.includes(use.name.key) ? semantics.quote(use.name) : undefined;
}

/** It mostly holds only the new rows. */
function isMergeSource(input: Input): boolean {
  return input.scope.node.kind === 'merge' && !isTarget(input);
}

/** A query that BigQuery rejects would not be in use. So a join likely carries a filter to it, or its model is a view. */
function mayBeAccepted(semantics: Semantics, scan: FullScan): boolean {
  const model = semantics.context.model === 'whole' ? ownModelOf(semantics.script) : undefined;
  return !isTarget(scan.input) && (isMatched(semantics, scan) || (model !== undefined && !model.config.materialized));
}

function adviceFor(semantics: Semantics, scan: FullScan): string {
  const { input, column } = scan;
  const [{ node }, name] = [input.scope, excerpt(column)];
  if (isMergeSource(input)) return `Filter on ${name} with constants, in a subquery after \`USING\`.`;
  if (isLookup(semantics, input)) return `Look for known rows only in the range of ${name} that a run can give.`;
  if (isMicrobatch(semantics))
    return `dbt filters it to the batch only if it has an \`event_time\`. Set that, or filter on ${name} with constants.`;
  if (!scan.isFilterRequired && joinsRowsOfAnyAge(semantics, scan))
    return `The join may need a row of any ${name}. If so, no filter is safe: cluster the table by the join's key.`;
  if (!isTarget(input))
    return `${isMatched(semantics, scan) ? 'A join gives no constant to prune by. ' : ''}Filter on ${name} with constants.`;
  if (input.alias?.key === 'dbt_internal_dest')
    return `Give the model \`incremental_predicates\` on ${name}, or use \`insert_overwrite\`.`;
  if (changesAnyPartition(semantics, input, column))
    return `\`WHEN NOT MATCHED BY SOURCE\` looks at every row. If only some partitions are replaced, give it and \`ON\` a constant range of ${name}.`;
  const range = `Add a constant range of the target's ${name} to \`${node.kind === 'merge' ? 'ON' : 'WHERE'}\`.`;
  if (isMatched(semantics, scan)) return `Matching ${name} with the source's is no constant to prune by. ${range}`;
  return mayChange(column) ? `If a row of any ${name} may match, cluster the table by the key.` : range;
}

/** Whether what a range of the partitioning column would assume is likely false. */
function mayLoseRows(semantics: Semantics, scan: FullScan): boolean {
  return isTarget(scan.input) ? mayChange(scan.column) && !isMatched(semantics, scan) : joinsRowsOfAnyAge(semantics, scan);
}
