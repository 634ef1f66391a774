import { contains } from '../../../syntax/range';
import type { Input } from '../../../semantics/scope/model';
import type { Call, Node, Subquery } from '../../../syntax/tree';
import { walk } from '../../../syntax/walk';
import type { Block } from '../analysis/block';
import { traitsOfCall } from '../analysis/calls';
import { refuse } from '../../refusal';

/** Everything that the loop would read again for each chunk, and that is therefore read once beforehand. */
export interface Reads {
  /** The block's inputs, and the tables inside its correlated subqueries. */
  inputs: Input[];
  /** Subqueries that do not depend on the row. Their results are stored. */
  subqueries: Subquery[];
  /** Calls in the loop whose bodies are out of sight. */
  opaqueCalls: Call[];
}

export function readsOf(block: Block, loopNodes: Node[]): Reads {
  const { semantics } = block;
  const inputOf = new Map<Node, Input>(semantics.inputs.map((input) => [input.node, input]));
  const inputs = new Set<Input>();
  const subqueries = new Set<Subquery>();
  const opaqueCalls: Call[] = [];

  const visit = (node: Node): boolean => {
    const input = inputOf.get(node);
    if (input && isStaged(block, input)) {
      inputs.add(input);
      return false;
    }
    if (node.kind === 'subquery' && block.isSelfContained(node) && (block.readsTables(node) || block.hasRandom(node))) {
      subqueries.add(node);
      return false;
    }
    if (node.kind === 'query' && (node.pipes.length > 0 || node.body.kind === 'from-query') && block.readsTables(node)) {
      refuse(
        'pipe-syntax',
        `The tables of the correlated subquery ${semantics.quote(node)} cannot be staged, as it is in pipe syntax. Write it as a \`SELECT\`.`,
      );
    }
    if (node.kind === 'unnest' && block.isSelfContained(node) && block.hasRandom(node)) {
      refuse('unrepeatable', `${semantics.quote(node)} would give other values in each chunk. Move it into a subquery.`);
    }
    if (node.kind === 'call') checkCall(node);
    return true;
  };
  const checkCall = (call: Call): void => {
    const { readsChangingState, isOpaque } = traitsOfCall(call, semantics.script);
    if (readsChangingState) {
      refuse(
        'unrepeatable',
        `The function ${semantics.quote(call.nameRange)} reads a table or the clock, which can change between chunks. Pass it the value as an argument.`,
      );
    }
    if (isOpaque) opaqueCalls.push(call);
  };
  for (const node of loopNodes) walk(node, visit);
  return {
    inputs: [...inputs].sort((first, second) => first.node.start - second.node.start),
    subqueries: [...subqueries],
    opaqueCalls,
  };
}

function isStaged(block: Block, input: Input): boolean {
  if (input.kind === 'array') return false;
  if (input.scope === block.scope) return true;
  if (input.cte && contains(block.range, input.cte)) return false;
  if (!block.readsTables(input.node)) return false;
  const readsInnerCte = block.semantics
    .inputsIn(input.node)
    .some(({ cte }) => cte && contains(block.range, cte) && !contains(input.node, cte));
  if (!readsInnerCte && block.outwardUses(input.node).length === 0) return true;
  if (input.kind === 'subquery') return false;
  return refuse(
    'correlated-subquery',
    `${block.semantics.quote(input.node)} in a correlated subquery depends on the outer row, so it cannot be staged.`,
  );
}
