import { memoized, without } from '../../format/collections';
import { rejectsNull } from '../../semantics/filters/null-rejection';
import { isMergeable } from '../../semantics/functions';
import { groupKeysOf, itemsWithoutAggregates } from '../../semantics/grouping';
import { nullingJoin, survivesFailing, usingSidesOf } from '../../semantics/scope/conditions';
import { isPseudoColumn, type Input, type NameUse, type Scope } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { starsOf } from '../../semantics/readers';
import { isUntyped } from '../../semantics/types/supertype';
import { unparenthesized } from '../../syntax/predicates';
import { contains, firstFrom, RangeSet } from '../../syntax/range';
import type { Call, Expression, Name, Node, Select } from '../../syntax/tree';
import { findAll, walk } from '../../syntax/walk';
import { columnUsesOf, ownersOf, requireKnownUses } from '../joins/owners';
import type { Pairing } from '../joins/pairing';
import { isAlwaysWith } from '../joins/templates';
import { refuse } from '../refusal';
import type { Reading } from './reader';

/** How an input can be grouped ahead of its joins, so that the query cannot tell the rows of a group apart. */
export interface Grouping {
  input: Input;
  /** The query's largest expressions that read this input alone, outside `measures` and `filters`. */
  keys: Expression[];
  /** Its columns in any `USING`. */
  using: Name[];
  /** The aggregates that the grouped input computes in part. */
  measures: Call[];
  /** Its operands of a `SUM(x * y)`, which it sums. */
  factors: Expression[];
  /** The terms that it applies before grouping. */
  filters: Filter[];
  /** Whether an outer join can put NULLs in the place of its row. */
  isNulled: boolean;
  uses: NameUse[];
  assumes: string[];
  /** Set if the aggregates belong to a later query. */
  reading?: Reading;
}

export interface Filter {
  term: Expression;
  /** Whether the query needs it too: to drop an outer join's NULL rows, or because a template decides on it. */
  stays: boolean;
}

/** A part that can be a column, and so a key. The others stand only in their place, as an `INTERVAL` or an `OFFSET(…)` does. */
const VALUES = /^(path|field|subscript|unary|binary|logical|is|between|in|case|cast|extract|call)$/;

const textOfInputs = memoized(({ inputs }: Scope) => new RangeSet(inputs.map(({ node }) => node)));

export function groupingOf(
  semantics: Semantics,
  types: Types,
  pairing: Pairing,
  input: Input,
  aggregates: Call[],
  reading?: Reading,
): Grouping {
  const { scope, join } = pairing;
  const name = semantics.nameOf(input);
  const assumes = requireKnownUses(semantics, scope, input);
  const uses = columnUsesOf(semantics, input);
  const own = new Set<Node>(uses.map(({ path }) => path));
  if (semantics.isStarred(input)) refuse('column-names', `A \`*\` reads all columns of ${name}. List the columns.`);
  const unnested = uses.find(({ path }) => textOfInputs(scope).contains(path));
  if (unnested)
    refuse('array-join', `${semantics.quote(unnested.path)} is unnested row by row, so ${name} cannot be grouped first.`);

  const isColumn = (use: NameUse): boolean =>
    use.kind !== 'variable' && use.kind !== 'clock' && ownersOf(semantics, scope, use).length > 0;
  const isOwn = ({ path, owner }: NameUse): boolean => own.has(path) && !(owner.certain && owner.inputs.length > 1);
  // On the way down a long sum, the name that ruled out one part mostly rules out the next.
  let foreign: NameUse | undefined;
  const readsOnlyInput = (node: Node): boolean => {
    if (foreign && contains(node, foreign.path)) return false;
    const names = semantics.usesIn(node);
    foreign = names.find((use) => use.item !== undefined || (isColumn(use) && !isOwn(use)));
    return !foreign && names.some(isColumn);
  };
  const isMovable = (node: Node): boolean =>
    readsOnlyInput(node) &&
    !semantics.seesLocals(node) &&
    findAll(node, 'subquery').length === 0 &&
    !findAll(node, 'call').some(({ over }) => over) &&
    (isAlwaysWith(semantics, join.node, node) || !/\{[{%]/.test(semantics.textOf(node)));

  const conditions = semantics.conditionsOn(input);
  const filters = conditions.flatMap(({ node: term, join: holder }): Filter[] => {
    const meetsNulls = nullingJoin(input, holder) !== undefined;
    const holds = !survivesFailing(input, holder) && (!meetsNulls || rejectsNull(semantics, term, [input]));
    return readsOnlyInput(term) && holds ? [{ term, stays: meetsNulls || !isAlwaysWith(semantics, join.node, term) }] : [];
  });
  const near = reading ? [...reading.sources.keys()] : aggregates;
  const measures = near.filter((call) => isMergeable(call) && isMovable(valueOf(call, reading)));
  const isNulled = nullingJoin(input) !== undefined || reading?.isNulled === true;
  const others = without(near, measures);
  const factors = others
    .flatMap((call) => summableFactorsOf(types, call))
    .filter((factor) => isMovable(factor) && (!isNulled || rejectsNull(semantics, factor, [input])));
  const operands = others.flatMap((call) => [valueOf(call, reading), ...call.args.slice(1), ...call.modifierOperands]);
  const terms = without(
    conditions.map(({ node }) => node),
    filters.map(({ term }) => term),
  );

  const readsInput = ({ start, end }: Node): boolean =>
    (uses[firstFrom(uses, start, ({ path }) => path.start)]?.path.start ?? end) < end;
  const keys: Expression[] = [];
  const summed = new Set<Node>(factors);
  for (const root of [...terms, ...(reading?.outputs ?? outputsOf(semantics, scope.node)), ...operands])
    walk(root, (node) => {
      if (!readsInput(node)) return false;
      if (summed.has(node)) return false;
      // The path of a subquery's `FROM b.tags` is no node of the tree.
      if (node.kind === 'table') keys.push(...uses.flatMap(({ path }) => (contains(node.name, path) ? path : [])));
      const isValue = VALUES.test(node.kind) && !(node.kind === 'call' && /^(SAFE_)?(OFFSET|ORDINAL)$/.test(node.name));
      const isKey = own.has(node) || (isValue && isMovable(node) && semantics.holderOf(node) === semantics.holderOf(root));
      if (isKey) keys.push(unparenthesized(node as Expression));
      return !isKey;
    });
  const moved = new RangeSet([
    ...(reading ? [] : measures),
    ...factors,
    ...filters.flatMap(({ term, stays }) => (stays ? [] : term)),
  ]);
  for (const use of uses.filter(({ path }) => !moved.contains(path))) {
    if (use.kind === 'row') refuse('column-names', `The whole row of ${name} is read, so it cannot be grouped first.`);
    if (isPseudoColumn(use.name.key))
      refuse('pseudo-column', `${semantics.quote(use.name)} would be lost by grouping ${name} first. Select it in a subquery.`);
  }
  const using = usingSidesOf(input).map((side) => side.name);
  return { input, keys, using, measures, factors, filters, isNulled, uses, assumes, reading };
}

/** An aggregate's first argument, as the join's own `SELECT` has it. */
export function valueOf(call: Call, reading?: Reading): Expression {
  return reading?.sources.get(call) ?? call.args[0] ?? call;
}

/** What decides the group of a row, or in a query that does not aggregate, its output and its order. */
function outputsOf(semantics: Semantics, select: Select): Node[] {
  const { groupBy, items, qualify } = select;
  const plain = itemsWithoutAggregates(semantics, select);
  // An aggregating query with no `GROUP BY` in sight may get it from a macro.
  if (!groupBy && semantics.isAggregated(select)) return plain;
  const query = semantics.parentOf(select);
  if (!groupBy)
    return [...items, ...select.windows, ...(qualify ? [qualify] : []), ...(query?.kind === 'query' ? query.orderBy : [])];
  const named = semantics.usesIn(groupBy).flatMap(({ item }) => item ?? []);
  // After a `*`, a key's position does not show its item.
  return [...groupKeysOf(semantics, select), ...named, ...(starsOf(select).length > 0 ? plain : [])];
}

/** The two operands of a `SUM(x * y)`. */
export function factorsOf(call: Call): Expression[] {
  const product = call.name === 'SUM' && isMergeable(call) && call.args[0] ? unparenthesized(call.args[0]) : undefined;
  return product?.kind === 'binary' && product.operator === '*' ? [product.left, product.right] : [];
}

/**
 * The factors that can be summed first. A product of two NUMERICs is rounded, and infinity times a sum is not the sum of the
 * products.
 */
function summableFactorsOf(types: Types, call: Call): Expression[] {
  const factors = factorsOf(call);
  const names = factors.map((factor) => (isUntyped(factor) ? undefined : types.of(factor)?.name));
  return factors.filter((_, index) =>
    /^((INT64|NUMERIC|FLOAT64)\*INT64|(INT64|FLOAT64)\*NUMERIC)$/.test(`${names[index]}*${names[1 - index]}`),
  );
}
