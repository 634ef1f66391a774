import path from 'node:path';
import { addTo, lazily } from '../../format/collections';
import { configTextOf, lexedForConfig, schemaWrittenIn, sqlxSettingOf } from '../../syntax/template/model';
import type { Texts } from '../repository/texts';

/** A `config` that may set a name or be a declaration. Only such a file is lexed. */
const MAY_RENAME = /\bconfig\s*\{(?:(?!\n\})[^]){0,5000}?(\bname["']?\s*:|declaration)/;
const DECLARE = /^[ \t]*declare\(\s*\{([^{}]*)\}\s*\)/gm;
const REF_TO_CONSTANT = /^\$\{\s*ref\s*\(\s*(\w+)\.(\w+)\s*\)\s*\}$/;

/** What a `ref` can name. */
export interface Action {
  file: string;
  /** Present for a declaration whose names are plain strings. */
  relation?: string[];
  isDeclaration: boolean;
  /** The schema as the config writes it. */
  schema: () => string | undefined;
}

/** Finds a Dataform project's actions, by name, without executing anything. `files` are relative to `root`. */
export function actionsIn(root: string, files: string[], texts: Texts): Map<string, Action[]> {
  const actions = new Map<string, Action[]>();
  const add = (file: string, text: string, isDeclaration: boolean): void => {
    const config = isDeclaration || MAY_RENAME.test(text) ? text : '';
    const lexed = lexedForConfig(config);
    const [database, schema, name, type] = ['database', 'schema', 'name', 'type'].map((key) => sqlxSettingOf(lexed, key));
    const own = name === undefined && !isDeclaration ? path.posix.parse(file).name : name?.value;
    if (own === undefined) return;
    const declares = isDeclaration || type?.value === 'declaration';
    const isPlain = declares && schema?.value !== undefined && (!database || database.value !== undefined);
    addTo(actions, own, {
      file,
      isDeclaration: declares,
      schema: lazily(() => schemaIn(text)),
      relation: isPlain ? [database?.value?.split('.') ?? [], schema.value ?? [], own].flat() : undefined,
    });
  };
  for (const file of files) {
    const text = texts.peek(path.join(root, file)) ?? '';
    if (file.endsWith('.sqlx')) add(file, text, false);
    else for (const [, settings = ''] of text.matchAll(DECLARE)) add(file, `config {${settings}}`, true);
  }
  return actions;
}

/** For `${ref(constants.EVENTS)}`, returns the name that `includes/constants.js` gives once, as a plain string. */
export function constantNamedBy(written: string, root: string, texts: Texts): { name: string; file: string } | undefined {
  const [, include, constant] = REF_TO_CONSTANT.exec(written) ?? [];
  if (include === undefined || constant === undefined) return undefined;
  const file = path.join(root, 'includes', `${include}.js`);
  const assignment = new RegExp(String.raw`^[ \t]*(?:(?:const|let|var)\s+)?${constant}\s*[=:](.*)`, 'gm');
  const [value = '', another] = [...(texts.read(file) ?? '').matchAll(assignment)].map(([, each]) => each);
  const name = /^\s*(["'`])([\w*-]+)\1\s*(?:[;,]|\/\/|$)/.exec(value)?.[2];
  return name === undefined || another !== undefined ? undefined : { name, file };
}

/** Picks the actions of one name that a `ref` with a schema may refer to. A computed or missing schema may be any schema. */
export function inSchema(actions: Action[], schema: string): Action[] {
  const stated = actions.filter((action) => action.schema() === schema);
  const isPlain = (written = ''): boolean => written.startsWith('"');
  return stated.length > 0 ? stated : actions.filter((action) => !isPlain(schema) || !isPlain(action.schema()));
}

/** Returns the action's own schema. The config may also name the schema of a dependency. */
function schemaIn(text: string): string | undefined {
  const lexed = lexedForConfig(text);
  const setting = sqlxSettingOf(lexed, 'schema');
  return setting && (setting.value === undefined ? schemaWrittenIn(configTextOf(lexed) ?? '') : `"${setting.value}"`);
}
