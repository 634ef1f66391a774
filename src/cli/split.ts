import { TextDocument } from 'vscode-languageserver-textdocument';
import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import { printable } from '../format/plain-text';
import { splitAt } from '../service/splits';
import { checkQuery } from '../split/check-query';
import type { SplitOptions } from '../split/options';
import { Refusal } from '../split/refusal';
import { edited } from '../sql/edit';
import type { Range } from '../sql/range';
import { readScript } from '../sql/script';
import { readText } from '../workspace/files';
import { loadCatalog } from '../workspace/tables';
import { EXIT } from './exit';

interface Flags extends Pick<SplitOptions, 'chunks' | 'strategy' | 'bucket'> {
  line?: number;
  into?: string;
  tables?: string;
  pricePerTib: number;
}

/** Prints the whole file, rewritten. The file itself never changes. */
export async function splitCommand(file: string, { line, into, tables, pricePerTib, ...options }: Flags): Promise<void> {
  const text = await readText(file);
  const document = TextDocument.create(file, 'sql', 0, text);
  const lineOf = (offset: number): number => document.positionAt(offset).line + 1;
  // Printing the replacement character in place of a letter could change a string, and so the result.
  if (text.includes('\uFFFD'))
    throw new InputError(`${file}:${lineOf(text.indexOf('\uFFFD'))} is not valid UTF-8. Save the file as UTF-8.`);
  try {
    const range = line === undefined ? undefined : rangeOfLine(document, line);
    const { edit } = await splitAt(readScript(text, await loadCatalog(tables)), range, {
      ...options,
      destination: into,
      pricePerTiB: pricePerTib,
    });
    process.stdout.write(edited(text, [edit]));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const at = error.offset === undefined ? line : lineOf(error.offset);
    console.error(printable(`${file}${at ? `:${at}` : ''}: not split: ${error.message} [${error.code}]`));
    process.exitCode = EXIT.findings;
  }
}

export async function checkCommand(first: string, second: string, { tables }: { tables?: string }): Promise<void> {
  process.stdout.write(checkQuery(first, second, await loadCatalog(tables)));
}

function rangeOfLine(document: TextDocument, line: number): Range {
  if (line > document.lineCount) throw new InputError(`${document.uri} has only ${counted(document.lineCount, 'line')}.`);
  return {
    start: document.offsetAt({ line: line - 1, character: 0 }),
    end: document.offsetAt({ line: line - 1, character: Infinity }),
  };
}
