import { memoized } from '../../format/collections';
import { GIB } from '../../format/figures';
import { wildcardsOf } from '../../semantics/filters/suffixes';
import { grainOf, keepsRows } from '../../semantics/grouping';
import { itemNamedBy, scopesOf } from '../../semantics/readers';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input, Scope } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { isStoredFunction, largeInputs } from '../../semantics/sizes';
import { nameOfItem } from '../../syntax/predicates';
import type { Expression, Item } from '../../syntax/tree';

/** From this many rows, work on one worker or an unnecessary shuffle takes minutes. */
export const MANY_ROWS = 10_000_000;

const largeInputsOf = memoized((semantics: Semantics) => largeInputs(semantics, mayBeDate));

/** A guess from its name, for a column whose type is unknown. */
export function mayBeDate(item: Item): boolean {
  return /(^|_)(date|day|week|month|quarter|year)$/.test(nameOfItem(item)?.key ?? '');
}

/** Whether an input may hold many rows. */
export function isLarge(semantics: Semantics, input: Input): boolean {
  return largeInputsOf(semantics).has(input);
}

/**
 * Makes a function that finds the highest-ranked table under some inputs, looking only into the scopes that `enters` accepts.
 * It needs one pass for each statement.
 */
function bestTables(
  enters: (semantics: Semantics, scope: Scope, input: Input) => boolean,
  rank: (table: Input, semantics: Semantics) => number,
  isTable = ({ kind }: Input): boolean => kind === 'table',
): (semantics: Semantics, inputs: Input[]) => Input | undefined {
  const bestOf = (semantics: Semantics, tables: (Input | undefined)[]): Input | undefined =>
    tables.reduce(
      (best, table) => (table && (!best || rank(table, semantics) > rank(best, semantics)) ? table : best),
      undefined,
    );
  // eslint-disable-next-line no-restricted-syntax -- Only the top level of this file calls `bestTables`.
  const tablesIn = memoized((semantics: Semantics) => {
    const best = new Map<Input, Input | undefined>();
    // Inner scopes come first.
    for (const input of semantics.inputs) {
      const scopes = scopesOf(semantics, input).filter((scope) => enters(semantics, scope, input));
      best.set(
        input,
        isTable(input) && isLarge(semantics, input)
          ? input
          : bestOf(
              semantics,
              scopes.flatMap(({ inputs }) => inputs.map((inner) => best.get(inner))),
            ),
      );
    }
    return best;
  });
  return (semantics, inputs) =>
    bestOf(
      semantics,
      inputs.map((input) => tablesIn(semantics).get(input)),
    );
}

/** Returns the largest table whose rows reach some inputs without being grouped. Filters are ignored. */
export const largestTableOf = bestTables(
  (semantics, scope, { query }) => !query?.limit && query?.pipes.length === 0 && keepsRows(semantics, scope),
  rankOf,
);

/** Returns the table with the most bytes that some inputs read in any way. An unknown size ranks just below 10 GiB. */
export const heaviestTableOf = bestTables(
  () => true,
  ({ metadata }) => metadata?.bytes ?? 10 * GIB - 1,
  (input) => input.kind === 'table' || isStoredFunction(input),
);

/** The names of columns with about one value for each person or thing. A plain `id` more often belongs to a lookup table. */
const IDENTIFIER = /_id$|(^|_)(key|uuid|guid|email|phone|ip|url|uri|path|slug|user|customer|geom|geometry|geography|location)$/;

export function isIdentifier(semantics: Semantics, key: Expression): boolean {
  const names = [itemNamedBy(semantics, key)?.alias, ...semantics.columnsIn(key).map(({ path }) => path.parts.at(-1))];
  return key.kind === 'star' || names.some((name) => IDENTIFIER.test(name?.key ?? ''));
}

/**
 * Whether an input returns a table's rows, or its groups by an id. Other groups are usually a short list, but that guess is
 * made only if the table's size is unknown.
 */
export function likelyHasManyRows(semantics: Semantics, input: Input): boolean {
  const isSized = tableUnderGroups(semantics, [input])?.metadata?.rows !== undefined;
  return isLarge(semantics, input) && (isSized || isManyByNames(semantics, input));
}

export function isManyByNames(semantics: Semantics, input: Input): boolean {
  return tableUnderIds(semantics, [input]) !== undefined;
}

/** The largest table that some inputs read, also through groups, unless they pick one row of it. */
export const tableUnderGroups = bestTables((semantics, scope) => !isOneById(semantics, scope), rankOf);

const tableUnderIds = bestTables(
  (semantics, scope) => {
    const { node } = scope;
    return (
      node.kind === 'select' &&
      !isOneById(semantics, scope) &&
      (grainOf(semantics, node)?.some((key) => isIdentifier(semantics, key)) ?? true)
    );
  },
  () => 0,
);

function isOneById(semantics: Semantics, scope: Scope): boolean {
  return conditionsOf(scope).some(({ node }) => {
    const [use, another] = node.kind === 'binary' && node.operator === '=' ? semantics.columnsIn(node) : [];
    return scope.inputs.length === 1 && !another && /^(key_)?id$/.test(use?.name.key ?? '');
  });
}

/** Among tables without a row count, a table whose layout suggests many rows ranks first. */
function rankOf(table: Input, semantics: Semantics): number {
  return table.metadata?.rows ?? (signOfSize(semantics, table) ? MANY_ROWS - 1 : 0);
}

const wildcardsIn = memoized((semantics: Semantics) => new Set(wildcardsOf(semantics)));

/** Says why a table without a row count is likely large, in words that follow its name in a message. */
export function signOfSize(semantics: Semantics, table: Input): string | undefined {
  const { node, metadata } = table;
  if (node.kind !== 'table' || metadata?.rows !== undefined) return undefined;
  // A prefix that holds a whole month leaves few tables.
  if (wildcardsIn(semantics).has(table) && !/\d{6}\*/.test(semantics.textOf(node.name))) return 'spans many tables';
  const hasIngestionTime = ['_partitiontime', '_partitiondate'].some((key) => semantics.usesOfColumn(table, key).length > 0);
  if (metadata?.partitioning ?? hasIngestionTime) return 'is partitioned';
  if (metadata?.clustering) return 'is clustered';
  const { model } = node.name;
  const isIncremental = model !== undefined && semantics.script.catalog.config?.(model)?.materialized === 'incremental';
  return isIncremental ? 'is an incremental model' : undefined;
}

/** Clustering is weak evidence, because people cluster small tables too. */
export function isOnlyClustered(semantics: Semantics, table: Input): boolean {
  return signOfSize(semantics, table) === 'is clustered';
}

/** Whether a table has a high row count, or the layout of a large table. */
export function showsManyRows(semantics: Semantics, table: Input | undefined): boolean {
  return table !== undefined && ((table.metadata?.rows ?? 0) >= MANY_ROWS || signOfSize(semantics, table) !== undefined);
}

/** Whether the layout of the largest table under an input is known, and is that of a small table. */
export function showsNoSize(semantics: Semantics, input: Input): boolean {
  const table = tableUnderGroups(semantics, [input]);
  const { type, origin, rows } = table?.metadata?.beneath ?? table?.metadata ?? {};
  return table !== undefined && (origin?.type ?? type) === 'TABLE' && rows === undefined && !signOfSize(semantics, table);
}
