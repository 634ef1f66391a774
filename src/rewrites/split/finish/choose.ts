import { reductionsOf } from '../../../semantics/grouping';
import { shapeOfSelect } from '../../../semantics/readers';
import { namingProblem } from '../../../semantics/storage';
import type { Writer } from '../../../syntax/writer';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';
import { isWholeQuery } from '../analysis/place';
import type { Strategy } from '../strategy/strategy';
import type { Finish } from './finish';
import { liftedFinish } from './lifted';
import { partialFinish } from './partial';
import { verbatimFinish } from './verbatim';

/** The finish that stores the least and leaves most of the user's text as it is. */
export function chooseFinish(block: Block, strategy: Strategy, hasDestination: boolean, writer: Writer): Finish {
  const { semantics, select } = block;
  const { node } = semantics;
  const namesGoToTable = isWholeQuery(block) && (hasDestination || (node.kind === 'create-table' && !node.columnsRange));
  const problem = namesGoToTable && !select.valueTable ? namingProblem(shapeOfSelect(semantics, select)) : undefined;
  if (problem) refuse('column-names', `A table cannot store this result: ${problem}. Give each column a unique name.`);

  const reductions = reductionsOf(semantics, select);
  const chunksAreFinal = strategy.holdsGroups || (!reductions.isGrouped && reductions.windows.length === 0);
  return (
    (chunksAreFinal ? verbatimFinish(block, namesGoToTable, writer) : undefined) ??
    partialFinish(block, reductions, writer) ??
    liftedFinish(block, reductions, namesGoToTable, writer)
  );
}
