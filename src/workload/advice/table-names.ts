import { stableName, STAGING_SUFFIX } from '../../jobs/history/stable-name';

/** Returns the same key for every spelling of a table, in any project. */
export function tableKeyOf(name: string): string {
  return lastingNameOf(name).split('.').slice(-2).join('.').toLowerCase();
}

/** The table that a partition or a model's staged rows belong to, or all of a table's date shards. */
export function lastingNameOf(name: string): string {
  return stableName(name).replace(STAGING_SUFFIX, '');
}

/** Not a cached result, a script's temporary table, or a view of metadata. */
export function isLastingTable(name: string): boolean {
  return /^[^_]/.test(name.split('.').at(-2) ?? '') && !/(^|\.)INFORMATION_SCHEMA\.|\.__TABLES/i.test(name);
}
