import { sum } from '../../format/collections';
import { listed } from '../../format/figures';
import { emptyScopesOf } from '../../semantics/filters/empty-reads';
import type { Input } from '../../semantics/scope/model';
import type { Script } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { isMetadata, limitedQueriesOf } from '../../semantics/sizes';
import { contains } from '../../syntax/range';
import type { Star } from '../../syntax/tree';
import { bytesOfRead, isSample } from '../analysis/columns-read';
import { signOfSize } from '../analysis/sizes';
import { starsReachingResult } from '../analysis/stars';
import { shareRead } from '../bi-engine/partitions-read';
import { reportAt, type Rule, type Saving } from '../rule';

/** A table this narrow has little to leave out. */
const FEW_COLUMNS = 8;
const WORKING_TABLE = /(?<![a-z])(scratch|te?mp)(?![a-z])/i;

export const selectStar: Rule = {
  name: 'select-star',
  title: 'SELECT * reads every column',
  severity: 'info',
  rewrites: ['name-columns'],
  doc: {
    harm: "A `*` over a table reaches the statement's result, so every column is read and billed. `LIMIT` saves nothing unless the table is clustered. The fix names the columns that the script goes on to use, or else those in the table metadata.",
    example: 'SELECT * FROM shop.clicks LIMIT 10',
    silent:
      "in `EXISTS`, in a view or function, over a CTE, under a query that picks columns, with an `EXCEPT` that drops a column of the table, and on `INFORMATION_SCHEMA` or a table that the script made. By default it is also silent in a [model](#models), and where the table's name is a template's variable. It is a hint in a copy or an export, unless that fills a temporary or a scratch table. Without a size, it is also a hint in a `UNION`, in any copy without a join, on a table of up to eight columns, and unless the table is partitioned or a wildcard",
  },
  check: (semantics) =>
    wholeTableReads(semantics).map(({ star, tables, harm }) => {
      const savedBytes = savingOf(semantics, tables);
      // A model that passes every column on does so on purpose, and a template for any table knows no column.
      const isGuess = semantics.context.model !== undefined || tables.some(isAnyTable);
      const isMinor = !isGuess && (keepsWholeRows(semantics) || !(savedBytes ?? mayCostMuch(semantics, star, tables)));
      return reportAt(star, `${harm} Name the columns that you need.`, { isGuess, isMinor, savedBytes });
    }),
};

function isAnyTable({ node }: Input): boolean {
  const { model, parts = [] } = node.kind === 'table' ? node.name : {};
  return model === undefined && /^(\{\{\s*[\w.]+\s*\}\}|\$\{[\w.]+\})$/.test(parts.at(-1) ?? '');
}

/** Only the partitions that are read are billed. */
function savingOf(semantics: Semantics, tables: Input[]): Saving | undefined {
  const bytes = sum(tables.map((table) => (bytesOfRead(semantics, table) ?? NaN) * shareRead(semantics, table).most));
  return Number.isNaN(bytes) ? undefined : { bytes, isCeiling: true };
}

/** A copy, a backup or an export is meant to have every column. A working table needs only what the next steps use. */
function keepsWholeRows(semantics: Semantics): boolean {
  const { node } = semantics;
  const isWorking = node.kind === 'create-table' && (node.temporary || WORKING_TABLE.test(semantics.textOf(node.target)));
  return node.kind !== 'query-statement' && !isWorking;
}

/** Without a size, most stars are a look at a small table. One in a `UNION` stacks whole rows on purpose. */
function mayCostMuch(semantics: Semantics, star: Star, tables: Input[]): boolean {
  const holder = semantics.holderOf(star);
  if ((holder && semantics.parentOf(holder))?.kind === 'set-operation') return false;
  // Rows that are only set aside are mostly used whole. A join shuffles every column as well.
  if (semantics.node.kind !== 'query-statement' && tables.every(({ scope }) => scope.joins.length === 0)) return false;
  return tables.some((table) => {
    const { metadata } = table;
    // Lookups are clustered too.
    const isOnlyClustered = metadata?.clustering !== undefined && !metadata.partitioning;
    if (isOnlyClustered || metadata?.origin?.type === 'EXTERNAL' || isSample(semantics, table) || !signOfSize(semantics, table))
      return false;
    const count = metadata?.columns.length ?? 0;
    return count === 0 || count > FEW_COLUMNS;
  });
}

/** BigQuery prunes the columns that no outer query picks, so only a `*` that reaches the result costs anything. */
export function wholeTableReads(semantics: Semantics): { star: Star; tables: Input[]; harm: string }[] {
  const { unit, script } = semantics;
  if (semantics.isDefinition) return [];
  return starsReachingResult(unit).flatMap(({ star, inputs }) => {
    const tables = inputs.filter((input) => isBilledTable(input, script) && !emptyScopesOf(semantics).has(input.scope));
    if (tables.length === 0) return [];
    const names = listed([...new Set(tables.map((table) => semantics.describe(table)))]);
    const isLimited = limitedQueriesOf(unit.resolution).some((query) => contains(query, star));
    const despite = isLimited ? ', and `LIMIT` saves nothing unless the table is clustered' : '';
    return { star, tables, harm: `\`*\` reads and bills every column of ${names}${despite}.` };
  });
}

/** A table that the script made itself has only the columns that it chose. */
function isBilledTable({ kind, node }: Input, { creatorOf }: Script): boolean {
  if (kind !== 'table' || node.kind !== 'table') return false;
  const { parts } = node.name;
  const isOwn = creatorOf(node.name) !== undefined || /^_SESSION$/i.test(parts[0] ?? '');
  return !isOwn && !isMetadata(node.name);
}
