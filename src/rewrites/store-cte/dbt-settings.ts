import type { ModelFile } from '../../catalog/metadata';
import { hasTemplate } from '../../syntax/lexer';
import { textOf } from '../../syntax/range';
import { entryNamed, type WrittenConfig } from '../../syntax/template/config';
import type { Jinja } from '../../syntax/template/jinja';
import { refuse } from '../refusal';
import { wordsOf } from '../rows/uses';

/** The settings that decide where, when and whether a model is built. */
const SHARED_SETTINGS = ['database', 'project', 'schema', 'dataset', 'tags', 'enabled', 'group', 'kms_key_name'];

/** The model's own settings that a new model must have too, as the arguments of a `config`. */
export function sharedSettings(jinja: Jinja, written: WrittenConfig | undefined, file: ModelFile): string[] {
  const inYaml = file.ownSettings();
  const variables = new Set(jinja.definitions.flatMap(({ defines }) => defines.map((name) => name.toLowerCase())));
  const unmovable = (key: string): string[] =>
    // Without its tags the table is only left out of some runs, and the assumption covers that.
    key === 'tags'
      ? []
      : refuse(
          'template',
          `This model's \`${key}\` is set by a variable or a Jinja branch, so it cannot be copied to a new model.`,
        );
  return SHARED_SETTINGS.flatMap((key) => {
    const entry = entryNamed(written, key);
    if (!entry) {
      const value = JSON.stringify(inYaml[key] ?? null);
      return value === 'null' ? [] : hasTemplate(value) ? unmovable(key) : `${key}=${value}`;
    }
    const value = textOf(jinja.text, entry.value);
    const names = wordsOf(value.replace(/"[^"]*"|'[^']*'/g, ''));
    return jinja.isFixed(entry) && !names.some((name) => variables.has(name)) ? `${key}=${value}` : unmovable(key);
  });
}
