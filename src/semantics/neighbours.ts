import { addTo, memoized } from '../format/collections';
import { firstFrom } from '../syntax/range';
import type { CreateTable, Statement, TableName } from '../syntax/tree';
import { tablesOf, type Script, type Unit } from './script';

/** What rules ask about the other statements of a script, indexed once for all of them. */
export const neighboursIn = memoized((script: Script) => {
  const statements = script.units.map(({ statement }) => statement);
  const drops = new Map<CreateTable | undefined, Unit[]>();
  for (const unit of script.units)
    if (unit.statement.kind === 'opaque' && unit.statement.dropped) addTo(drops, script.creatorOf(unit.statement.dropped), unit);
  const transactions = statements.filter((statement) => statement.kind === 'transaction');
  let namesRead: Set<string | undefined> | undefined;
  return {
    /** Compares only the last part of the name, because the rest can be spelled in several ways. */
    mayRead: ({ parts }: TableName): boolean =>
      (namesRead ??= new Set(script.units.flatMap(tablesOf).map(({ name }) => name.parts.at(-1)))).has(parts.at(-1)),
    droppingUnitOf: (table: CreateTable): Unit | undefined => drops.get(table)?.[0],
    isInTransaction: ({ start }: Statement): boolean =>
      transactions[firstFrom(transactions, start, (each) => each.start) - 1]?.action === 'BEGIN',
  };
});

/** Where each table is first named. */
export const firstMentionsIn = memoized(
  ({ units }: Script) =>
    new Map(
      units
        .flatMap(tablesOf)
        .sort((first, second) => second.start - first.start)
        .map((table) => [table.name.parts.join(), table]),
    ),
);
