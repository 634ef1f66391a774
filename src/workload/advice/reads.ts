import type { Catalog, TableMetadata } from '../../catalog/metadata';
import { addTo, sum } from '../../format/collections';
import { dollarsForBytes } from '../../format/prices';
import { mayBeSameTable } from '../../format/table-names';
import { bytesOfRead } from '../../rules/analysis/columns-read';
import type { Input } from '../../semantics/scope/model';
import { isTemporary, readScript } from '../../semantics/script';
import { Semantics } from '../../semantics/semantics';
import { targetOf } from '../../semantics/targets';
import type { QueryGroup } from '../report';
import type { Context } from './context';
import { isLastingTable, lastingNameOf } from './table-names';

export const ADVISED_GROUPS = 300;
const MOST_CHARACTERS = 1_500_000;

/** A group with its parsed SQL. */
export interface ParsedGroup {
  group: QueryGroup;
  statements: Semantics[];
}

/** What one statement of a group reads of one table. */
export interface Read {
  group: QueryGroup;
  semantics: Semantics;
  /** Each mention of the table. */
  inputs: Input[];
  metadata?: TableMetadata;
  /** The table's share of what the group cost. */
  dollars: number;
  /** Whether the group reads nothing else, so that its bytes are this table's. */
  isAlone: boolean;
}

export function spentOn(reads: { dollars: number }[]): number {
  return sum(reads.map(({ dollars }) => dollars));
}

/** Reads the SQL of the most expensive groups, within a bound on the work. */
export function parsedGroups(groups: QueryGroup[], catalog: Catalog): ParsedGroup[] {
  let room = MOST_CHARACTERS;
  return groups.slice(0, ADVISED_GROUPS).flatMap((group) => {
    const { sql, isSqlCut, dollars } = group;
    if (!sql || isSqlCut || !dollars || sql.length > room / 4) return [];
    room -= sql.length;
    const script = readScript(sql, catalog);
    // A statement that cannot be parsed may account for the whole cost.
    if (script.units.some(({ problem }) => problem)) return [];
    return { group, statements: script.units.map((unit) => new Semantics(script, unit)) };
  });
}

/** Groups the reads by full table name. Views, wildcards and date shards are left out, because they have no layout to choose. */
export function readsByTable({ parsed, usage, report }: Context): Map<string, Read[]> {
  const byTable = new Map<string, Read[]>();
  for (const { group, statements } of parsed) {
    const reads = statements.flatMap((semantics) => readsIn(group, semantics));
    const targets = [group.destination?.split('.'), ...statements.map(({ node }) => targetOf(node)?.parts)];
    const named = [...reads.map(({ table }) => table.split('.')), ...targets.filter((path) => path !== undefined)];
    // BigQuery lists the tables beneath a view, which the SQL does not name.
    const hasView = group.tables.some(
      (table) => isLastingTable(table) && !named.some((path) => mayBeSameTable(path, table.split('.'))),
    );
    // On a reservation, cost beyond the on-demand price of the bytes comes from joins and other work, and not from reading.
    const cost = Math.min(group.dollars ?? 0, dollarsForBytes(usage.of(group).bytes, report.prices.perTiB));
    const sizes = reads.map(({ semantics, inputs: [input] }) => (input && bytesOfRead(semantics, input)) ?? NaN);
    for (const [index, { table, ...read }] of reads.entries()) {
      if (!canHaveLayout(table, read.metadata) || (hasView && read.metadata?.type !== 'TABLE')) continue;
      const share = sum(sizes) > 0 ? (sizes[index] ?? 0) / sum(sizes) : 1 / reads.length;
      addTo(byTable, table, { ...read, group, dollars: cost * share, isAlone: reads.length === 1 && !hasView });
    }
  }
  return withFullNames(byTable);
}

export function readsIn(
  group: QueryGroup,
  semantics: Semantics,
): (Pick<Read, 'semantics' | 'inputs' | 'metadata'> & { table: string })[] {
  if (semantics.isDefinition) return [];
  const byTable = new Map<string, Input[]>();
  for (const input of semantics.inputs) {
    const { kind, node, metadata } = input;
    if (kind !== 'table' || node.kind !== 'table' || semantics.isUnused(node) || isTemporary(semantics.script, node.name))
      continue;
    const written = node.name.parts.join('.');
    const [listed, another] = group.tables.filter((table) => `.${table}`.endsWith(`.${written}`));
    addTo(byTable, (another ? undefined : listed) ?? metadata?.path.join('.') ?? written, input);
  }
  return [...byTable].map(([table, inputs]) => {
    const metadata = inputs[0]?.metadata;
    // The metadata may belong to a table with the same name in another project.
    return {
      table,
      semantics,
      inputs,
      metadata: metadata && mayBeSameTable(metadata.path, table.split('.')) ? metadata : undefined,
    };
  });
}

function canHaveLayout(table: string, metadata: TableMetadata | undefined): boolean {
  const type = metadata?.origin?.type ?? metadata?.type ?? 'TABLE';
  const isOwn = isLastingTable(table) && lastingNameOf(table) === table && !/\*|^bigquery-public-data\./.test(table);
  return isOwn && /^TABLE(_OR_VIEW)?$/.test(type) && !metadata?.beneath;
}

/** Merges `shop.orders` into `p.shop.orders` if only one project has such a table. */
export function withFullNames<Use>(byTable: Map<string, Use[]>): Map<string, Use[]> {
  for (const [name, reads] of byTable) {
    const [full, another] = [...byTable.keys()].filter((other) => other.endsWith(`.${name}`));
    if (!full || another) continue;
    for (const read of reads) addTo(byTable, full, read);
    byTable.delete(name);
  }
  return byTable;
}
