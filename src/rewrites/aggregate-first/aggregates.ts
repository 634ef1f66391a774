import { memoized } from '../../format/collections';
import { alternativesOf, isMergeable } from '../../semantics/functions';
import { reductionsOf } from '../../semantics/grouping';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { NUMBERS } from '../../semantics/types/type';
import type { Call, Expression } from '../../syntax/tree';
import { isGeneratedName } from '../../syntax/generated';
import { findAll } from '../../syntax/walk';
import { clausesOf } from '../joins/owners';
import type { Pairing } from '../joins/pairing';
import { isAlwaysAggregated, isAlwaysBlind, isBlindToRepeats } from '../joins/repeats';
import { addAnswer, typesGiven, type Answers } from '../joins/scale';
import { decidedOnce, refuse, type TypeQuestion } from '../refusal';
import { questionOn } from '../type-question';
import { isSum } from './partials';

/** Refuses a query that needs each pair. */
export function aggregatesOf(semantics: Semantics, { scope }: Pick<Pairing, 'scope'>): Call[] {
  return aggregatesIn(semantics)(scope);
}

const aggregatesIn = memoized((semantics: Semantics) =>
  decidedOnce((scope: SelectScope) => mergeableAggregates(semantics, scope)),
);

function mergeableAggregates(semantics: Semantics, scope: SelectScope): Call[] {
  const { aggregates, doubtful } = reductionsOf(semantics, scope.node);
  const other = aggregates.find((call) => !isMergeable(call) && !isAlwaysBlind(semantics, call));
  if (other && isBlindToRepeats(other))
    refuse('template', `A template decides whether ${semantics.quote(other)} counts repeated values.`);
  if (other) refuse('query-shape', `${semantics.quote(other)} needs every row: it cannot be computed from partial aggregates.`);
  if (semantics.isAggregated(scope.node) && !isAlwaysAggregated(semantics, scope.node))
    refuse('template', 'A template decides whether the query aggregates.');
  if (doubtful[0]) refuse('query-shape', `${semantics.quote(doubtful[0].nameRange)} may be an aggregate that needs every row.`);
  const random = clausesOf(semantics, scope).find((clause) => semantics.hasRandom(clause));
  if (random)
    refuse('unrepeatable', `${semantics.quote(random)} is random, and would be evaluated for fewer rows after the rewrite.`);
  const aliased = aggregates.flatMap((call) => semantics.usesIn(call)).find(({ item }) => item);
  if (aliased)
    refuse(
      'ambiguous-name',
      `An aggregate uses the alias ${semantics.quote(aliased.name)} from the select list. Write the expression in its place.`,
    );
  return aggregates;
}

/** Returns the assumptions for sums that have no wider type. Throws a `TypeQuestion`. */
export function requireSumTypes(semantics: Semantics, types: Types, aggregates: Call[]): string[] {
  const values = aggregates.filter((call) => isSum(call) && isMergeable(call)).flatMap(({ args }) => args);
  const odd = values.find((value) => !NUMBERS.includes(types.of(value)?.name ?? 'INT64'));
  if (odd)
    refuse(
      'unsupported-type',
      `${semantics.quote(odd)} has type ${types.of(odd)?.name ?? ''}. Only numbers can be summed before the join.`,
    );
  // Unlike values that are compared, two measures need not have one type, so each has a question of its own.
  const unknown = values.find((value) => !types.of(value));
  const isWidened = (value: Expression): boolean => findAll(value, 'name').some((name) => isGeneratedName(name.value));
  if (!unknown)
    return values
      .filter((value) => types.of(value)?.name === 'BIGNUMERIC' && !isWidened(value))
      .map((value) => `No partial sum of ${semantics.quote(value)} overflows a BIGNUMERIC, which has no wider type.`);
  const [first, ...following] = questionsOnSums(semantics, types, values);
  throw Object.assign(first ?? questionOn(semantics, [unknown], CHOICES), { following });
}

/** A few columns may settle a value's type. Checking again after each column of a very long sum would read it each time. */
const MOST_RECHECKS = 20;
const CHOICES = ['INT64', 'FLOAT64', 'NUMERIC'];

/**
 * The questions that some sums lead to, if each gets its likeliest answer. A column that an earlier answer settles is not
 * asked for. The list ends before a suggested type that is no number, since that is tried alone.
 */
function questionsOnSums(semantics: Semantics, types: Types, values: Expression[]): TypeQuestion[] {
  const questions: TypeQuestion[] = [];
  const answers: Answers = new Map();
  let answered = types;
  const isKnown = (value: Expression): boolean => answered.of(value) !== undefined;
  for (const value of values) {
    for (const [index, part] of (isKnown(value) ? [] : [...carriersOf(value), value]).entries()) {
      if (isKnown(part)) continue;
      const question = questionOn(semantics, [part], CHOICES);
      const type = question.suggestions[0]?.type ?? 'INT64';
      if (!NUMBERS.includes(type)) return questions.length > 0 ? questions : [question];
      questions.push(question);
      addAnswer(answers, semantics.textOf(part), type);
      answered = typesGiven(semantics, answers, types);
      if (index < MOST_RECHECKS && isKnown(value)) break;
    }
  }
  return questions;
}

/** The columns from which a number has its type, in the order written. */
function carriersOf(value: Expression): Expression[] {
  const [carriers, pending]: [Expression[], Expression[]] = [[], [value]];
  for (let part = pending.pop(); part; part = pending.pop()) {
    if (part.kind === 'path') carriers.push(part);
    for (const operand of operandsOf(part).toReversed()) pending.push(operand);
  }
  return carriers;
}

function operandsOf(value: Expression): Expression[] {
  if (value.kind === 'parenthesized' || value.kind === 'unary') return [value.operand];
  if (value.kind === 'binary') return [value.left, value.right];
  return alternativesOf(value) ?? (value.kind === 'call' ? value.args : []);
}
