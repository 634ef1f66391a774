import { createHash } from 'node:crypto';
import { InputError } from '../../format/input-error';
import { readScript, tokensIn, type Script, type Unit } from '../../semantics/script';
import type { Edit } from '../../syntax/edit';
import { contains, textOf } from '../../syntax/range';
import { sqlxBlock } from '../../syntax/template/model';
import { Definitions } from '../dry-run/definitions';
import { setUpFor } from '../set-up';
import { sizeEdit, splitLoopsIn, type SplitLoop } from './loop';

/** A split's loop in a file. `script` is the file, or its `pre_operations` alone at the same offsets. */
export interface FileLoop {
  script: Script;
  loop: SplitLoop;
}

export function loopsInFile(file: Script): FileLoop[] {
  return [...operationsOf(file), file].flatMap((script) => splitLoopsIn(script).map((loop) => ({ script, loop })));
}

/** The parser skips a SQLX block, so the block is parsed again with all other text blanked out. */
function operationsOf(file: Script): Script[] {
  const { text, catalog } = file;
  const block = sqlxBlock(file, 'pre_operations');
  if (!block || !/_chunk_size/i.test(textOf(text, block))) return [];
  const start = text.indexOf('{', block.start) + 1;
  // A line of three dashes separates two operations.
  const operations = text.slice(start, block.end - 1).replace(/(?<=^[ \t]*)---(?=[ \t]*$)/gm, ';  ');
  return [readScript(' '.repeat(start) + operations, catalog)];
}

/** Returns the statements that must run before a chunk. Throws an `InputError` if a trial cannot run them. */
export function stagingOf(definitions: Definitions, { insert, chunk, names }: SplitLoop): Unit[] {
  return setUpFor(definitions, insert, chunk, [names.size, names.start]);
}

/**
 * Returns a key for each of `loopsInFile`. A key stays the same while the loop's block and its staging statements do. The
 * chunk size, comments and formatting do not affect it. Saved panels store these keys.
 */
export function loopKeysIn(file: Script): string[] {
  const javascript = sqlxBlock(file, 'js');
  const hashes = loopsInFile(file).map(({ script, loop }) => {
    const words = [loop.block, ...stagingIfAny(script, loop).map(({ statement }) => statement)]
      .flatMap((part) => tokensIn(script, part))
      .filter((token) => !contains(loop.sizeValue, token))
      .map((token) => textOf(script.text, token));
    const constants = javascript ? textOf(file.text, javascript).replaceAll('\r', '') : '';
    return createHash('sha256')
      .update(JSON.stringify([words, constants]))
      .digest('hex');
  });
  // A file can contain the same script twice.
  return hashes.map((hash, index) => `${hash}-${hashes.slice(0, index).filter((other) => other === hash).length}`);
}

function stagingIfAny(script: Script, loop: SplitLoop): Unit[] {
  try {
    return stagingOf(new Definitions(script), loop);
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

/** Sets the chunk size of the script that was tuned. Returns undefined if the text no longer contains that script. */
export function tunedEdit(text: string, key: string, size: number): Edit | undefined {
  const file = readScript(text);
  const tried = loopsInFile(file)[loopKeysIn(file).indexOf(key)];
  return tried && sizeEdit(tried.script, tried.loop, size);
}
