import path from 'node:path';
import { addTo, lazily } from '../../format/collections';
import type { ModelIndex, ModelProject } from '../model-project';
import type { Referent } from '../repository/catalog';
import type { Definition } from '../repository/definition';
import type { Texts } from '../repository/texts';
import type { DbtProperties } from './dbt-properties';

/**
 * What a dbt project says about its models and sources. Their config comes first, then catalog.json, then their documentation.
 */
export function dbtTables(
  root: string,
  index: ModelIndex,
  properties: DbtProperties,
  readCatalog: () => Map<string, Definition> | undefined,
  seeds: Set<string>,
  texts: Texts,
): Pick<ModelProject, 'referentOf' | 'referentAt' | 'tablesNamed'> {
  const filesByName = new Map<string, string[]>();
  for (const file of index.sources) addTo(filesByName, path.posix.parse(file).name, file);
  const seedsByName = new Map([...seeds].map((file) => [path.posix.parse(file).name, path.join(root, file)]));
  const catalog = lazily(() => {
    const [byName, byTable] = [new Map<string, Definition[]>(), new Map<string | undefined, Definition[]>()];
    for (const [id, definition] of readCatalog() ?? []) {
      // An id is `model.package.name` or `source.package.source.table`.
      addTo(byName, id.split('.').slice(2).join('.'), definition);
      addTo(byTable, definition.path.at(-1), definition);
    }
    return { byName, byTable };
  });

  /** dbt's default materialization is a view. */
  const withDefault = (definition: Definition, name: string): Definition => {
    const [file] = filesByName.get(name) ?? [];
    if (definition.type || !file || properties.configOf(file).isMaterializationSet) return definition;
    // A macro with `config` in its name may set it.
    return /materialized|\wconfig\w*\s*\(|config\w+\s*\(|\*\*/.test(texts.peek(path.join(root, file)) ?? '') || definition.layout
      ? definition
      : { ...definition, type: 'VIEW' };
  };
  /** Counts each line but the header as a row. Values with line breaks make the count a little too high. */
  const seedOf = (name: string): Definition[] => {
    const file = seedsByName.get(name);
    const csv = file && texts.read(file);
    return csv ? [{ file, path: [name], type: 'TABLE', rows: csv.trimEnd().split(/\r\n?|\n/).length - 1 }] : [];
  };
  const completed = (name: string, own: Referent | undefined): Referent => {
    const [source = '', table] = name.split('.');
    const declared = table === undefined ? undefined : properties.sourceOf(source, table);
    const [entry, another] = catalog().byName.get(name) ?? [];
    const counted = entry && !another ? [entry] : [];
    const documented = declared?.definitions ?? (table === undefined && own ? properties.documentationOf(name) : []);
    const configured = (own?.definitions ?? []).map((each) => (counted.length > 0 ? each : withDefault(each, name)));
    const seeded = filesByName.has(name) ? [] : seedOf(name);
    return {
      relation: own?.relation ?? declared?.relation,
      config: own?.config,
      hasNamesake: () => (table === undefined ? properties.mayBeSource(name) : filesByName.has(table)),
      definitions: [...configured, ...seeded, ...counted, ...documented],
    };
  };
  return {
    referentOf: (name) =>
      completed(
        name,
        index.referentOf(name, () => filesByName.get(name) ?? []),
      ),
    referentAt: (file) => completed(path.posix.parse(file).name, index.referentAt(file)),
    tablesNamed: (table) => [...index.tablesNamed(table), ...(catalog().byTable.get(table) ?? [])],
  };
}
