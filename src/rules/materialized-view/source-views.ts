import type { Catalog, TableMetadata } from '../../catalog/metadata';
import { mayBeSameTable } from '../../format/table-names';
import { readScript, type Script } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { edited, replacing, type Edit } from '../../syntax/edit';
import { quoteName } from '../../syntax/quoting';
import { contains, textOf, type Range } from '../../syntax/range';
import type { Query, Table, TableName } from '../../syntax/tree';
import { queryAt } from '../../semantics/query-at';

/** BigQuery's limit on the length of a query, including its views. It also stops a chain of views that doubles at each step. */
const MOST_CHARACTERS = 1024 ** 2;

/** A query with each view that it reads written out in its place, as BigQuery sees it. */
export interface ExpandedQuery {
  semantics: Semantics;
  query: Query;
  /** The tables and views that were written out or remain, at any depth. */
  sources: string[][];
  /** Maps an offset in this query to the offset in the user's query, and to the view that it is in, if any. */
  originOf: (offset: number) => { offset: number; view?: TableName };
}

/** Writes out the views that table metadata or the script defines. A view whose query cannot be parsed stays as it is. */
export function withViewsExpanded(semantics: Semantics, query: Query, catalog: Catalog): ExpandedQuery {
  const sources: string[][] = [];
  const expanded = new Map<string, string | undefined>();

  const editsIn = ({ inputs }: Semantics, within: Range, project?: string[]): (Edit & { view?: TableName })[] =>
    inputs.flatMap(({ kind, node, metadata: own }) => {
      if (kind !== 'table' || node.kind !== 'table' || !contains(within, node)) return [];
      // A view's tables are in the view's own project, which may not be the project of the query.
      const inProject = project && node.name.parts.length === 2 ? catalog.table([...project, ...node.name.parts]) : undefined;
      const metadata = inProject ?? own;
      sources.push(metadata?.path ?? node.name.parts);
      const inner = node.systemTime ? undefined : textOfView(node, metadata);
      if (inner === undefined) return inProject ? replacing(node.name, inProject.path.map(quoteName).join('.')) : [];
      const alias = node.alias ? '' : ` AS ${quoteName(node.name.parts.at(-1) ?? '')}`;
      return { ...replacing(node.name, `(${inner})${alias}`), view: node.name };
    });

  const textOfView = ({ name }: Table, metadata: TableMetadata | undefined): string | undefined => {
    const key = (metadata?.path ?? name.parts).join('.');
    const sql = definitionBefore(semantics.script, query, name) ?? metadata?.viewQuery;
    if (sql === undefined || expanded.has(key)) return expanded.get(key);
    // A view that reads itself then finds no text.
    expanded.set(key, undefined);
    const view = soleQueryIn(sql, catalog);
    const text = view && edited(sql, editsIn(view.semantics, view.query, metadata?.path.slice(0, -2)), view.query);
    if (text !== undefined && text.length <= MOST_CHARACTERS) expanded.set(key, text);
    return expanded.get(key);
  };

  const edits = editsIn(semantics, query).sort((first, second) => first.start - second.start);
  const whole = edits.length > 0 ? soleQueryIn(edited(semantics.script.text, edits, query), catalog) : undefined;
  if (!whole) return { semantics, query, sources, originOf: (offset) => ({ offset }) };
  const originOf: ExpandedQuery['originOf'] = (given) => {
    let offset = given + query.start;
    for (const { start, end, text, view } of edits) {
      if (offset < start) break;
      if (offset < start + text.length) return { offset: start, view };
      offset -= text.length - (end - start);
    }
    return { offset };
  };
  return { ...whole, sources, originOf };
}

function definitionBefore({ units, text }: Script, { start }: Range, name: TableName): string | undefined {
  const { query } =
    units
      .flatMap(({ statement }) => (statement.kind === 'create-view' && !statement.materialized ? statement : []))
      .findLast((view) => view.end <= start && mayBeSameTable(view.target.parts, name.parts)) ?? {};
  return query && textOf(text, query);
}

function soleQueryIn(sql: string, catalog: Catalog): Pick<ExpandedQuery, 'semantics' | 'query'> | undefined {
  const script = readScript(sql, catalog);
  const [unit, another] = script.units;
  if (unit?.statement.kind !== 'query-statement' || unit.problem || another) return undefined;
  return { semantics: queryAt(script, undefined), query: unit.statement.query };
}
