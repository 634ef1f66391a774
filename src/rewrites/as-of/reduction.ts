import { groupKeysOf, reductionsOf, windowChainOf } from '../../semantics/grouping';
import { itemNamed } from '../../semantics/readers';
import { hidesNothing, type Semantics } from '../../semantics/semantics';
import { termsOf } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Call, Expression, Select } from '../../syntax/tree';
import { findAll, outsideSubqueries } from '../../syntax/walk';
import { addsFilter, assumedOfClause, isSetting, isSettled, tagsIn } from '../joins/templates';
import { refuse } from '../refusal';
import { clausesKeepingFirst } from './first-only';
import { decidingKeyOf } from './match';
import { meaningOf, pickersOf, RANKINGS, requireNoSkips, type Picker } from './picks';
import { inSource } from './reader';
import type { Roles } from './roles';
import { areSame } from './time';

/** How a `SELECT` reduces its joined rows to the first row of each group. */
export interface Reduction {
  groupKeys: Expression[];
  /** Whether the result depends on which of two tied rows is picked. */
  tiesMatter: boolean;
  assumes: string[];
}

/** Refuses if the result depends on the joined rows that `picker` skips. `terms` are the join's conditions. */
export function reductionBy(semantics: Semantics, roles: Roles, picker: Picker, terms: Expression[]): Reduction {
  const { select, reader } = picker;
  const { aggregates, windows } = reductionsOf(semantics, select);
  const { over } = picker.call;
  const key = decidingKeyOf(roles, picker);
  const groupKeys = groupKeysBy(semantics, picker);
  const partitionOf = (each: Picker): string =>
    groupKeysBy(semantics, each)
      .map((part) => semantics.signatureOf(part))
      .sort()
      .join();
  const isAlike = (other: Picker): boolean => {
    const own = decidingKeyOf(roles, other);
    return key !== undefined && own?.descending === key.descending && areSame(semantics, own.expression, key.expression);
  };
  const alike = pickersOf(semantics, select, reader).filter(isAlike);
  // `SELECT DISTINCT FIRST_VALUE(…) OVER (…)` gives each pair of a row the same values, and then keeps one.
  const isSpread = over !== undefined && select.distinct && !select.qualify && !RANKINGS.test(picker.call.name);
  const isUnaffected = (call: Call): boolean => {
    const other = alike.find((each) => each.call === call);
    if (isSpread) return other !== undefined && !RANKINGS.test(call.name) && partitionOf(other) === partitionOf(picker);
    return over
      ? areSame(semantics, call, picker.call)
      : other !== undefined || (ignoresRepeats(call) && roles.isFixed(call) && semantics.isRepeatable(call));
  };
  const other = [...aggregates, ...(over ? windows : [])].find((call) => !isUnaffected(call));
  if (other) refuse('query-shape', `${semantics.quote(other)} needs the joined rows that the rewrite would skip.`);
  if (over && select.groupBy) refuse('query-shape', `${semantics.quote(picker.call)} ranks groups, not the rows of the join.`);
  const parts = alike.flatMap(({ call, order }) => [call, ...order.map(({ expression }) => expression)]);
  if (![...parts, ...groupKeys, ...select.windows].every((part) => isSettled(semantics, part))) refuseTemplate();
  const ofTemplates = [select, reader?.source ?? []].flat().flatMap((each) => assumedOfUnseen(semantics, roles, each));
  for (const each of alike) requireNoSkips(semantics, each, terms);

  const clauses = over && !isSpread ? clausesKeepingFirst(semantics, picker) : [];
  if (isSpread) requireSameRows(semantics, roles, picker, groupKeys, windows);
  else if (over && clauses.length === 0)
    refuse(
      'query-shape',
      RANKINGS.test(picker.call.name) || picker.givesKey
        ? `The rows are not filtered to the first one by ${semantics.quote(picker.call)}, either in \`QUALIFY\` or in every query that reads them.`
        : `The query returns ${semantics.quote(picker.call)} for every joined row. It needs \`SELECT DISTINCT\` to keep only one row.`,
    );
  requirePlainNames(semantics, select, picker.call);
  const filters = reader ? termsOf(select.where, 'AND') : [];
  for (const term of filters)
    if (!roles.isFixed(term)) roles.refuseFor(term, 'may reject the row that is nearest in time and keep another row');
  const random = [...groupKeys, ...parts, ...filters].find((part) => semantics.hasRandom(part));
  if (random) refuse('unrepeatable', `${semantics.quote(random)} may return a different value for each joined row.`);
  return {
    groupKeys,
    tiesMatter: alike.some(({ call, givesKey }) => !givesKey || call.over),
    assumes: [...ofTemplates, ...clauses.flatMap((clause) => assumedOfClause(semantics, clause))],
  };
}

/** Apart from its window functions, the select list must return the same values for all matches of a row in one partition. */
function requireSameRows(
  semantics: Semantics,
  roles: Roles,
  { select, reader }: Picker,
  groupKeys: Expression[],
  windows: Call[],
): void {
  for (const { expression } of select.items) {
    if (groupKeys.some((key) => areSame(semantics, key, inSource(semantics, reader, expression)))) continue;
    const starred = expression.kind === 'star' ? (semantics.resolution.stars.get(expression) ?? []) : [];
    const varying =
      roles.usesIn(expression).find(({ path }) => !roles.isFixed(path) && !windows.some((call) => contains(call, path)))?.path ??
      (semantics.hasRandom(expression) ||
      findAll(expression, 'template').length > 0 ||
      starred.some((input) => roles.ofInput(input) !== 'row')
        ? expression
        : undefined);
    if (varying) roles.refuseFor(varying, 'may differ between the matches of one row, so `DISTINCT` would keep several of them');
  }
  if (tagsIn(semantics, { start: select.start, end: select.from?.start ?? 0 }).length > 0) refuseTemplate();
}

/** Returns the assumptions about the template expressions and user-defined functions of one `SELECT`. */
function assumedOfUnseen(semantics: Semantics, roles: Roles, select: Select): string[] {
  const start = select.from?.start ?? 0;
  const filters = tagsIn(semantics, { start, end: semantics.tokenAt(select.end).start }).filter((tag) => !hidesNothing(tag));
  if (!filters.every((tag) => addsFilter(tag) && !roles.mayNameCandidate(tag))) refuseTemplate();
  const macros = [...select.items, select.having, select.qualify]
    .flatMap((part) => (part ? findAll(part, 'template', outsideSubqueries) : []))
    .filter((template) => !isSetting(semantics, template));
  const [hidden] = [...reductionsOf(semantics, select).doubtful.map(({ nameRange }) => nameRange), ...macros];
  const isObscured = semantics.isObscured({ start: select.start, end: start });
  const unseen = hidden ? semantics.quote(hidden) : isObscured ? 'The SQL that the template adds to the select list' : undefined;
  return [
    ...(unseen ? [`${unseen} contains no aggregate or window function.`] : []),
    ...filters.map(
      () => 'The filters that the template adds test no column of the side from which the latest or next row is picked.',
    ),
  ];
}

function refuseTemplate(): never {
  refuse('template', 'A template decides how the joined rows are filtered or aggregated.');
}

function ignoresRepeats({ name, modifiers }: Call): boolean {
  return /^(M(AX|IN)(_BY)?|ANY_VALUE|LOGICAL_(AND|OR))$/.test(name) || modifiers.includes('DISTINCT');
}

/** Returns the expressions that the joined rows are grouped or partitioned by. */
export function groupKeysBy(semantics: Semantics, { select, reader, call: { over } }: Picker): Expression[] {
  const keys = over ? windowChainOf(select, over).flatMap(({ partitionBy }) => partitionBy) : groupKeysOf(semantics, select);
  return keys.map((key) => inSource(semantics, reader, meaningOf(semantics, key)));
}

/** From `QUALIFY`, a named window sees the aliases of the select list in place of the columns. */
function requirePlainNames(semantics: Semantics, select: Select, call: Call): void {
  const named = call.over && select.qualify && contains(select.qualify, call) ? windowChainOf(select, call.over).slice(1) : [];
  for (const { path } of named.flatMap((window) => semantics.columnsIn(window))) {
    const item = path.parts.length === 1 ? itemNamed(select, path.parts[0].key) : undefined;
    if (item && !areSame(semantics, item.expression, path))
      refuse(
        'ambiguous-name',
        `${semantics.quote(path)} in the named window may be an alias or a column. Replace it with the expression that you mean.`,
      );
  }
}
