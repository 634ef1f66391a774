import * as z from 'zod/mini';
import { excerpt } from '../format/figures';
import { InputError } from '../format/input-error';
import { SEVERITIES, type Severity } from '../format/severity';
import type { ModelConfig } from '../catalog/metadata';
import { FINDING_NAMES } from '../rules';
import { nearestName } from '../rules/directive';
import { CommentedJson, valueOf } from './commented-json';

export const LEVELS = ['off', ...SEVERITIES] as const;

/** How one file is checked. */
export interface RuleSettings {
  levels: Partial<Record<string, Severity | 'off'>>;
  isDashboard: boolean;
  /** Present if a pipeline stores the file's result. */
  model?: ModelConfig;
}

export const DEFAULT_RULE_SETTINGS: RuleSettings = { levels: {}, isDashboard: false };

/** On macOS, a name such as `é` is often stored as a letter and an accent. Paths are compared in the composed form. */
const paths = z.array(z.string().check(z.normalize()));

const config = z.object({
  $schema: z.optional(z.string()),
  rules: z._default(z.record(z.string(), z.unknown()), {}),
  dashboards: z._default(paths, []),
  views: z._default(paths, []),
  include: z.optional(paths),
  exclude: z._default(paths, []),
});

export interface ProjectConfig {
  levels: RuleSettings['levels'];
  /** Globs, relative to the folder of `bqopt.json`. */
  dashboards: string[];
  views: string[];
  include?: string[];
  exclude: string[];
}

/** A misspelt name is an error, because otherwise the setting would silently have no effect. */
export function readConfig(text: string, source: string): ProjectConfig {
  // A file is empty for a moment while it is saved. Reading that as "no settings" would forget what it excludes.
  if (text.trim() === '') throw new InputError(`${source} is empty. Write {} in it to use the default settings.`);
  const json = new CommentedJson(text, source);
  const valueError = (path: PropertyKey[], problem: string): InputError => json.errorAt(json.nodeAt(path)?.offset, problem);
  const nameError = (path: string[], problem: string): InputError => json.errorAt(json.nodeAt(path)?.parent?.offset, problem);

  const value: unknown = json.root ? valueOf(json.root) : {};
  const { data, error } = config.safeParse(value);
  if (!data) {
    const path = error.issues[0]?.path ?? [];
    throw valueError(path, expectedTypeOf(path[0]));
  }
  const unknown = Object.keys(value as object).find((key) => !Object.hasOwn(config.shape, key));
  if (unknown !== undefined) {
    const advice = FINDING_NAMES.includes(unknown)
      ? 'Put rules inside "rules": { … }.'
      : `The settings are ${Object.keys(config.shape).slice(1).join(', ')}.`;
    throw nameError([unknown], `There is no setting ${excerpt(unknown)}. ${advice}`);
  }
  const { rules, dashboards, views, include, exclude } = data;
  for (const [name, level] of Object.entries(rules)) {
    if (!FINDING_NAMES.includes(name)) {
      const nearest = nearestName(name);
      throw nameError(
        ['rules', name],
        `This rule does not exist: ${excerpt(name)}.${nearest ? ` Did you mean \`${nearest}\`?` : ''}`,
      );
    }
    if (!LEVELS.some((known) => known === level))
      throw valueError(
        ['rules', name],
        `${excerpt(JSON.stringify(level))} is not a severity. Set \`${name}\` to one of ${LEVELS.join(', ')}.`,
      );
  }
  return { levels: rules as RuleSettings['levels'], dashboards, views, include, exclude };
}

function expectedTypeOf(setting: PropertyKey | undefined): string {
  if (setting === undefined) return 'The settings must be one object, such as { "rules": { "select-star": "off" } }.';
  if (setting === 'rules') return '`rules` must be an object, such as { "select-star": "off" }.';
  if (setting === '$schema') return '`$schema` must be a string.';
  return `\`${String(setting)}\` must be a list of paths, such as ["reports/**"].`;
}
