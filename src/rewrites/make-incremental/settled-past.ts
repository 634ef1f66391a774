// Checks whether the SQL shows that old rows can change. Incremental runs no longer compute those rows.
import { counted, excerpt } from '../../format/figures';
import { groupKeysOf, windowChainOf } from '../../semantics/grouping';
import { lineageOf, runDependentValueOf, RUN_TIME } from '../../semantics/run-dependent-values';
import type { Semantics } from '../../semantics/semantics';
import { OWN_MODEL } from '../../syntax/template/model';
import type { Expression, Item, Query } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { readsClock } from '../moments';
import { refuse } from '../refusal';

/** Refuses if an old row changes from run to run, or a new row may be dated before the recent days. */
export function requireSettledPast(semantics: Semantics, query: Query, column: string): void {
  const key = column.toLowerCase();
  const moving = runDependentValueOf(semantics, query, key);
  if (moving)
    refuse('query-shape', `${semantics.quote(moving)} may give the same row a different ${excerpt(column)} in each run.`);
  const lineage = lineageOf(semantics, query, key);
  const shifted = lineage.find((value) => mayGoBack(semantics, value));
  if (shifted)
    refuse('query-shape', `${semantics.quote(shifted)} may give a new row a date before the days that a run rebuilds.`);
  const isRolledUp = semantics.selects.some(
    ({ node: select }) => select.groupBy?.hasSets && select.items.some(({ expression }) => lineage.includes(expression)),
  );
  if (isRolledUp)
    refuse(
      'query-shape',
      `The query has grouping sets, such as a \`ROLLUP\`. Their totals may cover all days and have no ${excerpt(column)}.`,
    );
  if (semantics.hasRandom(query))
    refuse('unrepeatable', 'The query uses a random value, so each full run also changes the old rows.');
  const isOfArray = (limited: Query): boolean => semantics.inputsIn(limited).every(({ kind }) => kind === 'array');
  if (findAll(query, 'query').some((each) => each.limit && !isOfArray(each)))
    refuse('query-shape', 'The query has a `LIMIT`, so new rows can push old rows out of the result.');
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
  // The current time by itself only stamps a row. A value that combines it with a column, such as an age, changes with each
  // run.
  const hasClock = (item: Item): boolean =>
    readsClock(semantics, item) || findAll(item, 'template').some((template) => RUN_TIME.test(semantics.textOf(template)));
  const aging = semantics.selects
    .flatMap(({ node: select }) => select.items)
    .find((item) => hasClock(item) && semantics.columnsIn(item).length > 0);
  if (aging) refuse('query-shape', `${semantics.quote(aging)} uses the current date or time, so it may change in old rows too.`);
}

/**
 * Whether a value may move a date back. A shift of a few hours, as for a time zone, stays within the days that a run rebuilds.
 */
function mayGoBack(semantics: Semantics, value: Expression): boolean {
  const isShort = (amount: Expression | undefined): boolean =>
    amount !== undefined &&
    /^(INTERVAL\s+)?([-+]?1(\s+DAY)?|[-+]?(1?\d|2[0-4])\s+HOUR|[-+]?\d{1,3}\s+(MINUTE|SECOND))$/i.test(semantics.textOf(amount));
  const isForward = (amount: Expression | undefined): boolean =>
    amount !== undefined && /^(INTERVAL\s+)?\d+(\s+\w+)?$/i.test(semantics.textOf(amount));
  // Seconds that are added to a fixed day are the time itself.
  const isEpoch = (start: Expression | undefined): boolean => start !== undefined && semantics.columnsIn(start).length === 0;
  const shifts = [
    ...findAll(value, 'call').flatMap(({ name, args: [start, amount] }) =>
      /^(DATE|DATETIME|TIMESTAMP)_(ADD|SUB|BUCKET)$/.test(name) && !isEpoch(start)
        ? { amount, isAdded: name.endsWith('ADD') }
        : [],
    ),
    ...findAll(value, 'binary').flatMap(({ operator, right }) =>
      operator === '-' || (operator === '+' && right.kind === 'interval') ? { amount: right, isAdded: operator === '+' } : [],
    ),
  ];
  return shifts.some(({ amount, isAdded }) => !isShort(amount) && !(isAdded && isForward(amount)));
}

/**
 * Returns an assumption about the first aggregate or window over several days, because a new row can change its value for an
 * old row.
 */
export function assumedOfOtherDays(semantics: Semantics, query: Query, column: string): string[] {
  const lineage = lineageOf(semantics, query, column.toLowerCase());
  const namesIn = (value: Expression): string[] => semantics.columnsIn(value).map(({ name }) => name.key);
  const days = new Set([column.toLowerCase(), ...lineage.flatMap(namesIn)]);
  const signatures = new Set(lineage.map((value) => semantics.signatureOf(value)));
  const isWholeDate = (value: Expression): boolean =>
    value.kind === 'path' || value.kind === 'cast' || (value.kind === 'call' && value.name === 'DATE' && value.args.length < 3);
  // The month or the weekday of a date also uses the date, but has the rows of many days.
  const isDay = (value: Expression): boolean =>
    signatures.has(semantics.signatureOf(value)) || (namesIn(value).some((name) => days.has(name)) && isWholeDate(value));
  const isByDay = (keys: Expression[]): boolean => keys.some((key) => isDay(semantics.useOf(key)?.item?.expression ?? key));
  const [first, ...others] = semantics.selects
    .filter(({ inputs }) => inputs.some(({ kind }) => kind !== 'array'))
    .flatMap(({ node: select }) =>
      semantics
        .multiRowCallsOf(select)
        .filter(
          ({ over }) =>
            !isByDay(
              over ? windowChainOf(select, over).flatMap(({ partitionBy }) => partitionBy) : groupKeysOf(semantics, select),
            ),
        ),
    );
  const more =
    others.length > 0
      ? ` The same applies to ${counted(others.length, 'other aggregate or window', 'other aggregates or windows')}.`
      : '';
  return first
    ? [
        `New rows do not change the value of ${semantics.quote(first)} for older days. It uses the rows of all days, but older days are not computed again.${more}`,
      ]
    : [];
}
