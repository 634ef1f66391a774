import { excerpt, listed } from '../../format/figures';
import { quoteName } from '../../syntax/fragment';
import { replacing } from '../../syntax/edit';
import { nameOfItem, termsOf, unparenthesized } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import { conditionsOf } from '../../semantics/scope/conditions';
import { soleOwner, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { Call, Expression, Select } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { columnKeyOf, comparisonsBetween, groupKeysOf, partnersOf, plainSelectOf } from '../analysis/keys';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { reportAt, type Fix, type Rule } from '../rule';
import { joinRange } from './expensive-join';

const BLIND_TO_REPEATS = /^(MIN|MAX|MIN_BY|MAX_BY|ANY_VALUE|LOGICAL_\w+|BIT_(AND|OR)|APPROX_COUNT_DISTINCT|HLL_COUNT\..*)$/;

export const multiplyingJoin: Rule = {
  name: 'multiplying-join',
  severity: 'warning',
  doc: {
    harm: 'An input is joined only to filter, and is made distinct or grouped on more columns than the join uses. Each row then comes out once for each match, which inflates sums and counts.',
    example:
      'SELECT c.region, COUNT(*) AS customers\nFROM shop.customers AS c\nJOIN (SELECT DISTINCT customer_id, page FROM shop.clicks) AS seen ON seen.customer_id = c.id\nGROUP BY c.region',
    silent:
      'where the other columns are used, constant or fixed by a filter, where the query itself removes repeats, and where it counts the matches of each key. By default it is also silent on a CTE that is read elsewhere too',
  },
  check: (semantics) =>
    semantics.selects.flatMap((scope) =>
      scope.joins.flatMap((join) =>
        loneSidesOf(join)
          .flatMap((input) => {
            const inner = plainSelectOf(semantics, input);
            const spare = inner && (inner.node.distinct || inner.node.groupBy) ? spareKeys(semantics, input, inner, join) : [];
            if (spare.length === 0 || !onlyFilters(semantics, scope, join, input) || ignoresRepeats(semantics, scope.node))
              return [];
            if (countsMatches(semantics, scope.node, join, input)) return [];
            const isFirst = input.index < join.middle;
            const names = listed(spare.slice(0, 3).map((key) => excerpt(semantics.textOf(key))));
            const message = `${isFirst ? 'The input before this join' : 'This input'} has a row for each ${names} too, which the join ignores, so matching rows repeat and sums grow. Filter with \`EXISTS\`.`;
            return reportAt(joinRange(semantics, join), message, {
              // In a CTE that others read too, the spare columns tend to be attributes of the key.
              isGuess: input.query && semantics.readersOf(input.query).length > 1,
              fix: () => (isFirst ? undefined : asExists(semantics, scope, join, input)),
            });
          })
          .slice(0, 1),
      ),
    ),
};

/** The inputs that are a whole side of an inner join, the right one first. */
function loneSidesOf({ node, scope, start, middle, end }: ScopedJoin): Input[] {
  const indexes = node.type === 'INNER' ? [end - middle === 1 ? middle : [], middle - start === 1 ? start : []].flat() : [];
  return indexes.flatMap((index) => scope.inputs[index] ?? []);
}

/** Whether the repeats are what the query counts: it does so for each value of the join's key, or starts from their input. */
function countsMatches(semantics: Semantics, select: Select, join: ScopedJoin, input: Input): boolean {
  const folds = semantics.foldsOf(select).filter((call) => !isBlindToRepeats(call));
  if (folds.length === 0 || folds.some(({ name }) => name !== 'COUNT')) return false;
  const joinKeys = [...join.using, ...(join.node.on ? semantics.columnsIn(join.node.on) : [])].map(({ name }) => name.key);
  const groupKeys = groupKeysOf(semantics, select).map((key) => columnKeyOf(semantics, key));
  return input.index < join.middle || joinKeys.some((key) => groupKeys.includes(key));
}

function isBlindToRepeats({ name, modifiers }: Call): boolean {
  return BLIND_TO_REPEATS.test(name) || modifiers.includes('DISTINCT');
}

/** What tells the input's rows apart, and is neither used outside it nor constant. */
function spareKeys(semantics: Semantics, input: Input, inner: SelectScope, join: ScopedJoin): Expression[] {
  const select = inner.node;
  if (
    select.qualify ||
    select.groupBy?.hasSets ||
    semantics.isObscured(select, inner) ||
    select.items.some(({ expression }) => expression.kind === 'star')
  )
    return [];
  const used = new Set(
    [...semantics.usesOf(input), ...input.scope.joins.flatMap(({ using }) => using), ...join.using].map(({ name }) => name.key),
  );
  const pinned = conditionsOf(inner).flatMap(({ node }) => {
    const test = unparenthesized(node);
    return test.kind === 'binary' && test.operator === '=' && semantics.columnsIn(test).length === 1
      ? [test.left, test.right]
      : [];
  });
  const settled = [
    ...select.items.filter((item) => used.has(nameOfItem(item)?.key ?? '')).map(({ expression }) => expression),
    ...pinned,
  ];
  const signatures = new Set([...settled, ...settled.map(hashedIn)].map((expression) => semantics.signatureOf(expression)));
  const isSettled = (key: Expression): boolean =>
    signatures.has(semantics.signatureOf(key)) ||
    semantics.columnsIn(key).every(({ path }) => signatures.has(semantics.signatureOf(path)));
  // With both, the rows are as distinct as the select list.
  const keys = select.distinct ? select.items.map(({ expression }) => expression) : groupKeysOf(semantics, select);
  return keys.filter((key) => !isSettled(key) && findAll(key, 'template').length === 0);
}

/** A hash or a cast tells rows apart as well as its value does. */
function hashedIn(expression: Expression): Expression {
  if (expression.kind === 'cast' && expression.type.name === 'STRING') return hashedIn(expression.operand);
  const [value] =
    expression.kind === 'call' && /^(SHA\d+|MD5|FARM_FINGERPRINT|TO_HEX|TO_BASE64)$/.test(expression.name) ? expression.args : [];
  return value ? hashedIn(value) : expression;
}

function onlyFilters(semantics: Semantics, scope: SelectScope, join: ScopedJoin, input: Input): boolean {
  const places = [join.node.on, scope.node.where].flatMap((place) => place ?? []);

  return (
    !semantics.isStarred(input) &&
    !semantics.isObscured(scope.node, scope) &&
    semantics.usesOf(input).every(({ path }) => places.some((place) => contains(place, path))) &&
    // A later `USING` may take from it the key to a third table.
    scope.joins.every((other) => other === join || other.using.every(({ left }) => !left.inputs.includes(input)))
  );
}

function ignoresRepeats(semantics: Semantics, select: Select): boolean {
  const folds = semantics.foldsOf(select);
  const areBlind = folds.every(isBlindToRepeats);
  const outer = semantics.outerQueryOf(select);
  const isTested = outer !== undefined && semantics.parentOf(outer)?.kind === 'subquery' && folds.length === 0;
  return isTested || select.qualify !== undefined || (areBlind && (select.distinct || semantics.isAggregated(select)));
}

function asExists(
  semantics: Semantics,
  { node: select, joins, inputs }: SelectScope,
  join: ScopedJoin,
  input: Input,
): Fix | undefined {
  const { sql } = semantics;
  const { node } = join;
  const alias = input.alias && quoteName(input.alias.value);
  const keys = join.using.map(({ name, left }) => [soleOwner(left)?.alias?.value, quoteName(name.value)] as const);
  const isLaterOuter = joins.some((other) => other.node.type === 'RIGHT' || other.node.type === 'FULL' || other.start !== 0);
  if (!select.from || isLaterOuter || (keys.length > 0 && (!alias || keys.some(([owner]) => !owner)))) return undefined;

  // BigQuery runs a correlated subquery only where an equality lets it become a join.
  const hasEquality =
    keys.length > 0 ||
    partnersOf(semantics, join, input).some((partner) =>
      comparisonsBetween(semantics, partner, input).some(({ operator }) => operator === '='),
    );
  // Parentheses may hold a join, but no lone table.
  const isParenthesized = semantics.textOf(semantics.tokenAt(inputs[0]?.node.start ?? 0, -1)) === '(';
  if (!hasEquality || isParenthesized) return undefined;

  const moved = termsOf(select.where, 'AND').filter((term) => semantics.ownersIn(term).has(input));
  // A comparison other than equality, across the two, may not run as a correlated subquery.
  if (moved.some((term) => inputs.some((other) => other !== input && semantics.ownersIn(term).has(other)))) return undefined;
  const asTerm = (condition: Expression): string =>
    condition.kind === 'logical' && condition.operator === 'OR'
      ? `(${semantics.textOf(condition)})`
      : semantics.textOf(condition);
  const conditions = [
    ...keys.map(([owner = '', key]) => `${alias ?? ''}.${key} = ${quoteName(owner)}.${key}`),
    ...[node.on ?? [], ...moved].flat().map(asTerm),
  ];
  const exists = sql`EXISTS (SELECT 1 FROM ${semantics.textOf(input.node)} WHERE ${conditions.join(sql` AND `)})`;
  const kept = termsOf(select.where, 'AND').filter((term) => !moved.includes(term));
  const filter = select.where
    ? replacing(select.where, [...kept.map(asTerm), exists].join(sql`\n  AND `))
    : replacing({ start: select.from.end, end: select.from.end }, sql`\nWHERE ${exists}`);
  return {
    title: 'Filter with EXISTS',
    review: 'Each row then comes out once, so sums and counts fall where the join repeated it.',
    edits: [replacing({ start: semantics.tokenAt(node.start, -1).end, end: node.end }, ''), filter],
  };
}
