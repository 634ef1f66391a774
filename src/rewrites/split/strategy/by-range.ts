import { rejectsNull } from '../../../semantics/filters/null-rejection';
import { nullingJoin, sideOf } from '../../../semantics/scope/conditions';
import { soleOwner, type Input, type ScopedJoin } from '../../../semantics/scope/model';
import type { Types } from '../../../semantics/types/inference';
import { isSelect, type Semantics } from '../../../semantics/semantics';
import type { Expression } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { opposite, pairingsIn, SIDES, type Side } from '../../joins/pairing';
import { assumedOfVariables, SafeText } from '../../joins/safe-text';
import { typesWith } from '../../joins/scale';
import { attempt, Refusal, refuse, TypeQuestion } from '../../refusal';
import { writerFor } from '../../rewrite';
import type { Block } from '../analysis/block';
import type { SplitOptions } from '../options';
import { stageOfInput, type Staging } from '../stage/stages';
import { axesOf, type Axis } from './axes';

/**
 * Each row of the `cut` side's input is in one chunk, as it is by rows. Of the other input, a chunk leaves out only rows
 * that match none of its own.
 */
export interface RangeCut {
  axis: Axis;
  types: Types;
  inputs: Record<Side, Input>;
  cut: Side;
}

/** `candidates` are the inputs that can be cut by rows, best first. Throws a `Refusal`. */
export function rangeCutOf(block: Block, join: ScopedJoin, candidates: Input[], options: SplitOptions): RangeCut {
  const { semantics } = block;
  const types = typesWith(semantics, options);
  const pairing = pairingsIn(semantics, [join.scope].filter(isSelect)).find((each) => each.join === join);
  const axes = (pairing ? axesOf(semantics, types, pairing) : []).filter(
    ({ kind }) => kind !== 'interval' || options.strategy === 'range',
  );
  const cuts = axes.map((axis) => attempt(() => cutAlong(block, join, candidates, axis, types)));
  // If the user asked for a range, ask for the types of the best axis. Otherwise prefer an axis that needs no question.
  const best =
    cuts.find((each) => !(each instanceof Refusal) || (each instanceof TypeQuestion && options.strategy === 'range')) ?? cuts[0];
  if (best instanceof Refusal) throw best;
  return (
    best ??
    refuse(
      'strategy',
      'Splitting by range needs a band, an interval or a distance between the two sides, limited at both ends. Split by rows or by key instead.',
    )
  );
}

function cutAlong(block: Block, join: ScopedJoin, candidates: Input[], axis: Axis, types: Types): RangeCut {
  const { semantics } = block;
  const inputs = { left: inputOf(block, axis.values.left), right: inputOf(block, axis.values.right) };
  const [cut] = candidates.flatMap((input) => SIDES.filter((side) => inputs[side] === input));
  const names = SIDES.map((side) => semantics.nameOf(inputs[side]));
  if (SIDES.some((side) => sideOf(join, inputs[side]) !== side))
    refuse('strategy', `${names.join(' and ')} are not on the two sides of this join. Split by rows instead.`);
  if (!cut)
    refuse(
      'outer-join',
      `To split by range, ${names.join(' or ')} must be divided into chunks, which is not possible on the side that an outer join fills with NULLs. Split by rows or by key instead.`,
    );
  // Where rows are left out, an earlier outer join makes NULL rows, which must match nothing either.
  const other = inputs[opposite(cut)];
  if (nullingJoin(other, join) && !axis.terms.some((term) => rejectsNull(semantics, term, [other])))
    refuse(
      'outer-join',
      `An outer join fills ${semantics.nameOf(other)} with NULLs, which the range condition may accept. Split by rows instead.`,
    );

  const writer = writerFor(semantics);
  const safe = new SafeText(semantics, writer, types);
  axis.spans(writer, safe, cut);
  // The script checks that no column hides a variable.
  const checked = axis.terms.flatMap((term) => assumedOfVariables(semantics, term));
  const assumption = [...safe.assumes].find((each) => !checked.includes(each));
  if (assumption) refuse('strategy', `A split by range would have to assume this: ${assumption} Split by rows instead.`);
  return { axis, types, inputs, cut };
}

/** The single input whose staged columns the values are computed from. */
export function inputOf(block: Block, values: Expression[]): Input {
  const { semantics } = block;
  const uses = values.flatMap((value) => semantics.columnsIn(value));
  const [input, ...others] = new Set(uses.map((use) => (use.kind === 'column' ? soleOwner(block.ownerOf(use)) : undefined)));
  const reading = values.filter((value) => semantics.columnsIn(value).length > 0);
  const named = [...new Set(reading.map((value) => semantics.quote(value)))].join(' and ') || 'each side';
  if (values.some(definesNames))
    refuse(
      'strategy',
      `To split by range, ${named} must not contain a \`WITH\` expression or a lambda. Compute the value in a subquery, or split by rows.`,
    );
  if (input && input.kind !== 'array' && others.length === 0) return input;
  return refuse(
    'strategy',
    `To split by range, ${named} must use the columns of one table or subquery. Qualify the columns, or split by rows.`,
  );
}

/** Over a staged table the columns lose their qualifiers, and a name that the value defines could then hide one. */
export function definesNames(value: Expression): boolean {
  return findAll(value, 'with-expression').length + findAll(value, 'lambda').length > 0;
}

/** Whether one partitioned table serves both sides, as they compare the same columns of the same rows. */
export function sharesBuckets(semantics: Semantics, staging: Staging, { axis, inputs }: RangeCut): boolean {
  const columnsOn = (side: Side): string =>
    axis.values[side]
      .slice(0, 1)
      .flatMap((value) => semantics.columnsIn(value))
      .map(({ path }) => semantics.signatureOf(path).replaceAll(`#${inputs[side].node.start}.`, '#.'))
      .join();
  return stageOfInput(staging, inputs.left) === stageOfInput(staging, inputs.right) && columnsOn('left') === columnsOn('right');
}
