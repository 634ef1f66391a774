import type { Catalog, ModelConfig, TableMetadata } from '../../catalog/metadata';
import { once } from '../../format/collections';
import { inheritanceOf } from '../../semantics/views';
import type { ModelProject } from '../model-project';
import { metadataFrom, type Definition } from './definition';
import { isVariable, partsOf } from './names';
import type { Repository } from './repository';

/** How deeply views may be nested. BigQuery allows 16 levels. */
const MOST_DEPTH = 16;

/** What a `ref` or a `source` refers to. */
export interface Referent {
  /** The table's full name, if it is certain that the project's tool would use that name. */
  relation?: string[];
  config?: ModelConfig;
  definitions: Definition[];
  /** Whether the project reads another table of its name. */
  hasNamesake?: () => boolean;
}

export interface RepositoryCatalog extends Catalog {
  /** It is worked out anew for each call. */
  metadataOf(referent: Referent | undefined): TableMetadata | undefined;
}

/**
 * Looks in fetched and saved metadata first, and then in the repository. A view inherits the layout and size of its underlying
 * table.
 */
export function catalogOver(supplied: Catalog, repository?: Repository, project?: ModelProject): RepositoryCatalog {
  const known = new Map<string, TableMetadata | undefined>();
  const configs = new Map<string, Pick<Referent, 'config'>>();
  let [depth, wasCut] = [0, false];
  const remembered = (key: string, find: () => TableMetadata | undefined): TableMetadata | undefined => {
    if (known.has(key)) return known.get(key);
    if (depth > MOST_DEPTH) return void (wasCut = true);
    // A view that reads itself finds nothing there.
    known.set(key, undefined);
    depth++;
    try {
      known.set(key, find());
      return known.get(key);
    } finally {
      // Results that hit the depth limit are not kept, so that no result depends on the order of the lookups.
      if (--depth === 0 && wasCut) {
        known.clear();
        wasCut = false;
      }
    }
  };

  const followed = (table: TableMetadata): TableMetadata => {
    if (table.type !== 'VIEW' || table.viewQuery === undefined) return table;
    // A view's tables are in the view's own project, whichever the reader's is.
    const inProject = (name: string[]): string[] => (name.length === 2 ? [...table.path.slice(0, -2), ...name] : name);
    const inherited = inheritanceOf(table.viewQuery, { table: (name) => catalog.table(inProject(name)) });
    return { ...table, ...inherited };
  };
  const inRepository = (name: string[]): Definition[] =>
    repository?.definitionsOf(name, project?.tablesNamed(name.at(-1) ?? '')) ?? [];
  /** `alike` returns the part of an uncertain name that has no template. Metadata saved under it is only a hint. */
  const described = (
    relation: string[] | undefined,
    find: () => Definition[],
    alike?: () => string[] | undefined,
  ): TableMetadata | undefined => {
    const table = relation && supplied.table(relation);
    if (table && !table.lacksColumns) return followed(table);
    const definitions = find();
    const name = relation ? undefined : alike?.();
    const saved = table ?? (name && supplied.table(name));
    if (table && definitions.length === 0) return followed(table);
    const all = [...(saved ? savedAmong(saved, definitions) : []), ...definitions];
    return all.length > 0 ? metadataFrom(all, catalog, repository?.root ?? '') : undefined;
  };
  /**
   * If a template computes the dataset, the table's name is enough, provided that the repository's SQL uses it in no other
   * dataset.
   */
  const plainEndOf = (name: string[]): string[] | undefined => {
    const [table = '', dataset] = name.toReversed();
    if (isVariable(table)) return undefined;
    if (dataset !== undefined && !isVariable(dataset)) return [dataset, table];
    return supplied.table([table]) && repository?.isOnlyIn(dataset, table) ? [table] : undefined;
  };

  const catalog: RepositoryCatalog = {
    table: (name) => remembered(`table ${name.join('.')}`, () => described(name, () => inRepository(partsOf(name.join('.'))))),
    templated: (name) =>
      remembered(`table ${name}`, () => {
        const referent = project?.referentByConstant?.(name);
        if (referent) return catalog.metadataOf(referent);
        return described(
          undefined,
          () => inRepository(partsOf(name)),
          () => plainEndOf(partsOf(name)),
        );
      }),
    model: (name, schema) =>
      remembered(`model ${name} ${schema ?? ''}`, () => catalog.metadataOf(project?.referentOf(name, schema))),
    config: (name) => once(configs, name, () => ({ config: project?.referentOf(name)?.config })).config,
    metadataOf(referent) {
      const { relation, definitions = [], hasNamesake } = referent ?? {};
      const name = relation ?? definitions[0]?.path ?? [];
      // A source or a declaration is made elsewhere, perhaps by DDL in this repository.
      const isMadeElsewhere = name.length > 1 && !definitions.some(({ sql }) => sql);
      return described(
        relation,
        () => [...definitions, ...((isMadeElsewhere && repository?.definitionsOf(name)) || [])],
        () => (hasNamesake?.() ? undefined : plainEndOf(name)),
      );
    },
  };
  return catalog;
}

/** Returns no definition if one side describes a view and the other a table: the saved one is then something else, or older. */
function savedAmong(saved: TableMetadata, definitions: Definition[]): Definition[] {
  const { path, partitioning, clustering, rows, bytes, columns, viewQuery, lacksColumns, mayHaveMoreColumns } = saved;
  const type = lacksColumns ? undefined : saved.type;
  if (type && definitions.some((each) => each.type && (each.type === 'VIEW') !== (type === 'VIEW'))) return [];
  const sql = viewQuery === undefined || definitions.some((each) => each.sql) ? undefined : (): string => viewQuery;
  const facts = { path, type, layout: { partitioning, clustering }, rows, bytes, sql };
  return [
    { ...facts, file: 'saved metadata', ...(columns.length > 0 && { columns: () => columns, listsSome: mayHaveMoreColumns }) },
  ];
}
