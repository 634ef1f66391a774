import { benefitOf, listRewrites, offerAsJson, rewriteOnce } from '../commands/rewrite';
import type { CommonFlags } from '../commands/setup';
import { excerpt } from '../format/figures';
import { InputError } from '../format/input-error';
import { positionCounter } from '../format/lines';
import { printable } from '../format/plain-text';
import type { RewriteOffer } from '../service/rewrites';
import { placeIn } from './inputs';
import { EXIT, print, toJson } from './output';
import { AS_FLAGS } from './spelling';
import { splitCommand } from './split';
import { statedTypes } from './types';

interface Flags extends CommonFlags {
  line?: number;
  use?: string;
  type?: string[];
  create?: boolean;
  list?: boolean;
  format: 'text' | 'json';
}

/** Prints the whole file, rewritten at one place. The file itself never changes. */
export async function rewriteCommand(path: string, flags: Flags): Promise<void> {
  const { use, list, format, line } = flags;
  if (format === 'json' && !list) throw new InputError('--format json works only with --list. A rewrite is printed as SQL.');
  const types = statedTypes(flags.type);
  if (use === 'split' && !list) return splitCommand(path, flags);
  const { file, range } = await placeIn(path, flags);
  const positionOf = positionCounter(file.text);
  const lineOf = (offset: number): number => positionOf(offset).line;
  const say = (offset: number | undefined, message: string): void => {
    const at = offset === undefined ? line : lineOf(offset);
    console.error(printable(`${path}${at ? `:${at}` : ''}: ${message}`));
  };

  if (list) {
    const { offers, reasons } = listRewrites(file, { range, use, types }, AS_FLAGS);
    print(format === 'json' ? toJson(offers.map((offer) => offerAsJson(offer, lineOf))) : printable(asTable(offers, lineOf)));
    for (const reason of reasons) say(...reason);
    return;
  }
  const outcome = rewriteOnce(file, { range, use, types }, AS_FLAGS);
  if ('reasons' in outcome) {
    for (const [offset, reason] of outcome.reasons) say(offset, `not rewritten: ${reason}`);
    if (outcome.split) say(...outcome.split);
    process.exitCode = EXIT.findings;
    return;
  }
  const { chosen, text, others } = outcome;
  const { name, title, offset, assumes, newFile } = chosen;
  const created = newFile && flags.create ? await file.create(newFile) : undefined;
  print(text);
  say(offset, [`${title} [${name}]`, ...benefitOf(chosen), ...assumes.map((each) => `Assumes: ${each}`)].join('\n  '));
  if (created) say(offset, `Created ${created}.`);
  else if (newFile)
    say(
      offset,
      `The output needs a new file beside this one, ${newFile.name}. Add --create to write it:\n\n${newFile.text.replaceAll('\r', '')}`,
    );
  for (const [at, other] of others) say(at, `also: ${other}`);
}

function asTable(offers: RewriteOffer[], lineOf: (offset: number) => number): string {
  const width = offers.reduce((most, { name }) => Math.max(most, name.length), 'Name'.length);
  const row = (line: string | number, name: string, text: string): string =>
    `${String(line).padStart(5)}  ${name.padEnd(width)}  ${text}\n`;
  const rows = offers.flatMap(({ name, offset, title, assumes, untyped, benefit }) => [
    row(lineOf(offset), name, title),
    ...(untyped ? [row('', '', `Needs --type for ${untyped.map(excerpt).join(', ')}`)] : []),
    ...(benefit?.whyNoGain ? [row('', '', `Not recommended: ${benefit.whyNoGain}`)] : []),
    ...assumes.map((assumption) => row('', '', `Assumes: ${assumption}`)),
  ]);
  return rows.length > 0 ? row('Line', 'Name', 'Rewrite') + rows.join('') : '';
}
