import { lineEndOf } from '../format/lines';
import { edited } from '../syntax/edit';
import { CommentedJson, type Node } from './commented-json';
import { readConfig } from './config';
import { rewriteFile, saveFile } from './files';
import { textIfThere } from './model-project';

/** Spaces and comments up to the end of a line. */
const REST_OF_LINE = /^(?:[ \t]|\/\/[^\r\n]*(?=[\r\n])|\/\*(?:[^*]|\*(?!\/))*\*\/)*(?:\r\n?|\n)/;

/**
 * Sets a rule to `off` in a `bqopt.json`, which is created if needed. Throws an `InputError`, and changes nothing, if it is
 * invalid.
 */
export async function turnOffRule(file: string, rule: string): Promise<void> {
  const before = textIfThere(file);
  const after = withRuleOff(before?.trim() ? before : '', rule, file);
  readConfig(after, file);
  await (before === undefined ? saveFile(file, after) : rewriteFile(file, before, after));
}

/** The rest of the text stays as it is. The library's own `modify` moves comments and formats the lines around its edit. */
function withRuleOff(text: string, rule: string, source: string): string {
  const json = new CommentedJson(text, source);
  if (!json.root) {
    const settings = `${JSON.stringify({ rules: { [rule]: 'off' } }, null, 2)}\n`;
    return text + (/[^\r\n]$/.test(text) ? `\n${settings}` : settings).replaceAll('\n', lineEndOf(text));
  }
  readConfig(text, source);
  const [rules, level] = [json.nodeAt(['rules']), json.nodeAt(['rules', rule])];
  if (level) return edited(text, [{ start: level.offset, end: level.offset + level.length, text: '"off"' }]);
  const entry = `${JSON.stringify(rule)}: "off"`;
  return rules ? withFirstEntry(text, rules, entry) : withFirstEntry(text, json.root, `"rules": { ${entry} }`);
}

/** The entry is laid out like the one that follows it. A comment stays with the brace or the entry that it describes. */
function withFirstEntry(text: string, { offset, length, children: [first] = [] }: Node, entry: string): string {
  const inserted = (start: number, added: string): string => edited(text, [{ start, end: start, text: added }]);
  const inside = offset + 1;
  const gap = text.slice(inside, first?.offset ?? offset + length - 1);
  const restOfLine = REST_OF_LINE.exec(gap)?.[0];
  if (restOfLine === undefined) return inserted(inside, first ? `${/^[ \t]*/.exec(gap)?.[0] ?? ''}${entry},` : ` ${entry} `);
  const indent = /[\r\n]([ \t]*)[^\r\n]*$/.exec(gap)?.[1] ?? '';
  return inserted(inside + restOfLine.length, `${indent}${first ? `${entry},` : `  ${entry}`}${lineEndOf(text)}`);
}
