import { splitRefusalText } from '../commands/rewrite';
import type { CommonFlags } from '../commands/setup';
import { positionCounter } from '../format/lines';
import { printable } from '../format/plain-text';
import type { SplitOptions } from '../rewrites/split/options';
import { optimizerFor, placeIn } from './inputs';
import { EXIT, print, toJson } from './output';
import { AS_FLAGS } from './spelling';
import { statedTypes } from './types';

interface Flags extends CommonFlags, Pick<SplitOptions, 'chunks' | 'strategy' | 'bucket'> {
  line?: number;
  into?: string;
  type?: string[];
  format: 'text' | 'json';
}

/** Prints the whole file, rewritten. The file itself never changes. */
export async function splitCommand(path: string, flags: Flags): Promise<void> {
  const { line, into, chunks, strategy, bucket } = flags;
  const types = statedTypes(flags.type);
  const { file, range } = await placeIn(path, flags);
  const split = await file.splits.write({ destination: into, chunks, strategy, bucket, types }, range);
  if ('refusal' in split) {
    const { offset } = split.refusal;
    const at = offset === undefined ? line : positionCounter(file.text)(offset).line;
    console.error(printable(`${path}${at ? `:${at}` : ''}: not split: ${splitRefusalText(split.refusal, AS_FLAGS)}`));
    process.exitCode = EXIT.findings;
  } else print(flags.format === 'json' ? toJson({ script: split.text, ...split.summary.figures }) : split.text);
}

export async function checkCommand(first: string, second: string, flags: CommonFlags): Promise<void> {
  const optimizer = await optimizerFor(flags);
  print(await optimizer.checkQuery(first, second));
}
