// The schema.yaml files of mozilla/bigquery-etl, which hold fields as BigQuery's API does, and tags that include others.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { DEFAULT_SCHEMA, load, Type } from 'js-yaml';

const INCLUDES = ['field', 'fields', 'field-description'].map(
  (name) => new Type(`!include-${name}`, { kind: 'mapping', construct: (map) => ({ ...map, include: name }) }),
);
/** Every list is flattened anyway. */
const SCHEMA = DEFAULT_SCHEMA.extend([...INCLUDES, new Type('!flatten-lists', { kind: 'sequence' })]);

class MissingInclude extends Error {}

/** Gives a function from a schema's file to its fields, or to nothing if it includes what the checkout lacks. */
export function schemaReader(sqlFolder: string) {
  const read = new Map();

  function fieldsIn(file) {
    if (!existsSync(file)) throw new MissingInclude(file);
    if (!read.has(file)) read.set(file, expanded(load(readFileSync(file, 'utf8'), { schema: SCHEMA, json: true })?.fields));
    return read.get(file);
  }

  /** The field at a dotted name, in the file or table that an include names. */
  function included({ file, table }, name) {
    const source = file ? path.join(sqlFolder, '..', file) : path.join(sqlFolder, ...table.split('.'), 'schema.yaml');
    let field = { fields: fieldsIn(source) };
    for (const part of name?.split('.') ?? []) field = field?.fields.find((each) => each.name === part);
    if (!field) throw new MissingInclude(name);
    return field;
  }

  function expanded(entry) {
    if (!entry) return [];
    if (Array.isArray(entry)) return entry.flatMap(expanded);
    if (!entry.include) return [{ name: String(entry.name), type: entry.type, mode: entry.mode, fields: expanded(entry.fields) }];
    if (entry.include === 'field') {
      const field = included(entry, entry.field);
      const { new_name: name = field.name, new_type: type = field.type, new_mode: mode = field.mode, new_fields: fields } = entry;
      return [{ name, type, mode, fields: fields ? expanded(fields) : field.fields }];
    }
    const replacements = expanded(entry.field_replacements);
    const isListed = (names, { name }) => [names].flat().includes(name);
    return included(entry, entry.parent_field)
      .fields.filter(
        (field) => (!entry.field_names || isListed(entry.field_names, field)) && !isListed(entry.exclude_field_names, field),
      )
      .map((field) => replacements.find(({ name }) => name === field.name) ?? field);
  }

  const isTyped = (fields) => fields.every((field) => field.type && isTyped(field.fields));
  return (file: string) => {
    try {
      const fields = fieldsIn(file);
      return fields.length > 0 && isTyped(fields) ? fields : undefined;
    } catch (error) {
      if (error instanceof MissingInclude) return undefined;
      throw error;
    }
  };
}
