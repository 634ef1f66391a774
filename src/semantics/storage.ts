import { dropsColumn } from '../syntax/predicates';
import type { Query } from '../syntax/tree';
import { selectsOf, starsOf } from './readers';
import { columnOf, soleOwner, type Input, type Shape } from './scope/model';
import { isTemporary } from './script';
import type { Semantics } from './semantics';

/** A query may give a column such a name, but a table may not have one. */
export function isReservedName(key: string): boolean {
  return /^(_table_|_file_|_partition|_row_timestamp|__root__|_colidentifier|_change_(sequence_number|type|timestamp))/.test(key);
}

/** Why a table cannot store these columns, if it certainly cannot. */
export function namingProblem({ columns }: Shape): string | undefined {
  const keys = columns.map(({ name }) => name?.key);
  if (keys.includes(undefined)) return `column ${keys.indexOf(undefined) + 1} has no name`;
  const reserved = columns.find(({ name }) => name && isReservedName(name.key));
  if (reserved) return `the name \`${reserved.name?.value ?? ''}\` is reserved`;
  const firstPlaces = new Map(keys.map((key, index) => [key, index] as const).reverse());
  const repeated = columns.find((_, index) => firstPlaces.get(keys[index]) !== index);
  return repeated && `two columns are named \`${repeated.name?.value ?? ''}\``;
}

/** Whether every column certainly has a name of its own. The columns of one table do. */
export function hasDistinctNames(shape: Shape): boolean {
  return shape.unknownRuns === 0 ? !namingProblem(shape) : shape.unknownRuns === 1 && shape.columns.length === 0;
}

/** Why a table cannot store a query's rows as they are, or may not. */
export function storageProblem(shape: Shape): string | undefined {
  if (shape.isValueTable) return 'it is a value table';
  return namingProblem(shape) ?? (shape.unknownRuns > 1 ? 'its `*` may return two columns with the same name' : undefined);
}

/** Like `namingProblem`, for a listed column that the SQL shows is also among the unknown columns of a `*`. */
export function starNamingProblem(semantics: Semantics, query: Query | undefined): string | undefined {
  const [scope] = query ? selectsOf(semantics, query.body) : [];
  const shape = query && semantics.resolution.shapes.get(query);
  if (!shape || scope?.node.kind !== 'select') return undefined;
  const merged = scope.joins.flatMap(({ using }) => using.map(({ name }) => name.key));
  const problems = starsOf(scope.node).flatMap((star) =>
    (semantics.resolution.stars.get(star) ?? []).flatMap((input) => {
      if (input.shape.unknownRuns === 0) return [];
      const repeated = semantics.usesOf(input).find(({ kind, owner, name: { key } }) => {
        const isGiven = kind === 'column' && soleOwner(owner) && !dropsColumn(star, key) && !merged.includes(key);
        return isGiven && !columnOf(input.shape, key) && columnOf(shape, key);
      });
      if (repeated) return `two columns are named \`${repeated.name.value}\``;
      return (
        (star.except.length === 0 && input.kind === 'subquery' ? starNamingProblem(semantics, input.query) : undefined) ?? []
      );
    }),
  );
  return problems[0];
}

/** Whether an input is certainly a table and not a view. */
export function isStoredTable({ script }: Semantics, { node, metadata }: Input): boolean {
  if (node.kind !== 'table') return false;
  const isWildcard = node.name.parts.at(-1)?.endsWith('*') === true;
  return (
    isWildcard ||
    isTemporary(script, node.name) ||
    script.creatorOf(node.name) !== undefined ||
    /^(TABLE|SNAPSHOT)$/.test(metadata?.type ?? '')
  );
}
