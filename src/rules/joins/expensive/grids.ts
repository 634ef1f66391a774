import { comparisonsIn } from '../../../semantics/joins/comparisons';
import { inputsUnder } from '../../../semantics/readers';
import { sideOf, type Condition } from '../../../semantics/scope/conditions';
import { columnOf, type Input, type ScopedJoin } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { unparenthesized } from '../../../syntax/predicates';
import type { Call, Expression, Node } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { calendarOf } from '../../analysis/calendars';
import { isLarge, likelyHasManyRows, showsNoSize } from '../../analysis/sizes';
import { nameOf, namesOf, type Cause, type JoinInputs } from './cause';

const DISTANCE = /^(ST_DISTANCE|ML\.DISTANCE|COSINE_DISTANCE|EUCLIDEAN_DISTANCE)$/;
/** A shorter series is likely a list of thresholds, and a row may pass several of them. */
const MANY_BINS = 50;
/** Searching the select list for each join of a longer chain would delay the findings. */
const MOST_INPUTS = 20;

/** Whether no condition reads both an input and one before it, so that the join gives every pair. */
export function isGrid(semantics: Semantics, join: ScopedJoin, right: Input, isIgnored?: (term: Expression) => boolean): boolean {
  // A later outer join's `ON` drops no pair.
  const mayPair = ({ node, join: holder }: Condition): boolean =>
    !isIgnored?.(node) &&
    (!holder || holder === join || holder.node.type !== 'LEFT') &&
    [...semantics.ownersIn(node)].some((input) => sideOf(join, input) === 'left');
  return join.using.length === 0 && !semantics.conditionsOn(right).some(mayPair);
}

function outputsOf({ scope: { node, inputs } }: ScopedJoin): Node[] {
  return node.kind === 'select' && inputs.length <= MOST_INPUTS ? [...node.items, node.qualify ?? []].flat() : [];
}

/** `a.id != b.id` keeps a row from being its own nearest. */
function skipsItself(term: Expression): boolean {
  return term.kind === 'binary' && /^(!=|<>)$/.test(term.operator);
}

/** Describes a cross join that measures the distance of each pair, which is a common way to find the nearest row. */
export function nearestOf(semantics: Semantics, joined: JoinInputs): Cause | undefined {
  const { join, second } = joined;
  const isAcross = (call: Call): boolean => semantics.ownersIn(call).size > 1 && semantics.ownersIn(call).has(second);
  const distance = (isGrid(semantics, join, second, skipsItself) ? outputsOf(join) : [])
    .flatMap((output) => findAll(output, 'call'))
    .find((call) => DISTANCE.test(call.name) && isAcross(call));
  if (!distance) return undefined;
  const first = [...semantics.ownersIn(distance)].findLast(({ index }) => index < join.middle) ?? joined.first;
  return {
    harm: `BigQuery measures the distance of every pair of rows of ${namesOf(semantics, { first, second })}.`,
    advice:
      distance.name === 'ST_DISTANCE'
        ? 'To find the nearest, join on `ST_DWITHIN` at the largest distance that matters, which BigQuery can optimize, and join the matches back if rows without a match must stay.'
        : 'To find the nearest, use `VECTOR_SEARCH`, which keeps only the nearest rows and can use an index.',
  };
}

/** Describes a cross join with a generated series, in which only the select list tests which element a row belongs to. */
export function binnedGridOf(semantics: Semantics, join: ScopedJoin): Cause | undefined {
  const [rows, series] = pairOf(semantics, join) ?? [];
  if (!rows || !series) return undefined;
  const readsSeries = (value: Expression): boolean =>
    semantics
      .columnsIn(value)
      .some(
        ({ name, owner }) => owner.inputs.includes(series) && (owner.inputs.length === 1 || columnOf(series.shape, name.key)),
      );
  const tests = outputsOf(join).flatMap((output) => [...findAll(output, 'between'), ...findAll(output, 'binary')]);
  const isRange = tests
    .flatMap((node) => comparisonsIn({ node }))
    .some(
      ({ operator, first, second }) =>
        operator !== '=' &&
        readsSeries(first) !== readsSeries(second) &&
        semantics.ownersIn(readsSeries(first) ? second : first).has(rows),
    );
  if (!isRange) return undefined;
  return {
    harm: `Each row of ${nameOf(semantics, rows)} is copied to every row of ${nameOf(semantics, series)}, and only then tested against it.`,
    advice: `Compute the bins of each row with \`RANGE_BUCKET\` or \`GENERATE_DATE_ARRAY\`, group by the bin, and join ${nameOf(semantics, series)} to the totals.`,
    isGuess: !likelyHasManyRows(semantics, rows),
    work: { measure: 'rows', inputs: [rows], growsFast: !showsNoSize(semantics, rows) },
  };
}

/** The large input and the series of a grid. */
function pairOf(semantics: Semantics, join: ScopedJoin): [Input, Input] | undefined {
  const { scope, start, middle, end } = join;
  const right = scope.inputs[middle];
  if (!right || end > middle + 1 || scope.inputs.length > MOST_INPUTS || !isGrid(semantics, join, right)) return undefined;
  const left = scope.inputs.slice(start, middle);
  const [rows, series] = isLarge(semantics, right)
    ? [right, left.find((input) => isLongSeries(semantics, input))]
    : [left.find((input) => isLarge(semantics, input)), isLongSeries(semantics, right) ? right : undefined];
  return rows && series && [rows, series];
}

function isLongSeries(semantics: Semantics, input: Input): boolean {
  if (isLarge(semantics, input)) return false;
  const calendar = calendarOf(semantics, input);
  if (calendar) return (calendar.length ?? Infinity) >= MANY_BINS;
  // Numbers between bounds that are parameters.
  const [, array, another] = input.query ? inputsUnder(semantics, [input]) : [];
  const call = array?.array && !another ? unparenthesized(array.array) : undefined;
  return call?.kind === 'call' && call.name === 'GENERATE_ARRAY';
}
