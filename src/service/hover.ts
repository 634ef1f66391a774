import { UNKNOWN_TYPE, type ColumnMetadata, type Partitioning, type TableMetadata } from '../catalog/metadata';
import { counted, formatBytes, formatRows, listed } from '../format/figures';
import { markdownText } from '../format/plain-text';
import { contains, type Range } from '../syntax/range';
import { soleOwner, type Input, type NameUse } from '../semantics/scope/model';
import { metadataOf } from '../semantics/scope/shapes';
import { hintedResolution } from '../semantics/hints';
import { inputsUnder } from '../semantics/readers';
import { semanticsOf, type Semantics } from '../semantics/semantics';
import type { Script } from '../semantics/script';

const COLUMNS_SHOWN = 40;

/** Describes the table or the column at an offset, as Markdown. */
export function hoverAt(script: Script, offset: number): (Range & { markdown: string }) | undefined {
  const place = { start: offset, end: offset };
  const unit = script.units.findLast(({ statement }) => contains(statement, place));
  if (!unit) return undefined;
  const semantics = semanticsOf(script, unit);
  for (const { node, metadata } of semantics.inputs) {
    if (metadata && node.kind === 'table' && contains(node.name, place))
      return { ...node.name, markdown: describeTable(metadata) };
  }
  const proven = [...unit.resolution.uses.values()].find(({ path }) => contains(path, place));
  if (!proven) return undefined;
  const resolution = hintedResolution(semantics, inputsSeenBy(semantics, proven));
  const use = [...resolution.uses.values()].find(({ path }) => contains(path, place));
  const column = use && metadataOf(use.path, resolution);
  if (!column) return undefined;
  const table = soleOwner(use.owner)?.metadata;
  const about = [typeOf(column), table && roleOf(column, table), table && `in ${table.path.slice(-2).join('.')}`].filter(Boolean);
  const from = table?.origin?.columns().file;
  const lines = [`**${markdownText(column.name)}** ${markdownText(about.join(' · '))}`, ...(from ? [sourceLine([from])] : [])];
  return { ...use.path, markdown: lines.join('\n\n') };
}

/** Returns the inputs whose columns decide what a name refers to. For an array element, that includes the array's table. */
function inputsSeenBy(semantics: Semantics, { owner }: NameUse): Input[] {
  const seen = new Set(owner.inputs);
  for (const input of seen)
    for (const each of inputsUnder(semantics, [input]))
      if (each.array) for (const holder of semantics.ownersIn(each.array)) seen.add(holder);
  return [...seen];
}

function describeTable(table: TableMetadata): string {
  const { path, rows, bytes, partitioning, clustering, columns, origin, beneath } = table;
  const type = origin?.type ?? table.type;
  const files = [...(origin?.files ?? []), ...(beneath?.origin?.files ?? [])];
  const size = [
    type !== 'TABLE_OR_VIEW' && type.toLowerCase().replaceAll('_', ' '),
    rows !== undefined && formatRows(rows),
    bytes !== undefined && formatBytes(bytes),
  ];
  const layout = [
    beneath && `It has the layout and size of ${beneath.path.join('.')}.`,
    partitioning ? describePartitioning(partitioning) : type === 'TABLE' && !table.lacksColumns && !origin && 'Not partitioned.',
    clustering && `Clustered by ${clustering.join(', ')}.`,
  ];
  const lines = columns.slice(0, COLUMNS_SHOWN).map((column) => {
    // VS Code draws no space between a hover's table cells, so these share one cell.
    const about = [typeOf(column), roleOf(column, table)].filter(Boolean).join(' · ');
    return `| ${markdownText(column.name)} | ${markdownText(about)} |`;
  });
  return [
    `**${markdownText(path.join('.'))}** ${markdownText(size.filter(Boolean).join(' · '))}`,
    markdownText(layout.filter(Boolean).join(' ')),
    // This comes before the columns, so that it is visible without scrolling.
    files.length > 0 ? sourceLine(files) : '',
    lines.length > 0 ? ['| Column | Type |', '| :-- | :-- |', ...lines].join('\n') : '',
    columns.length > COLUMNS_SHOWN ? `And ${counted(columns.length - COLUMNS_SHOWN, 'more column')}.` : '',
    origin && lines.length > 0 && !origin.columns().areAll ? 'It may have other columns.' : '',
  ]
    .filter(Boolean)
    .join('\n\n');
}

function sourceLine(files: string[]): string {
  return markdownText(`From ${listed([...new Set(files)])}. The table in BigQuery may differ.`);
}

function describePartitioning({ column, unit, count, lacksUnit, isFilterRequired }: Partitioning): string {
  return `Partitioned ${lacksUnit ? '' : `by ${unit.toLowerCase()} `}on ${column}${count === undefined ? '' : `, in ${counted(count, 'partition')}`}.${isFilterRequired ? ' A filter on it is required.' : ''}`;
}

function typeOf({ type, repeated }: ColumnMetadata): string {
  if (type === UNKNOWN_TYPE) return repeated ? 'ARRAY' : '';
  return repeated ? `ARRAY<${type}>` : type;
}

function roleOf(column: ColumnMetadata, { columns, partitioning, clustering = [] }: TableMetadata): string {
  const isNamed = (name: string | undefined): boolean =>
    columns.includes(column) && name?.toLowerCase() === column.name.toLowerCase();
  const rank = clustering.findIndex(isNamed) + 1;
  return [isNamed(partitioning?.column) && 'partitioning', rank > 0 && `clustering ${rank}`].filter(Boolean).join(', ');
}
