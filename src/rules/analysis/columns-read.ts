import { bytesOfColumns } from '../../catalog/column-bytes';
import { addTo, memoized, sum } from '../../format/collections';
import { wildcardNameOf } from '../../semantics/filters/suffixes';
import type { Input, NameUse } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { isTarget } from '../../semantics/targets';
import { fieldsOf } from '../../semantics/statement-index';
import type { Saving } from '../rule';
import { starsReachingResult } from './stars';

const starredTablesOf = memoized(
  ({ unit }: Semantics) => new Set(starsReachingResult(unit, true).flatMap(({ inputs }) => inputs)),
);

/**
 * Returns a function from a lower-case column name to the fields that some reads of a table use: `[[]]` for the whole column,
 * `[]` for none.
 */
export function fieldsRead(semantics: Semantics, inputs: Input[]): (key: string) => string[][] {
  const isWhole = inputs.some(
    (input) =>
      starredTablesOf(semantics).has(input) ||
      semantics.usesOf(input).some(({ kind, path }) => kind === 'row' && semantics.parentOf(path)?.kind !== 'star'),
  );
  if (isWhole) return () => [[]];
  // Through a star, a later query picks columns by their names.
  const paths = inputs.some((input) => semantics.isStarred(input))
    ? namedIn(semantics)
    : pathsIn(inputs.flatMap((input) => semantics.usesOf(input)));
  const keys = inputs.flatMap(({ scope }) => scope.joins.flatMap(({ using }) => using.map(({ name }) => name.key)));
  return (key) => (keys.includes(key) ? [[]] : (paths.get(key) ?? []));
}

const namedIn = memoized((semantics: Semantics) => pathsIn(semantics.columnsIn(semantics.node)));

function pathsIn(uses: NameUse[]): Map<string, string[][]> {
  const paths = new Map<string, string[][]>();
  for (const use of uses) addTo(paths, use.name.key, fieldsOf(use));
  return paths;
}

/** Returns the size of a table that stores its rows. A view has no size, and the size of a wildcard may be that of one shard. */
export function storedBytesOf(input: Input): number | undefined {
  const { type = '', origin, bytes } = input.metadata ?? {};
  const mayBeOfOneShard = wildcardNameOf(input) !== undefined && (origin?.type ?? type) !== 'WILDCARD_TABLE';
  return /^(VIEW|EXTERNAL)$/.test(type) || mayBeOfOneShard ? undefined : bytes;
}

/** Whether a read takes a `TABLESAMPLE`, or one of the small samples that Google publishes for tutorials. */
export function isSample(semantics: Semantics, { node }: Input): boolean {
  return (
    node.kind === 'table' && (Boolean(node.sample) || /^`?bigquery-public-data`?\.`?\w*_sample/.test(semantics.textOf(node.name)))
  );
}

/** Returns the bytes billed for the used columns in all partitions. If the used columns are unknown, all columns count. */
export function bytesOfRead(semantics: Semantics, input: Input): number | undefined {
  const [{ metadata }, bytes] = [input, storedBytesOf(input)];
  // DML is billed for all columns of its target.
  if (bytes === undefined || !metadata?.columns.length || isTarget(input) || semantics.isObscured(semantics.node)) return bytes;
  return bytesOfColumns(metadata, fieldsRead(semantics, [input]));
}

/** Returns the largest possible saving, which is all that is read from some tables. Returns undefined if a size is unknown. */
export function savingUpTo(semantics: Semantics, inputs: Input[]): Saving | undefined {
  const sizes = inputs.flatMap((input) => bytesOfRead(semantics, input) ?? []);
  return sizes.length === inputs.length && sizes.length > 0 ? { bytes: sum(sizes), isCeiling: true } : undefined;
}
