import path from 'node:path';
import { parse as parseCsv } from 'csv-parse/sync';
import { partOfResource, schemaColumnsFrom, tableResourceFrom } from '../../catalog/table-json';
import type { TablePart } from '../../catalog/table-parts';
import { BQ_ROWS, progressAtStartOf, refuseDrawnTable, stoppedByBq } from '../../format/bq-output';
import { csvHeaderIn } from '../../format/csv-header';
import { counted } from '../../format/figures';
import { InputError } from '../../format/input-error';
import { parseJsonValues } from '../../format/json';
import { ExportReader, renamedIn } from './export-rows';

/** Enough to hold a header, and any title above it. */
const HEAD_LENGTH = 10_000;

/** What one file says of tables, and what the user should know of it. Throws an `InputError` if it says nothing. */
export function readSavedTables(text: string, file: string): { parts: TablePart[]; problems: string[] } {
  const values = valuesIn(text.slice(progressAtStartOf(text).length), file);
  if (values.length === 0) throw new InputError(`${file} has no rows.`);
  if (values.every(isField)) return { parts: [partOfSchema(values, file)], problems: [] };
  const reader = new ExportReader();
  const failures: string[] = [];
  const parts = values.flatMap((value, index) => {
    const source = values.length > 1 ? `Entry ${index + 1} of ${file}` : file;
    try {
      return (isRow(value) ? reader.partOf(value, source) : partOfResource(tableResourceFrom(value, source))) ?? [];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      failures.push(error.message);
      return [];
    }
  });
  const [failure] = failures;
  if (failure && failures.length === values.length) throw new InputError(failure);
  if (parts.length > 0 && !parts.some(saysSomething))
    throw new InputError(`${file} names tables, and has no \`ddl\`, \`column_name\`, \`total_rows\` or \`row_count\`.`);
  const isCut = values.length === BQ_ROWS && values.every(isRow);
  return {
    parts,
    problems: [
      ...(failure ? [`${failure} Skipped ${counted(failures.length, 'row')} of it.`] : []),
      ...renamedIn(values.filter(isRow), file),
      ...(isCut ? [stoppedByBq(file)] : []),
    ],
  };
}

function valuesIn(text: string, file: string): unknown[] {
  refuseDrawnTable(text, file);
  if (/^\s*([[{]|$)/.test(text) || /json/i.test(path.extname(file))) return parseJsonValues(text, file).flat();
  // A spreadsheet may add a title or a `sep=` line, and people retype `table_name` as "Table Name".
  const namesTables = (names: string[]): boolean => names.some((name) => /^\W*(table[ _](name|id)|ddl)\W*$/i.test(name));
  const { start = 0, delimiter = /[,;\t]/.exec(text)?.[0] } = csvHeaderIn(text.slice(0, HEAD_LENGTH), namesTables) ?? {};
  try {
    return parseCsv(text.slice(start), {
      columns: (names: string[]) => names.map((name) => name.replaceAll(' ', '_')),
      delimiter,
      trim: true,
      skip_empty_lines: true,
      skip_records_with_empty_values: true,
      record_delimiter: ['\r\n', '\n', '\r'],
    });
  } catch (error) {
    throw new InputError(`${file} is not CSV: ${(error as Error).message.replace(/\s+/g, ' ').slice(0, 200)}.`);
  }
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
  if (name === '') throw new InputError(`${file} does not say whose schema it is. Name it DATASET.TABLE.json.`);
  const columns = schemaColumnsFrom(fields, file);
  return { path: name.replace(/^([^.:]+):/, '$1.').split('.'), definition: () => ({ columns }) };
}
