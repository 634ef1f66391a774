// What the SQL itself shows of the old rows, which later runs no longer compute.
import { excerpt } from '../../format/figures';
import { groupKeysOf, windowChainOf } from '../../semantics/grouping';
import { lineageOf, runDependentValueOf, RUN_TIME } from '../../semantics/run-dependent-values';
import type { Semantics } from '../../semantics/semantics';
import { OWN_MODEL } from '../../syntax/template/model';
import type { Expression, Item, Query } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { readsClock } from '../moments';
import { refuse } from '../refusal';

/** Refuses where an old row changes from run to run, or a new row may be dated before the recent days. */
export function requireSettledPast(semantics: Semantics, query: Query, column: string): void {
  const key = column.toLowerCase();
  const moving = runDependentValueOf(semantics, query, key);
  if (moving) refuse('query-shape', `${semantics.quote(moving)} may give a row another ${excerpt(column)} in each run.`);
  const shifted = lineageOf(semantics, query, key).find((value) => mayGoBack(semantics, value));
  if (shifted) refuse('query-shape', `${semantics.quote(shifted)} may date a new row before the days that a run rebuilds.`);
  if (semantics.hasRandom(query)) refuse('unrepeatable', 'The query has a random value, which each full run changes.');
  const isOfArray = (limited: Query): boolean => semantics.inputsIn(limited).every(({ kind }) => kind === 'array');
  if (findAll(query, 'query').some((each) => each.limit && !isOfArray(each)))
    refuse('query-shape', 'Under a `LIMIT`, new rows push old ones out.');
  const { node } = semantics;
  // The project and the dataset can be spelled in several ways.
  const own = node.kind === 'create-table' ? node.target.parts : [];
  const isOwn = (parts: string[]): boolean =>
    own.length > 0 && parts.slice(-own.length).join() === own.slice(-parts.length).join();
  const readsItself = semantics.inputs.some(
    ({ kind, node: table }) =>
      kind === 'table' && table.kind === 'table' && (table.name.model === OWN_MODEL || isOwn(table.name.parts)),
  );
  if (readsItself) refuse('query-shape', 'The query reads the table that it builds.');
  // A bare clock only stamps a row. Anything computed from it, such as an age, changes with each run.
  const hasClock = (item: Item): boolean =>
    readsClock(semantics, item) || findAll(item, 'template').some((template) => RUN_TIME.test(semantics.textOf(template)));
  const aging = semantics.selects
    .flatMap(({ node: select }) => select.items)
    .find((item) => hasClock(item) && semantics.columnsIn(item).length > 0);
  if (aging) refuse('query-shape', `${semantics.quote(aging)} reads the clock, so it may change in old rows too.`);
}

/** Some hours, as for a time zone, stay within the days that a run rebuilds. */
function mayGoBack(semantics: Semantics, value: Expression): boolean {
  const isShort = (amount: Expression | undefined): boolean =>
    amount !== undefined &&
    /^(INTERVAL\s+)?([-+]?1(\s+DAY)?|[-+]?(1?\d|2[0-4])\s+HOUR|[-+]?\d{1,3}\s+(MINUTE|SECOND))$/i.test(semantics.textOf(amount));
  const isForward = (amount: Expression | undefined): boolean =>
    amount !== undefined && /^(INTERVAL\s+)?\d+(\s+\w+)?$/i.test(semantics.textOf(amount));
  const shifts = [
    ...findAll(value, 'call').flatMap(({ name, args: [, amount] }) =>
      /^(DATE|DATETIME|TIMESTAMP)_(ADD|SUB|BUCKET)$/.test(name) ? { amount, isAdded: name.endsWith('ADD') } : [],
    ),
    ...findAll(value, 'binary').flatMap(({ operator, right }) =>
      operator === '-' || (operator === '+' && right.kind === 'interval') ? { amount: right, isAdded: operator === '+' } : [],
    ),
  ];
  return shifts.some(({ amount, isAdded }) => !isShort(amount) && !(isAdded && isForward(amount)));
}

/** Names the first aggregate or window that takes rows of several days, since a new row can change what it gave an old one. */
export function assumedOfOtherDays(semantics: Semantics, query: Query, column: string): string[] {
  const lineage = lineageOf(semantics, query, column.toLowerCase());
  const namesIn = (value: Expression): string[] => semantics.columnsIn(value).map(({ name }) => name.key);
  const days = new Set([column.toLowerCase(), ...lineage.flatMap(namesIn)]);
  const isByDay = (keys: Expression[]): boolean =>
    keys.some((key) => namesIn(semantics.useOf(key)?.item?.expression ?? key).some((name) => days.has(name)));
  const [first] = semantics.selects
    .filter(({ inputs }) => inputs.some(({ kind }) => kind !== 'array'))
    .flatMap(({ node: select }) =>
      semantics
        .foldsOf(select)
        .filter(
          ({ over }) =>
            !isByDay(
              over ? windowChainOf(select, over).flatMap(({ partitionBy }) => partitionBy) : groupKeysOf(semantics, select),
            ),
        ),
    );
  return first
    ? [
        `New rows do not change what ${semantics.quote(first)} gave for older days. It takes rows of any day, and those days are not computed again.`,
      ]
    : [];
}
