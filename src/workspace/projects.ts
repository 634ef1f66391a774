import { existsSync } from 'node:fs';
import path from 'node:path';
import picomatch from 'picomatch';
import { CONFIG_FILE, DEFAULT_RULE_SETTINGS, readConfig, type ProjectConfig, type RuleSettings } from '../rules/config';
import { readText } from './files';

/** What the files around a SQL file say about it. */
export interface Surroundings {
  settings: RuleSettings;
}

export const NO_SURROUNDINGS: Surroundings = { settings: DEFAULT_RULE_SETTINGS };

/** Reads each project's files once. Make a new one when they change. */
export class Projects {
  private readonly configs = new Map<string, Promise<ProjectConfig>>();

  /** Throws an `InputError`. */
  async surroundingsOf(given: string): Promise<Surroundings> {
    const file = path.resolve(given);
    const source = nearest(file, CONFIG_FILE);
    const { levels, dashboards } = source ? await this.configIn(source) : { levels: {}, dashboards: [] };
    // In the layout of bigquery-etl, this file describes the table that the query beside it fills.
    const model = existsSync(path.join(path.dirname(file), 'metadata.yaml')) ? 'whole' : undefined;
    return { settings: { levels, isDashboard: matches(file, dashboards, path.dirname(source ?? file)), model } };
  }

  private configIn(source: string): Promise<ProjectConfig> {
    const reading = this.configs.get(source) ?? readText(source).then((text) => readConfig(text, source));
    this.configs.set(source, reading);
    return reading;
  }
}

/** The file of this name in a file's folder, or else in the nearest above. */
function nearest(file: string, name: string): string | undefined {
  const folder = path.dirname(file);
  if (folder === file) return undefined;
  return existsSync(path.join(folder, name)) ? path.join(folder, name) : nearest(folder, name);
}

/** A pattern that names a folder takes all that is in it. */
function matches(file: string, patterns: string[], root: string): boolean {
  const globs = patterns.filter(Boolean).flatMap((pattern) => [pattern, path.posix.join(pattern, '**')]);
  return picomatch.isMatch(path.relative(root, file).split(path.sep).join('/'), globs, { dot: true });
}
