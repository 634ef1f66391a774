import type { OwnModel } from '../semantics/models/own-model';
import type { Semantics } from '../semantics/semantics';
import { inserting, replacing, type Edit } from '../syntax/edit';
import { hasTemplate } from '../syntax/lexer';
import { entryNamed } from '../syntax/template/config';
import { asLiteral } from '../syntax/template/lists';
import { refuse } from './refusal';
import { writerFor } from './rewrite';

/** The template expressions that a config can evaluate too: project variables, but nothing that the model's own file sets. */
const DBT_VARIABLE = /\{\{-?\s*((?:env_)?var\(\s*(["'])\w+\2\s*(?:,\s*(?:[\d.-]+|"[^"\\]*"|'[^'\\]*')\s*)?\))\s*-?\}\}/g;
const DATAFORM_VARIABLE = /\$\{\s*(dataform\.projectConfig\.vars|constants)\.\w+\s*\}/g;

/** Writes SQL as the value of a setting. Returns undefined if it has a template expression that a config cannot evaluate. */
export function settingText({ tool }: OwnModel, sql: string): string | undefined {
  if (hasTemplate(sql.replace(tool === 'dbt' ? DBT_VARIABLE : DATAFORM_VARIABLE, ''))) return undefined;
  if (tool === 'dataform') return hasTemplate(sql) ? asLiteral(sql) : JSON.stringify(sql);
  // dbt does not render a template inside a setting's string.
  const pieces = sql.split(DBT_VARIABLE).filter((_, index) => index % 3 < 2);
  return pieces.flatMap((piece, index) => (index % 2 === 1 ? piece : piece ? JSON.stringify(piece) : [])).join(' ~ ');
}

/** Sets a key after the first of its `neighbours` that the model's config has, in the same style as that neighbour. */
export function addingSetting(
  semantics: Semantics,
  { tool, written }: OwnModel,
  key: string,
  value: string,
  neighbours: string[],
): Edit {
  const unset = entryNamed(written, key);
  if (unset) return replacing(unset.value, value);
  const neighbour = entryNamed(written, ...neighbours);
  if (!neighbour) {
    if (tool !== 'dbt')
      refuse(
        'template',
        `The config does not set \`${neighbours.join()}\` directly, so the fix cannot add \`${key}\` next to it. Add the setting by hand.`,
      );
    // A model may call `config` more than once.
    return inserting(0, `{{ config(${key}=${value}) }}\n`);
  }
  const head = semantics.textOf({ start: neighbour.start, end: neighbour.value.start }).replace(neighbour.key, key);
  const margin = writerFor(semantics).marginAt(neighbour.start);
  const opensLine = /[\r\n]/.test(semantics.script.text.charAt(neighbour.start - margin.length - 1));
  return inserting(neighbour.end, `,${opensLine ? `\n${margin}` : ' '}${head}${value}`);
}

/** Whether a Dataform `partitionBy` is a column with no function around it, which proves that the column is a DATE. */
export function hasBarePartitionBy(semantics: Semantics, model: OwnModel | undefined): boolean {
  const entry = entryNamed(model?.written, 'partitionBy');
  return entry !== undefined && /^["'`\\\s]*\w+["'`\\\s]*$/.test(semantics.textOf(entry.value));
}
