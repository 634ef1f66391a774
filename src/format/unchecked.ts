import { rankedBy } from './collections';
import { counted } from './figures';

/** What the rules could not check. `place` is a file, with a line and a column. */
export interface Unchecked {
  /** Each read of a table whose metadata could have led to a finding. `isComputed` means that a template computes its name, and `isOfDbt` that dbt knows the table. */
  tables: { name: string; dataset?: string; isComputed: boolean; isOfDbt: boolean; place: string }[];
  /** One with no `reason` runs SQL from a string. */
  statements: { place: string; reason?: string }[];
}

export function joinedUnchecked(parts: Unchecked[]): Unchecked {
  return { tables: parts.flatMap(({ tables }) => tables), statements: parts.flatMap(({ statements }) => statements) };
}

/** Returns a sentence for each kind of thing that was not checked. */
export function uncheckedSummary({ tables, statements }: Unchecked): string[] {
  const names = new Map(tables.map(({ name, isComputed }) => [name, isComputed]));
  const [count, computed] = [names.size, [...names.values()].filter(Boolean).length];
  const unparsed = statements.filter(({ reason }) => reason !== undefined).length;
  const dynamic = statements.length - unparsed;
  return [
    ...(unparsed > 0 ? [`${counted(unparsed, 'statement')} could not be parsed.`] : []),
    ...(dynamic > 0 ? [`The SQL in strings was not checked in ${counted(dynamic, 'statement')}.`] : []),
    ...(count > 0 ? [`Some rules were skipped for ${counted(count, 'table')} with unknown size or partitioning.`] : []),
    ...(computed > 0 ? [`A template computes the name of ${counted(computed, 'such table')}.`] : []),
  ];
}

/** Returns a line for each statement, and for each table at its first read. The most read tables come first. */
export function uncheckedList({ tables, statements }: Unchecked): string[] {
  return [
    ...statements.map(
      ({ place, reason }) =>
        `${place}: ${reason === undefined ? 'not checked: the SQL is in a string' : `not parsed: ${reason}`}`,
    ),
    ...mostFrequent(tables, ({ name }) => name).map(
      ({ first: { place, name, isComputed }, count }) =>
        `${place}: ${isComputed ? 'named by a template' : 'needs metadata'}: ${name}${count > 1 ? ` (${counted(count, 'read')})` : ''}`,
    ),
  ];
}

export function needsMetadata({ tables }: Unchecked): boolean {
  return tables.some(({ isComputed }) => !isComputed);
}

/** Returns the datasets whose metadata is missing, the most read first. */
export function datasetsToPull({ tables }: Unchecked): string[] {
  return mostFrequent(tables, ({ dataset }) => dataset).flatMap(({ first }) => first.dataset ?? []);
}

function mostFrequent<Item>(items: Item[], keyOf: (item: Item) => unknown): { first: Item; count: number }[] {
  const groups = new Map<unknown, { first: Item; count: number }>();
  for (const item of items) {
    const { first = item, count = 0 } = groups.get(keyOf(item)) ?? {};
    groups.set(keyOf(item), { first, count: count + 1 });
  }
  return rankedBy([...groups.values()], ({ count }) => count);
}
