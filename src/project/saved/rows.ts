import path from 'node:path';
import { CsvError, parse as parseCsv } from 'csv-parse/sync';
import { progressAtStartOf, refuseDrawnTable } from '../../format/bq-output';
import { csvHeaderIn } from '../../format/csv-header';
import { counted } from '../../format/figures';
import { InputError } from '../../format/input-error';
import { parseJsonValues } from '../../format/json';

/** Enough for a header and any title above it. */
const HEAD_LENGTH = 10_000;
const LINE_END = /\r\n|\r|\n/;

/** One row of a file, or why it cannot be read. `source` names it in messages, and `damage` continues that sentence. */
export interface SavedRow {
  source: string;
  value?: unknown;
  damage?: string;
}

/** Splits JSON, JSON Lines or CSV into rows, and reads on after a damaged line. Throws an `InputError` for other text. */
export function rowsIn(saved: string, file: string): SavedRow[] {
  const progress = progressAtStartOf(saved);
  const text = saved.slice(progress.length);
  // `bq` redraws its progress with carriage returns, which an editor does not count as lines.
  const firstLine = progress.split('\n').length;
  refuseDrawnTable(text, file);
  const isJson = /^\s*([[{]|$)/.test(text) || /json/i.test(path.extname(file));
  return isJson ? jsonRowsIn(text, file, firstLine) : csvRowsIn(text, file, firstLine);
}

function jsonRowsIn(text: string, file: string, firstLine: number): SavedRow[] {
  try {
    const values = parseJsonValues(text, file).flat();
    const rows = values.map((value, index) => ({ value, source: values.length > 1 ? `Entry ${index + 1} of ${file}` : file }));
    // `parseJsonValues` passes over text before the first value, which in JSON Lines is a damaged row.
    if (/^\s*[[{]/.test(text)) return rows;
    return jsonLinesIn(text, file, firstLine) ?? rows;
  } catch (error) {
    const rows = jsonLinesIn(text, file, firstLine);
    if (!rows) throw error;
    return rows;
  }
}

/** Returns undefined if the text is not JSON Lines. In JSON that spans lines, a line could be a nested field. */
function jsonLinesIn(text: string, file: string, firstLine: number): SavedRow[] | undefined {
  const opening = /^[ \t]*([[{].*)/m.exec(text)?.[1]?.trim() ?? '';
  if (opening === '{' || opening.startsWith('[')) return undefined;
  const rows = text.split(LINE_END).flatMap((line, index): SavedRow | [] => {
    const source = `Line ${firstLine + index} of ${file}`;
    try {
      return line.trim() === '' ? [] : { source, value: JSON.parse(line.trim()) };
    } catch {
      return { source, damage: 'is not valid JSON.' };
    }
  });
  return /^\{.*\}[ \t]*$/m.test(text) && rows.some(({ damage }) => !damage) ? rows : undefined;
}

function csvRowsIn(text: string, file: string, firstLine: number): SavedRow[] {
  // A spreadsheet may add a title or a `sep=` line, and people retype `table_name` as "Table Name".
  const namesTables = (names: string[]): boolean => names.some((name) => /^\W*(table[ _](name|id)|ddl)\W*$/i.test(name));
  const found = csvHeaderIn(text.slice(0, HEAD_LENGTH), namesTables);
  const { start = 0, linesAbove = 0, delimiter = /[,;\t]/.exec(text)?.[0] } = found ?? {};
  const [header, ...records] = csvRecordsIn(text.slice(start), delimiter);
  if (!header?.cells) throw new InputError(`${file} is not CSV: it does not begin with a row of column names.`);
  const names = header.cells.map((name) => name.replaceAll(' ', '_'));
  return records.map(({ lineIndex, cells }) => {
    const source = `Line ${firstLine + linesAbove + lineIndex} of ${file}`;
    if (!cells) return { source, damage: 'has a misplaced or unclosed quote.' };
    if (cells.length !== names.length)
      return { source, damage: `has ${counted(cells.length, 'cell')}, but the header has ${names.length}.` };
    return { source, value: Object.fromEntries(names.map((name, index) => [name, cells[index]])) };
  });
}

/** Returns the records that are not blank. One with a bad quote has no `cells`, and reading resumes on its second line. */
function csvRecordsIn(text: string, delimiter: string | undefined): { lineIndex: number; cells?: string[] }[] {
  const records: { lineIndex: number; cells?: string[] }[] = [];
  // The parser counts bytes. In `byteText`, each character is one byte.
  const bytes = Buffer.from(text);
  const byteText = bytes.toString('latin1');
  let [offset, lineIndex] = [0, 0];
  const endRecord = (end: number, cells?: string[]): null => {
    if (!cells || cells.some((cell) => cell !== '')) records.push({ lineIndex, cells });
    lineIndex += byteText.slice(offset, end).split(LINE_END).length - 1;
    offset = end;
    return null;
  };
  for (;;) {
    const start = offset;
    try {
      parseCsv(bytes.subarray(start), {
        delimiter,
        trim: true,
        relax_column_count: true,
        record_delimiter: ['\r\n', '\n', '\r'],
        on_record: (cells, parsed) => endRecord(start + parsed.bytes, cells),
      });
      return records;
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      const lineEnd = LINE_END.exec(byteText.slice(offset));
      endRecord(lineEnd ? offset + lineEnd.index + lineEnd[0].length : bytes.length);
    }
  }
}
