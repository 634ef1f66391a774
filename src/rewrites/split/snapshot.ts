import { memoized } from '../../format/collections';
import { readsHistory } from '../../semantics/functions';
import type { Input } from '../../semantics/scope/model';
import { isTemporary } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { isStoredTable } from '../../semantics/storage';
import { RangeSet, startingIn, type Range } from '../../syntax/range';
import { refuse } from '../refusal';
import { withSpentCtes } from '../with-clause';
import type { Block } from './analysis/block';
import { isInSafeTransaction } from './analysis/neighbours';
import type { Finish } from './finish/finish';
import { stagedRanges, type Staging } from './stage/stages';
import type { Clock } from './write/clock';

/** How the script sees its tables at one moment, as the query did. */
export interface Snapshot {
  /** The last part that runs in a transaction, which opens before staging. Undefined if only one statement reads tables. */
  reach?: 'staging' | 'loop' | 'statement';
  /** The tables that others can write to, for each statement that reads some. */
  scans: Input[][];
  /** Whether the statement is in a transaction already, so that the script opens none. */
  isEnclosed: boolean;
}

/** What one statement of the script reads that can change while the script runs. */
interface Reading {
  tables: Input[];
  isChanging: boolean;
}

const ranksIn = memoized(({ inputs }: Semantics) => new Map(inputs.map((input, rank) => [input, rank])));
const changingCallsIn = memoized((semantics: Semantics) =>
  semantics
    .all('call')
    .filter((call) => semantics.traitsOf(call).readsChangingState)
    .sort((first, second) => first.start - second.start),
);

export function snapshotOf({ semantics }: Block, staging: Staging, finish: Finish, clock: Clock): Snapshot {
  const readingOf = (inputs: Input[], callsChanging: boolean): Reading => {
    const tables = inputs.filter(
      ({ kind, node }) => kind === 'table' && node.kind === 'table' && !isTemporary(semantics.script, node.name),
    );
    const readsElse = inputs.some(({ node }) => node.kind === 'table-function') || callsChanging;
    return { tables, isChanging: tables.length > 0 || readsElse };
  };
  const changingCalls = changingCallsIn(semantics);
  const rankOf = (input: Input): number => ranksIn(semantics).get(input) ?? 0;
  const readingIn = (ranges: Range[]): Reading =>
    readingOf(
      [...new Set(ranges.flatMap((range) => semantics.inputsIn(range)))].sort((first, second) => rankOf(first) - rankOf(second)),
      ranges.some((range) => startingIn(changingCalls, range, ({ start }) => start).length > 0),
    );

  const staged = [
    ...staging.stages.map(({ source, filters, ctes }) => [source.node, ...filters.flatMap(({ node }) => node ?? []), ...ctes]),
    ...staging.subqueries.map(({ node, ctes }) => [node, ...ctes]),
  ].map(readingIn);
  const readingOfRest = (): Reading => {
    const [loop, spent] = [new RangeSet(finish.loopNodes), withSpentCtes(semantics, stagedRanges(staging))];
    const isLeft = (node: Range): boolean => !loop.contains(node) && !spent.contains(node) && !semantics.isUnused(node);
    return readingOf(
      semantics.inputs.filter(({ node }) => isLeft(node)),
      changingCalls.some(isLeft),
    );
  };
  const rest = finish.collection && readingOfRest();
  const readings = [...staged, rest ?? []].flat().filter(({ isChanging }) => isChanging);
  const scans = readings.map(({ tables }) => tables);

  // A view or a function can read the clock too, and must see the time that the script does.
  const sharesClock =
    clock.variable !== undefined && (changingCalls.length > 0 || scans.flat().some((table) => !isStoredTable(semantics, table)));
  const callsInLoop = staging.changingCalls.length > 0;
  const isEnclosed = isInSafeTransaction(semantics);
  if (isEnclosed || (readings.length + Number(sharesClock) < 2 && !callsInLoop)) return { scans, isEnclosed };
  const history = semantics.all('table-function').find(({ call }) => readsHistory(call));
  if (history) {
    refuse(
      'snapshot',
      `The script reads its tables in a transaction, where \`${history.call.name}\` cannot run. Store the function's rows in a temporary table first.`,
    );
  }
  return { scans, isEnclosed, reach: rest?.isChanging ? 'statement' : callsInLoop ? 'loop' : 'staging' };
}
