import { memoized } from '../../format/collections';
import { isSameSource } from '../../rewrites/self-join/twins';
import { rejectsNull } from '../../semantics/filters/null-rejection';
import { filtersOn } from '../../semantics/filters/possible';
import { columnKeyOf, comparisonsBetween, comparisonsIn, partnersOf, soleInputOf } from '../../semantics/joins/comparisons';
import { inputsUnder, itemNamed, resultUseOf, scopesOf } from '../../semantics/readers';
import { nullingJoin, preserves, sideOf, type Condition } from '../../semantics/scope/conditions';
import { NEAREST, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { mayBeTime } from '../analysis/column-names';
import { hasOwnPeriod, limitedTimesIn } from '../analysis/needed-rows';
import { isNameOfEvents, tableNameOf } from '../analysis/table-names';

/** The rows of one visit, or of one blockchain transaction, are at most a day or two apart. */
const SESSION_KEY = /^((visit|(ga_)?session|page_?view|trace)_?id|(evt_|call_)?(transaction|txn?|block)_?hash)$/;
/** Such a limit is written to satisfy `require_partition_filter`, and keeps every row. */
const LONG_AGO = /['"](19\d\d|2000)-/;
const MOST_STEPS = 4;
/** The tables of one period, and wildcards, which `unfiltered-wildcard` checks. */
const ONE_PERIOD = /\d{6}|\*$|today|yesterday|intraday|recent/i;

/** A table with no date filter that is joined by a session's id to rows that have one. */
export interface SessionJoin {
  input: Input;
  key: string;
}

export function sessionJoinsIn(semantics: Semantics): SessionJoin[] {
  return limitedTimesIn(semantics).inputs.size > 0 ? [...inJoins(semantics), ...inSubqueries(semantics)] : [];
}

/** Finds `session_id IN (SELECT …)`. */
function inSubqueries(semantics: Semantics): SessionJoin[] {
  return semantics.all('in').flatMap((test) => {
    const key = test.negated ? undefined : columnKeyOf(semantics, test.operand);
    const input = key && SESSION_KEY.test(key) ? soleInputOf(semantics, test.operand) : undefined;
    if (!key || !input || !semantics.conditionsOn(input).some(({ node, join }) => !join && unparenthesized(node) === test))
      return [];
    const recent = semantics.inputsIn(test).filter((each) => recentInputsIn(semantics).has(each));
    // A table that the subquery filters by date has dates too.
    const isReadAgain =
      input.kind === 'table' && !input.metadata && inputsUnder(semantics, recent).some((each) => isSameSource(each, input));
    return recent.length > 0 && (isReadAgain || isUnknownLog(semantics, input)) && hasNoPeriod(semantics, input)
      ? { input, key }
      : [];
  });
}

function hasNoPeriod(semantics: Semantics, input: Input): boolean {
  const times = [...semantics.usesOf(input).map(({ name }) => name.key), ...limitedTimesIn(semantics).keys].filter(mayBeTime);
  return (
    filtersOn(semantics, input, times)?.length === 0 && !hasOwnPeriod(semantics, input) && limitsOn(semantics, input).length === 0
  );
}

function inJoins(semantics: Semantics): SessionJoin[] {
  return semantics.selectsToCheck.flatMap(({ inputs, joins }) =>
    joins.slice(0, NEAREST).flatMap((join) => {
      const right = inputs[join.middle];
      if (right?.node !== join.node.right || !/^(INNER|LEFT|RIGHT|COMMA|CROSS)$/.test(join.node.type)) return [];
      return partnersOf(semantics, join, right).flatMap((left) => {
        const using = join.middle - join.start === 1 ? join.using.map(({ name }) => [name.key, name.key]) : [];
        const equal = comparisonsBetween(semantics, left, right).flatMap(({ operator, first, second, join: at }) =>
          operator === '=' && (!at || at === join) ? [[first, second].map((side) => keyIn(semantics, side))] : [],
        );
        const pairs = [...using, ...equal];
        const keys = pairs.find(
          (pair) =>
            pair.some((key) => SESSION_KEY.test(key)) && pair.every((key) => SESSION_KEY.test(key) || /^(hash|id)$/.test(key)),
        );
        if (!keys || pairs.flat().some(mayBeTime)) return [];
        return [[left, right] as const, [right, left] as const].flatMap(([input, other], side) => {
          const key = keys[side] ?? '';
          // An outer join keeps unmatched rows, unless a `WHERE` tests the date of the other side.
          const isKept = preserves(join, sideOf(join, input)) && !hasDateInWhere(semantics, other);
          if (isKept || !recentInputsIn(semantics).has(other)) return [];
          if (limitsOn(semantics, other).some(({ node }) => LONG_AGO.test(semantics.textOf(node)))) return [];
          const table = hasNoPeriod(semantics, input) ? logUnder(semantics, input, key) : undefined;
          return table ? { input: table, key } : [];
        });
      });
    }),
  );
}

/** Returns the name of a column, also under `LOWER` or `UPPER`, or an empty text. */
function keyIn(semantics: Semantics, side: Expression): string {
  return columnKeyOf(semantics, (side.kind === 'call' && /^(LOWER|UPPER)$/.test(side.name) && side.args[0]) || side) ?? '';
}

/** Whether a `WHERE` keeps only some dates of an input, and so drops the rows for which an outer join found no match in it. */
function hasDateInWhere(semantics: Semantics, input: Input): boolean {
  return (
    limitedTimesIn(semantics).certainInputs.has(input) &&
    limitsOn(semantics, input).some(({ node, join }) => !join && rejectsNull(semantics, node, [input]))
  );
}

/** Returns the comparisons that may limit an input's dates, also in a column such as `partition_key`. */
function limitsOn(semantics: Semantics, input: Input): Condition[] {
  return semantics.conditionsOn(input).filter(({ node }) => {
    const columns = semantics.columnsIn(node);
    const isTime = columns.some(({ name }) => mayBeTime(name.key) || name.key.includes('partition'));
    return isTime && comparisonsIn({ node }).length > 0 && columns.every(({ owner }) => owner.inputs.includes(input));
  });
}

/** Returns the first unfiltered log whose rows reach an input with their key, through queries with no aggregate or window. */
function logUnder(semantics: Semantics, input: Input, key: string, steps = MOST_STEPS): Input | undefined {
  if (!input.query) return isUnknownLog(semantics, input) ? input : undefined;
  // Another reader of a CTE may need all of its rows.
  if (steps === 0 || input.query.limit || input.query.pipes.length > 0 || semantics.readersOf(input.query).length > 1)
    return undefined;
  for (const { node, inputs } of scopesOf(semantics, input)) {
    const [source] = inputs;
    if (node.kind !== 'select' || !source || semantics.multiRowCallsOf(node).length > 0) continue;
    const { isLimited, isOperand, comparesRows } = resultUseOf(semantics, node);
    const value = itemNamed(node, key)?.expression;
    const inner = value
      ? soleInputOf(semantics, value) === source && columnKeyOf(semantics, value)
      : semantics.isStarred(source) && key;
    if (!inner || isLimited || (isOperand && comparesRows) || !hasNoPeriod(semantics, source)) continue;
    const isFiltered = inputs.some((each) => recentInputsIn(semantics).has(each));
    const table = isFiltered ? undefined : logUnder(semantics, source, inner, steps - 1);
    if (table) return table;
  }
  return undefined;
}

/** The inputs whose rows all pass a date filter. Inner scopes come first. */
const recentInputsIn = memoized((semantics: Semantics) => {
  const recent = new Set(limitedTimesIn(semantics).inputs);
  for (const input of semantics.inputs) {
    const scopes = scopesOf(semantics, input);
    if (scopes.length > 0 && scopes.every(({ inputs }) => inputs.some((each) => recent.has(each) && !nullingJoin(each))))
      recent.add(input);
  }
  return recent;
});

/** A dataset whose name starts with `_` has the temporary tables of an earlier script. */
function isUnknownLog({ script }: Semantics, input: Input): boolean {
  const { kind, node, metadata } = input;
  if (kind !== 'table' || node.kind !== 'table' || metadata || script.creatorOf(node.name)) return false;
  return !node.name.parts.at(-2)?.startsWith('_') && isNameOfEvents(tableNameOf(input)) && !ONE_PERIOD.test(tableNameOf(input));
}
