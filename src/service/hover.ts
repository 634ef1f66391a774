import type { ColumnMetadata, Partitioning, TableMetadata } from '../catalog/metadata';
import { counted, formatBytes, formatCount } from '../format/figures';
import { markdownText } from '../format/plain-text';
import { contains, type Range } from '../syntax/range';
import { soleOwner } from '../semantics/scope/model';
import { metadataOf } from '../semantics/scope/shapes';
import type { Script } from '../semantics/script';

const COLUMNS_SHOWN = 40;

/** What is known of the table or the column at a place, as Markdown. */
export function hoverAt({ units }: Script, offset: number): (Range & { markdown: string }) | undefined {
  const place = { start: offset, end: offset };
  const resolution = units.findLast(({ statement }) => contains(statement, place))?.resolution;
  if (!resolution) return undefined;
  for (const { node, metadata } of resolution.scopes.flatMap(({ inputs }) => inputs)) {
    if (metadata && node.kind === 'table' && contains(node.name, place))
      return { ...node.name, markdown: describeTable(metadata) };
  }
  const use = [...resolution.uses.values()].find(({ path }) => contains(path, place));
  const column = use && metadataOf(use.path, resolution);
  if (!column) return undefined;
  const table = soleOwner(use.owner)?.metadata;
  const about = [typeOf(column), table && roleOf(column, table), table && `in ${table.path.slice(-2).join('.')}`].filter(Boolean);
  return { ...use.path, markdown: `**${markdownText(column.name)}** ${markdownText(about.join(' · '))}` };
}

function describeTable(table: TableMetadata): string {
  const { path, type, rows, bytes, partitioning, clustering, columns } = table;
  const size = [
    type.toLowerCase().replaceAll('_', ' '),
    rows !== undefined && `${formatCount(rows)} rows`,
    bytes !== undefined && formatBytes(bytes),
  ];
  const layout = [
    partitioning ? describePartitioning(partitioning) : type === 'TABLE' && !table.lacksColumns && 'Not partitioned.',
    clustering && `Clustered by ${clustering.join(', ')}.`,
  ];
  const lines = columns
    .slice(0, COLUMNS_SHOWN)
    .map((column) => `| ${[column.name, typeOf(column), roleOf(column, table)].map(markdownText).join(' | ')} |`);
  return [
    `**${markdownText(path.join('.'))}** ${markdownText(size.filter(Boolean).join(' · '))}`,
    markdownText(layout.filter(Boolean).join(' ')),
    lines.length > 0 ? ['| Column | Type | |', '| :-- | :-- | :-- |', ...lines].join('\n') : '',
    columns.length > COLUMNS_SHOWN ? `And ${counted(columns.length - COLUMNS_SHOWN, 'more column')}.` : '',
  ].join('\n\n');
}

function describePartitioning({ column, unit, count, isFilterRequired }: Partitioning): string {
  return `Partitioned by ${unit.toLowerCase()} on ${column}${count === undefined ? '' : `, in ${counted(count, 'partition')}`}.${isFilterRequired ? ' A filter on it is required.' : ''}`;
}

function typeOf({ type, repeated }: ColumnMetadata): string {
  return repeated ? `ARRAY<${type}>` : type;
}

function roleOf(column: ColumnMetadata, { columns, partitioning, clustering = [] }: TableMetadata): string {
  const isNamed = (name: string | undefined): boolean =>
    columns.includes(column) && name?.toLowerCase() === column.name.toLowerCase();
  const rank = clustering.findIndex(isNamed) + 1;
  return [isNamed(partitioning?.column) && 'partitioning', rank > 0 && `clustering ${rank}`].filter(Boolean).join(', ');
}
