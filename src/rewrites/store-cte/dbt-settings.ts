import type { ModelFile } from '../../catalog/metadata';
import { replacing, type Edit } from '../../syntax/edit';
import { hasTemplate, lex } from '../../syntax/lexer';
import { contains, textOf, type Range } from '../../syntax/range';
import { writtenConfigIn, type WrittenConfig } from '../../syntax/template/config';
import type { Jinja } from '../../syntax/template/jinja';
import { refuse } from '../refusal';
import { wordsOf } from '../rows/uses';
import { contextIn, macrosUsedBy } from './macros';

/** The settings that decide where, when and whether a model is built. */
const SHARED_SETTINGS = ['database', 'project', 'schema', 'dataset', 'tags', 'enabled', 'group', 'kms_key_name'];
/** Matches `config(**settings())` and `config(settings)`. */
const FROM_MACRO = /\bconfig\s*\((\s*[\w.]+\s*[()]|[^]*\*\*\s*[\w.]+\s*\()/;

/** The model's own settings that a new model must have too. */
export interface SharedSettings {
  /** The lines that must come before the new model's `config`. */
  definitions: string[];
  /** The arguments of that `config`. */
  fixed: string[];
  /** Each turns a value that is in a branch, or that uses a variable, into a `config` of its own, to be carried in its place. */
  varying: Edit[];
}

/** Only a setting that is written before the offset `limit` can be carried. */
export function sharedSettings(jinja: Jinja, written: WrittenConfig | undefined, file: ModelFile, limit: number): SharedSettings {
  const inYaml = file.ownSettings();
  const settings: SharedSettings = { definitions: [], fixed: [], varying: [] };
  const variables = new Set(jinja.definitions.flatMap(({ defines }) => defines.map((name) => name.toLowerCase())));
  const isFixed = (value: Range): boolean =>
    jinja.isFixed(value) &&
    contextIn(jinja, [value]).length === 0 &&
    !wordsOf(textOf(jinja.text, value).replace(/"[^"]*"|'[^']*'/g, '')).some((name) => variables.has(name));
  const canBeCarried = (value: Range): boolean =>
    value.end <= limit &&
    !jinja.definitions.some((definition) => contains(definition, value)) &&
    contextIn(jinja, jinja.neededBy([], [value])).length === 0;
  const entries = entriesIn(jinja, written);
  const pieces = jinja.pieces.map((piece) => textOf(jinja.text, piece));
  if (written?.hasUnknownSettings || pieces.some((piece) => FROM_MACRO.test(piece))) refuseSetting('config');
  // A call in a macro or in a tag, such as `{% do config(…) %}`, has no entries.
  const inTags = [...pieces.filter((piece) => piece.startsWith('{%')), ...macrosUsedBy(jinja.text, file).values()].filter(
    (code) => /\bconfig\s*\(/.test(code),
  );
  for (const key of SHARED_SETTINGS) {
    if (key !== 'tags' && inTags.some((tag) => new RegExp(String.raw`\b${key}['"]?\s*[=:]`).test(tag))) refuseSetting(key);
    const values = entries.flatMap((entry) => (entry.key === key ? entry.value : []));
    const [last, yaml] = [values.at(-1), inYaml[key] ?? null];
    const isTemplate = hasTemplate(JSON.stringify(yaml));
    if (last && isFixed(last)) settings.fixed.push(`${key}=${textOf(jinja.text, last)}`);
    else if (values.every(canBeCarried) && (!isTemplate || (typeof yaml === 'string' && !/^(tags|enabled)$/.test(key)))) {
      // In YAML, a template generates the text of the value.
      const variable = `bqopt_${key}`;
      if (isTemplate) settings.definitions.push(`{% set ${variable} %}${(yaml as string).trim()}{% endset %}`);
      if (yaml !== null) settings.fixed.push(`${key}=${isTemplate ? variable : JSON.stringify(yaml)}`);
      settings.varying.push(...values.map((value) => replacing(value, `{{ config(${key}=${textOf(jinja.text, value)}) }}`)));
    }
    // Without its tags the table is only left out of some runs, and the assumption covers that.
    else if (key !== 'tags') refuseSetting(key);
  }
  return settings;
}

function refuseSetting(key: string): never {
  refuse('template', `This model's \`${key}\` is set by Jinja that cannot be copied to a new model. Move the CTE by hand.`);
}

/** Returns the settings of every branch, in the order written. `written` has only those of the branches that were parsed. */
function entriesIn({ text, pieces }: Jinja, written: WrittenConfig | undefined): { key: string; value: Range }[] {
  const inPieces = pieces.flatMap((piece) => {
    const own = textOf(text, piece);
    const entries = own.includes('config') ? (writtenConfigIn(lex(own))?.entries ?? []) : [];
    return entries.map(({ key, value }) => ({ key, value: { start: piece.start + value.start, end: piece.start + value.end } }));
  });
  const byStart = new Map([...(written?.entries ?? []), ...inPieces].map((entry) => [entry.value.start, entry]));
  return [...byStart.values()].sort((first, second) => first.value.start - second.value.start);
}
