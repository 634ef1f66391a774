import { InputError } from './input-error';

/** How many rows `bq query` prints without `--max_rows`. */
export const BQ_ROWS = 100;

const PROGRESS = /^(\s*Waiting on \S+ \.\.\. \(\d+s\) Current status: (PENDING|RUNNING|DONE)\s*)+/;

/** `bq` prints its progress before its result, and that ends up in the saved file. */
export function progressAtStartOf(text: string): string {
  return PROGRESS.exec(text)?.[0] ?? '';
}

export function refuseDrawnTable(text: string, file: string): void {
  if (/^\s*\+-+\+/.test(text)) throw new InputError(`${file} is a table drawn as text. Run \`bq\` again with --format=json.`);
}

export function stoppedByBq(file: string): string {
  return `${file} has ${BQ_ROWS} rows, the default limit of \`bq\`, so rows may be missing. Export it again with --max_rows=1000000.`;
}
