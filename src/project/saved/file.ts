import path from 'node:path';
import { partOfResource, schemaColumnsFrom, tableResourceFrom } from '../../catalog/table-json';
import type { TablePart } from '../../catalog/table-parts';
import { BQ_ROWS, stoppedByBq } from '../../format/bq-output';
import { counted } from '../../format/figures';
import { InputError } from '../../format/input-error';
import { ExportReader, renamedIn } from './export-rows';
import { rowsIn } from './rows';

const MOST_ROWS_NAMED = 3;

/** Reads the table metadata in one file, with warnings for the user. Throws an `InputError` if none of it can be used. */
export function readSavedTables(text: string, file: string): { parts: TablePart[]; problems: string[] } {
  const rows = rowsIn(text, file);
  if (rows.length === 0) throw new InputError(`${file} has no rows.`);
  const values = rows.flatMap(({ value, damage }) => (damage ? [] : [value]));
  const isSchema = values.length > 0 && values.every(isField);
  const reader = new ExportReader();
  const parts = isSchema ? [partOfSchema(values, file)] : [];
  const failures: string[] = [];
  for (const { value, source, damage } of rows) {
    try {
      if (damage) throw new InputError(`${source} ${damage}`);
      if (isSchema) continue;
      const part = isRow(value) ? reader.partOf(value, source) : partOfResource(tableResourceFrom(value, source));
      if (part) parts.push(part);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      failures.push(error.message);
    }
  }
  if (failures.length === rows.length) throw new InputError(failures[0]);
  if (parts.length > 0 && !parts.some(saysSomething))
    throw new InputError(`${file} lists tables, but has no column \`ddl\`, \`column_name\`, \`total_rows\` or \`row_count\`.`);
  const isCut = !isSchema && rows.length === BQ_ROWS && values.every(isRow);
  return {
    // A skipped row may belong to any table of the file: it may be one of its columns, or a newer list of them.
    parts: failures.length > 0 ? parts.map((part) => ({ ...part, mayHaveMoreColumns: true })) : parts,
    problems: [
      ...(failures.length > 0 ? [describeSkipped(failures, parts)] : []),
      ...(isSchema ? [] : renamedIn(values.filter(isRow), file)),
      ...(isCut ? [stoppedByBq(file)] : []),
    ],
  };
}

function describeSkipped(failures: string[], parts: TablePart[]): string {
  return [
    ...failures.slice(0, MOST_ROWS_NAMED),
    `Skipped ${counted(failures.length, 'row')} and used the rest of the file.`,
    ...(parts.some(({ definition }) => definition) ? ['Columns may be missing, so no rewrite expands `*` for its tables.'] : []),
  ].join(' ');
}

function saysSomething({ size, definition, column, collation, partition }: TablePart): boolean {
  return [size?.rows, size?.bytes, definition, column, collation, partition].some((given) => given !== undefined);
}

function isRow(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !('tableReference' in value);
}

function isField(value: unknown): boolean {
  return isRow(value) && 'name' in value && 'type' in value;
}

/** `bq show --schema` does not print the table's name, so the file must have it. */
function partOfSchema(fields: unknown[], file: string): TablePart {
  const name = path.parse(file).name.replace(/(^|[._-])schema$/i, '');
  if (name === '') throw new InputError(`${file} does not say which table it describes. Rename it to DATASET.TABLE.json.`);
  const columns = schemaColumnsFrom(fields, file);
  return { path: name.replace(/^([^.:]+):/, '$1.').split('.'), definition: () => ({ columns }) };
}
