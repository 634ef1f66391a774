import { memoized } from '../../format/collections';
import { isSameSource } from '../../rewrites/self-join/twins';
import { filtersOn } from '../../semantics/filters/possible';
import { columnKeyOf, comparisonsBetween, soleInputOf } from '../../semantics/joins/comparisons';
import { inputsUnder, scopesOf } from '../../semantics/readers';
import { nullingJoin, preserves, sideOf } from '../../semantics/scope/conditions';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import { mayBeTime } from '../analysis/column-names';
import { hasOwnPeriod, limitedTimesIn } from '../analysis/needed-rows';
import { isNameOfEvents, tableNameOf } from '../analysis/table-names';

/** The rows of one visit, or of one blockchain transaction, are at most a day or two apart. */
const SESSION_KEY = /^((visit|session|pageview)_?id|(transaction|tx|block)_hash)$/;
/** The tables of one period, and wildcards, which `unfiltered-wildcard` checks. */
const ONE_PERIOD = /\d{6}|\*$|today|yesterday|intraday|recent/i;

/** A table with no date filter that is joined by a session's id to rows that have one. */
export interface SessionJoin {
  input: Input;
  key: string;
}

export function sessionJoinsIn(semantics: Semantics): SessionJoin[] {
  return [...inJoins(semantics), ...inSubqueries(semantics)];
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
  return filtersOn(semantics, input, times)?.length === 0 && !hasOwnPeriod(semantics, input);
}

function inJoins(semantics: Semantics): SessionJoin[] {
  return semantics.selectsToCheck.flatMap(({ inputs, joins: [join] }) => {
    const [first, second] = inputs;
    if (!join || !first || !second || join.start > 0 || join.end > 2) return [];
    return [[first, second] as const, [second, first] as const].flatMap(([input, other]) => {
      if (!isUnknownLog(semantics, input) || preserves(join, sideOf(join, input))) return [];
      const equal = comparisonsBetween(semantics, input, other).flatMap((test) =>
        test.operator === '=' ? (columnKeyOf(semantics, test.first) ?? []) : [],
      );
      const keys = [...join.using.map(({ name }) => name.key), ...equal];
      const key = keys.find((each) => SESSION_KEY.test(each));
      if (key === undefined || keys.some(mayBeTime) || !recentInputsIn(semantics).has(other)) return [];
      return hasNoPeriod(semantics, input) ? { input, key } : [];
    });
  });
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
