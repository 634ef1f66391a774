import { groupedBy } from '../../format/collections';
import { excerpt, listed } from '../../format/figures';
import { comparisonOf, filtersOn } from '../../semantics/filters/possible';
import { comparisonsIn } from '../../semantics/joins/comparisons';
import { incrementalModelOf, incrementalRunOf } from '../../semantics/models/own-model';
import { soleOwner, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { isTarget } from '../../semantics/targets';
import { timeUnderDate } from '../../syntax/predicates';
import { quoteName } from '../../syntax/quoting';
import { contains } from '../../syntax/range';
import { OWN_MODEL } from '../../syntax/template/model';
import { mayBeTime, mayChange } from '../analysis/column-names';
import { CLUSTER_TYPES, MOST_CLUSTER_COLUMNS, partitionOf, TIME_TYPES, WORTH_A_LAYOUT } from '../analysis/layouts';
import { reportAt, type Report, type Rule } from '../rule';

export const unorganizedTable: Rule = {
  name: 'unorganized-table',
  title: 'A table is not partitioned or clustered for this filter',
  severity: 'info',
  doc: {
    harm: 'A large table is neither partitioned nor clustered by the columns that the query filters on, so the filter saves nothing. The finding names the columns to use.',
    example: "SELECT page FROM shop.clicks WHERE DATE(clicked_at) = '2026-03-01' AND customer_id = 3",
    better:
      'CREATE TABLE shop.clicks_by_day PARTITION BY DATE(clicked_at) CLUSTER BY customer_id AS\nSELECT customer_id, page, clicked_at FROM shop.clicks',
    silent: ['The table is already clustered', 'Table metadata does not show 10 GiB or more'],
    hints: [
      'The size is unknown, but an incremental model reads recent rows from a model that has no partitions',
      'The size is unknown, but a `DELETE` removes the days of a run from a table that is created with no partitions or clustering',
    ],
  },
  check(semantics) {
    const reports = semantics.inputs.flatMap((input) => {
      const { metadata, node } = input;
      if (metadata?.bytes === undefined)
        return isTarget(input) ? unpartitionedTarget(semantics, input) : unpartitionedSource(semantics, input);
      if (metadata.type !== 'TABLE' || metadata.bytes < WORTH_A_LAYOUT || metadata.clustering || node.kind !== 'table') return [];
      const used = new Set(semantics.usesIn(semantics.node).map(({ name }) => name.key));
      const filtered = metadata.columns.flatMap((column) => {
        const { name, type, repeated } = column;
        if (repeated || !CLUSTER_TYPES.includes(type) || !used.has(name.toLowerCase()) || name === metadata.partitioning?.column)
          return [];
        const kinds = (filtersOn(semantics, input, [name]) ?? []).map((filter) => {
          // `DATE(time) = …` prunes a table that is partitioned by that date.
          const paths = filter.paths
            .map((path) => semantics.parentOf(path))
            .filter((call) => call?.kind === 'call' && call.name === 'DATE');
          return (
            comparisonOf(semantics, filter) ??
            (paths.length > 0 && semantics.columnsIn(filter.node).length === 1 ? 'range' : undefined)
          );
        });
        return kinds.some(Boolean) ? { ...column, isEquality: kinds.includes('equality') } : [];
      });
      const time = metadata.partitioning ? undefined : filtered.find(({ type }) => TIME_TYPES.includes(type));
      const keys = filtered.filter((column) => column !== time && column.isEquality).slice(0, MOST_CLUSTER_COLUMNS);
      const clauses = [
        time && `PARTITION BY ${partitionOf(time.name, time.type, metadata.bytes)}`,
        keys.length > 0 && `CLUSTER BY ${keys.map(({ name }) => quoteName(name)).join(', ')}`,
      ].filter(Boolean);
      if (clauses.length === 0) return [];
      const columns = listed([time ?? [], ...keys].flat().map(({ name }) => excerpt(name)));
      return reportAt(
        node.name,
        `Filtering on ${columns} skips no data in ${semantics.describe(input)}. If most queries filter this way, create the table with \`${clauses.join(' ').replaceAll('`', '')}\`.`,
        { work: { measure: 'reads', inputs: [input] } },
      );
    });
    // A table that is read several times needs the same advice only once.
    return [...groupedBy(reports, ({ message }) => message).values()].flatMap((same) => same.slice(0, 1));
  },
};

/** A table whose recent days are deleted and loaded again grows with each run. */
function unpartitionedTarget(semantics: Semantics, target: Input): Report[] {
  const { node, script } = semantics;
  if (node.kind !== 'delete') return [];
  const creator = script.creatorOf(node.target.name);
  const { origin, partitioning, clustering } = target.metadata ?? {};
  const isPlain = creator
    ? creator.ifNotExists && !creator.temporary && !creator.origin && !creator.partitionBy && creator.clusterBy.length === 0
    : origin?.type === 'TABLE' && !partitioning && !clustering;
  if (!isPlain) return [];
  const [time] = semantics
    .conditionsOn(target)
    .flatMap(comparisonsIn)
    .flatMap(({ operator, first, second }) => {
      const use = semantics.useOf(timeUnderDate(first) ?? first);
      const isOfRun = semantics.columnsIn(second).length === 0 && (second.kind !== 'literal' || semantics.hasTemplateIn(second));
      return use?.kind === 'column' && mayBeTime(use.name.key) && !operator.startsWith('<') && isOfRun ? use.name : [];
    });
  if (!time) return [];
  const creation = origin?.files[0] ?? 'this script';
  const message = `This \`DELETE\` picks rows by ${semantics.quote(time)}, but reads and bills all of ${semantics.describe(target)}, which ${creation} creates with no partitions or clustering. Partition that table by ${semantics.quote(time)}.`;
  return [reportAt(node.target.name, message, { isMinor: true })];
}

/** A model is made incremental because its source is large, but it still reads all of a source that has no layout. */
function unpartitionedSource(outer: Semantics, { node, metadata }: Input): Report[] {
  const isPlainModel = node.kind === 'table' && node.name.model !== OWN_MODEL && metadata?.origin?.type === 'TABLE';
  if (!isPlainModel || (metadata.partitioning ?? metadata.clustering) || !incrementalModelOf(outer)) return [];
  const { semantics } = incrementalRunOf(outer);
  const input = semantics.inputs.find((each) => each.node.start === node.start);
  if (!input) return [];
  const lowerBounds = semantics
    .conditionsOn(input)
    .flatMap(comparisonsIn)
    .filter(
      ({ operator, second }) =>
        operator.startsWith('>') &&
        second.kind !== 'literal' &&
        !semantics.columnsIn(second).some(({ owner }) => owner.certain && owner.inputs[0]?.scope === input.scope),
    );
  const time = semantics
    .usesOf(input)
    .find(
      ({ name, path, owner }) =>
        soleOwner(owner) === input &&
        mayBeTime(name.key) &&
        !mayChange(name.key) &&
        lowerBounds.some(({ first }) => contains(first, path)),
    );
  if (!time) return [];
  const message = `This model needs only recent rows, but reads all of ${semantics.describe(input)}, which has no partitions or clustering. Partition that table by ${semantics.quote(time.name)}.`;
  return [reportAt(node.name, message, { isMinor: true })];
}
