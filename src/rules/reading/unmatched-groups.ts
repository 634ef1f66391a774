import { columnAt } from '../../rewrites/day-ranges/levels';
import { rejectsNull } from '../../semantics/filters/null-rejection';
import { keepsRows } from '../../semantics/grouping';
import { columnKeyOf, comparisonsBetween } from '../../semantics/joins/comparisons';
import { inputsUnder, plainSelectOf } from '../../semantics/readers';
import { nullingJoin, survivesFailing, type Condition } from '../../semantics/scope/conditions';
import { soleOwner, type Input, type ScopedJoin } from '../../semantics/scope/model';
import { isSelect, type Semantics } from '../../semantics/semantics';
import { findAll } from '../../syntax/walk';
import { hasFinerRowsThan, isKeyOfMany, isValidityDate, mayBeTime } from '../analysis/column-names';
import { daysKeptBy, soleRouteOf, timeLimitsOn } from '../analysis/periods';
import { isLarge, showsManyRows, tableUnderGroups } from '../analysis/sizes';
import { isNameOfEvents, tableNameOf } from '../analysis/table-names';

/** The rows of up to this many days have few of the keys in a table's history. */
const SHORT_PERIOD = 100;
const LONG_PERIOD = 730;

/** A table whose history is grouped or ranked by a key, and then joined on that key to the rows of a short period. */
export interface UnmatchedGroups {
  table: Input;
  /** The partner's value that the key is compared with. */
  key: string;
  partner: Input;
}

export function unmatchedGroupsIn(semantics: Semantics): UnmatchedGroups[] {
  return semantics.selectsToCheck.flatMap(({ joins, inputs }) =>
    joins.flatMap((join) => {
      const [first, joined] = [inputs[0], inputs[join.middle]];
      if (!first || joined?.node !== join.node.right || !/^(INNER|LEFT)$/.test(join.node.type)) return [];
      const isSwappable = join.node.type === 'INNER' && joins.length === 1;
      return (
        groupsAt(semantics, join, joined, first) ?? (isSwappable ? groupsAt(semantics, join, first, joined) : undefined) ?? []
      );
    }),
  );
}

function groupsAt(semantics: Semantics, join: ScopedJoin, groups: Input, partner: Input): UnmatchedGroups | undefined {
  const named = groups.query ? [...join.using, ...(join.node.on ? semantics.columnsIn(join.node.on) : [])] : [];
  if (!named.some(({ name }) => isKeyOfMany(name.key)) || !keepsShortPeriod(semantics, partner)) return undefined;
  const table = tableUnderGroups(semantics, [groups]);
  if (!table || !isLarge(semantics, partner)) return undefined;
  const keys = [
    ...join.using.flatMap(({ name: { key }, left }) =>
      [partner, groups].some((input) => input === soleOwner(left)) ? { key, value: key } : [],
    ),
    ...comparisonsBetween(semantics, groups, partner).flatMap(({ operator, first, second }) => {
      const key = operator === '=' ? columnKeyOf(semantics, first) : undefined;
      return key ? { key, value: columnKeyOf(semantics, second) ?? semantics.textOf(second) } : [];
    }),
  ];
  const found = keys.find(({ key }) => isKeyOfMany(key));
  if (!found || keys.some(({ key }) => mayBeTime(key))) return undefined;
  const name = tableNameOf(table);
  if (!isNameOfEvents(name) && !hasFinerRowsThan(name, []) && !showsManyRows(semantics, table)) return undefined;
  const levels = soleRouteOf(semantics, table);
  const route = levels.slice(0, levels.findIndex(({ input }) => input === groups) + 1);
  const top = route.at(-1);
  const isReduced = route.some(
    ({ input: { scope } }) =>
      scope !== groups.scope && isSelect(scope) && (!keepsRows(semantics, scope) || semantics.multiRowCallsOf(scope.node)[0]),
  );
  // The key must be a key of every group and window on the way, or dropping rows would change their values.
  if (!top || !isReduced || columnAt(semantics, top, found.key)?.layers.length !== 0) return undefined;
  const isWhole = inputsUnder(semantics, [groups]).every((input) => input === groups || keepsHistory(semantics, input));
  return isWhole ? { table, key: found.value, partner } : undefined;
}

/** Whether the rows of an input, or those that it starts from, are certainly filtered to a few days or weeks. */
function keepsShortPeriod(semantics: Semantics, input: Input): boolean {
  for (let each: Input | undefined = input; each;) {
    const own: Input = each;
    const limits = timeLimitsOn(semantics, own).filter(({ first, join }) => {
      const [use] = semantics.columnsIn(first);
      const isKept = nullingJoin(own) ? join !== undefined || !rejectsNull(semantics, first) : survivesFailing(own, join);
      // A part of a date, such as the day of the week, recurs throughout the history.
      const recurs = findAll(first, 'extract').some(({ part }) => !/^(DATE|YEAR)$/.test(part.word));
      return use && soleOwner(use.owner) === own && !isKept && !recurs && !isValidityDate(use.name.key);
    });
    const days = daysKeptBy(semantics, limits);
    // A period between two parameters is usually short, but a single parameter may be the first day of the data.
    const isClosed = limits.some(({ operator }) => !operator.startsWith('>'));
    if (Number.isNaN(days) ? isClosed : days <= SHORT_PERIOD) return true;
    const source: Input | undefined = nullingJoin(own) ? undefined : plainSelectOf(semantics, own)?.inputs[0];
    each = (source?.query?.end ?? 0) < (own.query?.end ?? 0) ? source : undefined;
  }
  return false;
}

/** Whether nothing may limit an input to recent days, or to the keys of another input. */
function keepsHistory(semantics: Semantics, input: Input): boolean {
  const limits = timeLimitsOn(semantics, input);
  const mayLimit = ({ node }: Condition): boolean =>
    !limits.some((limit) => limit.node === node) &&
    node.kind !== 'is' &&
    /date|time|day|hour|month|year|dt\b|_at\b|suffix|SELECT|UNNEST/i.test(semantics.textOf(node));
  const isJoinedAsFilter = input.query !== undefined && input.scope.joins.some(({ node }) => node.type !== 'LEFT');
  return (
    daysKeptBy(semantics, limits) >= LONG_PERIOD &&
    !semantics.conditionsOn(input).some(mayLimit) &&
    !isJoinedAsFilter &&
    !semantics.hasObscuredFilters(input.scope)
  );
}
