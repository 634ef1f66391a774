import { TextDocument } from 'vscode-languageserver-textdocument';
import { counted } from '../format/figures';
import { InputError } from '../format/input-error';
import { positionCounter } from '../format/lines';
import { printable } from '../format/plain-text';
import { splitTargetIn } from '../service/model-split';
import { splitAt } from '../service/splits';
import { checkQuery } from '../service/check-query';
import type { SplitOptions } from '../rewrites/split/options';
import { Refusal } from '../rewrites/refusal';
import { edited } from '../syntax/edit';
import type { Range } from '../syntax/range';
import { readScript } from '../semantics/script';
import { requireValidText } from '../project/files';
import { loadCatalog } from '../project/tables';
import { EXIT } from './exit';
import { sourceOf } from './sources';

interface Flags extends Pick<SplitOptions, 'chunks' | 'strategy' | 'bucket'> {
  line?: number;
  into?: string;
  tables?: string;
  pricePerTib: number;
}

/** Prints the whole file, rewritten. The file itself never changes. */
export async function splitCommand(file: string, { line, into, tables, pricePerTib, ...options }: Flags): Promise<void> {
  const source = await sourceOf(file, await loadCatalog(tables));
  const { text, catalog } = source;
  let isOwnText = true;
  requireValidText(file, text);
  try {
    const range = line === undefined ? undefined : rangeOfLine(file, text, line);
    const target = splitTargetIn(readScript(text, catalog), range, source, catalog);
    isOwnText = target.script.text === text;
    const { edit } = await splitAt(target.script, target.range, { ...options, destination: into, pricePerTiB: pricePerTib });
    process.stdout.write(edited(target.script.text, [edit]));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const at = error.offset === undefined || !isOwnText ? line : positionCounter(text)(error.offset).line;
    console.error(printable(`${file}${at ? `:${at}` : ''}: not split: ${error.message} [${error.code}]`));
    process.exitCode = EXIT.findings;
  }
}

export async function checkCommand(first: string, second: string, { tables }: { tables?: string }): Promise<void> {
  process.stdout.write(checkQuery(first, second, await loadCatalog(tables)));
}

export function rangeOfLine(file: string, text: string, line: number): Range {
  const document = TextDocument.create(file, 'sql', 0, text);
  if (line > document.lineCount) throw new InputError(`${document.uri} has only ${counted(document.lineCount, 'line')}.`);
  return {
    start: document.offsetAt({ line: line - 1, character: 0 }),
    end: document.offsetAt({ line: line - 1, character: Infinity }),
  };
}
