import { groupedBy, sum } from '../format/collections';

/** Returns the name that all date shards of a table share: `events_*` for `events_20260102`. Shards may be hourly too. */
export function shardFamilyOf(table: string): string {
  return table.replace(/\d{8,}$/, '*');
}

/** Sums a figure over the tables that a wildcard matches. A shard without the figure counts as the mean of its family. */
export function totalOver(shards: { name: string; figure: number | undefined }[]): number | undefined {
  const families = groupedBy(shards, ({ name }) => shardFamilyOf(name));
  const total = sum(
    [...families.values()].map((family) => {
      const known = family.flatMap(({ figure }) => figure ?? []);
      return (sum(known) * family.length) / known.length;
    }),
  );
  return Number.isNaN(total) ? undefined : Math.round(total);
}
