import { tellsRowsApart } from '../../rewrites/joins/uniqueness';
import { itemNamed, plainSelectOf, withoutParentheses } from '../../semantics/readers';
import type { Input } from '../../semantics/scope/model';
import { tablesOf, unitsIn, type Script, type Unit } from '../../semantics/script';
import { semanticsOf, type SelectScope, type Semantics } from '../../semantics/semantics';
import { buildingOf, type Building } from '../../semantics/views';
import { nameOfItem } from '../../syntax/predicates';
import type { CreateTable, TableName } from '../../syntax/tree';
import { describesKey } from './column-names';

/** How many models, views or temporary tables are followed from a statement towards its sources. */
export const MOST_STEPS = 8;

/** The query that fills a table or defines a view. */
export interface Builder extends Building {
  kind: 'view' | 'temporary' | 'lasting';
}

/**
 * Finds a table's query in the script, the repository or a view's metadata. It may parse another file, so call it only after
 * there is a finding.
 */
export function builderOf({ script }: Semantics, { node, metadata }: Input): Builder | undefined {
  const creator = node.kind === 'table' ? script.creatorOf(node.name) : undefined;
  if (creator) {
    const [unit] = unitsIn(script, creator);
    const { query, temporary } = creator;
    if (!unit || unit.problem || !query) return undefined;
    return { semantics: semanticsOf(script, unit), query: withoutParentheses(query), kind: temporary ? 'temporary' : 'lasting' };
  }
  const building = metadata && buildingOf(metadata, script.catalog);
  return (
    building && {
      ...building,
      query: withoutParentheses(building.query),
      kind: (metadata.origin?.type ?? metadata.type) === 'VIEW' ? 'view' : 'lasting',
    }
  );
}

/** The statements of a script that made a statement's tables, and those that made theirs, up to some steps away. */
export function creatorsOf(script: Script, unit: Unit, steps: number): [TableName, CreateTable][] {
  const found: [TableName, CreateTable][] = [];
  const reached = new Map([[unit, 1]]);
  for (const [each, step] of reached)
    for (const { name } of tablesOf(each)) {
      const creator = script.creatorOf(name);
      if (!creator) continue;
      found.push([name, creator]);
      const [next] = step < steps ? unitsIn(script, creator) : [];
      if (next && !reached.has(next)) reached.set(next, step + 1);
    }
  return found;
}

/**
 * Whether a table has one row for each value of some columns, by its primary key, its model's unique key or the query that
 * builds it. None of these is proof, so use the answer only to suppress a finding.
 */
export function hasOneRowFor(semantics: Semantics, given: Input, keys: (string | undefined)[]): boolean {
  // A model often starts with a CTE such as `orders AS (SELECT * FROM {{ ref('orders') }})`.
  const input = starredInputOf(plainSelectOf(semantics, given)) ?? given;
  const model = input.node.kind === 'table' ? input.node.name.model : undefined;
  const { uniqueKey, strategy = 'merge' } = (model !== undefined && semantics.script.catalog.config?.(model)?.incremental) || {};
  const declared = input.metadata?.primaryKey ?? (strategy === 'merge' ? uniqueKey : undefined);
  if (declared?.length) return declared.every((column) => keys.includes(column.toLowerCase()));
  const builder = input.kind === 'table' ? builderOf(semantics, input) : undefined;
  if (!builder || builder.names) return false;
  let select = plainSelectOf(builder.semantics, builder);
  // A model often ends in `SELECT * FROM final`.
  const source = starredInputOf(select);
  if (source?.query && !select?.node.qualify) select = plainSelectOf(builder.semantics, source);
  if (!select) return false;
  const { node } = select;
  const named = keys.flatMap((key) => itemNamed(node, key)?.expression ?? []);
  // A star passes a column on under its own name.
  const starred = node.items.some(({ expression }) => expression.kind === 'star')
    ? builder.semantics.columnsIn(node).flatMap(({ name, path }) => (keys.includes(name.key) ? path : []))
    : [];
  // `GROUP BY customer_id, customer_name` likely has one row for each customer.
  const known = keys.filter((key) => key !== undefined);
  const attributes = node.items.flatMap((item) => (describesKey(nameOfItem(item)?.key ?? '', known) ? item.expression : []));
  return tellsRowsApart(builder.semantics, node, [...named, ...starred, ...attributes]);
}

/** The only input of a query that selects nothing but `*`. */
export function starredInputOf(select: SelectScope | undefined): Input | undefined {
  const isStar = select?.inputs.length === 1 && select.node.items.every(({ expression }) => expression.kind === 'star');
  return isStar ? select.inputs[0] : undefined;
}
