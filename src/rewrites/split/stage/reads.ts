import { memoized } from '../../../format/collections';
import { ctesReadBy } from '../../../semantics/readers';
import type { Input } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { contains } from '../../../syntax/range';
import type { Call, Node, Subquery } from '../../../syntax/tree';
import { findAll, walk } from '../../../syntax/walk';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';

/** Everything that the loop would read again for each chunk, and that is therefore read once beforehand. */
export interface Reads {
  /** The block's inputs, and the tables inside its correlated subqueries. */
  inputs: Input[];
  isStaged: (input: Input) => boolean;
  /** Subqueries that do not depend on the row. Their results are stored. */
  subqueries: Subquery[];
  /** Subqueries in an `ON` that read no table. BigQuery rejects one there that does, so they stay, with their CTEs. */
  inlined: Subquery[];
  /** Calls in the loop that read a table or the clock, or may. */
  changingCalls: Call[];
}

const inputsByNode = memoized(({ inputs }: Semantics) => new Map<Node, Input>(inputs.map((input) => [input.node, input])));

export function readsOf(block: Block, loopNodes: Node[]): Reads {
  const { semantics } = block;
  const inputOf = inputsByNode(semantics);
  const inputs = new Set<Input>();
  const subqueries = new Set<Subquery>();
  const inlined: Subquery[] = [];
  const changingCalls: Call[] = [];
  const noteCalls = (calls: Call[]): unknown =>
    changingCalls.push(...calls.filter((call) => semantics.traitsOf(call).readsChangingState));

  const visit = (node: Node): boolean => {
    const input = inputOf.get(node);
    if (input && isStaged(block, input)) {
      inputs.add(input);
      return false;
    }
    const parts = node.kind === 'subquery' ? partsToInline(semantics, node) : undefined;
    if (node.kind === 'subquery' && parts) {
      if (parts.some((part) => semantics.hasRandom(part) && block.isSelfContained(part)))
        refuse('unrepeatable', `${semantics.quote(node)} would return a different value in each chunk. Put it in a variable.`);
      inlined.push(node);
      noteCalls(parts.flatMap((part) => findAll(part, 'call')));
      return false;
    }
    if (node.kind === 'subquery' && block.isSelfContained(node) && (block.readsTables(node) || !semantics.isRepeatable(node))) {
      subqueries.add(node);
      return false;
    }
    if (node.kind === 'query' && (node.pipes.length > 0 || node.body.kind === 'from-query') && block.readsTables(node)) {
      refuse(
        'pipe-syntax',
        `The script cannot copy the tables of the correlated subquery ${semantics.quote(node)}, because it is in pipe syntax. Write it as a \`SELECT\`.`,
      );
    }
    if (node.kind === 'unnest' && block.isSelfContained(node) && block.semantics.hasRandom(node)) {
      refuse('unrepeatable', `${semantics.quote(node)} would return different values in each chunk. Move it into a subquery.`);
    }
    if (node.kind === 'call') noteCalls([node]);
    return true;
  };
  for (const node of loopNodes) walk(node, visit);
  return {
    inputs: [...inputs].sort((first, second) => first.node.start - second.node.start),
    isStaged: (input) => inputs.has(input),
    subqueries: [...subqueries],
    inlined,
    changingCalls,
  };
}

/** A subquery in an `ON` and the CTEs that it reads, where none of them reads a table. */
function partsToInline(semantics: Semantics, subquery: Subquery): Node[] | undefined {
  if (!semantics.ancestorsOf(subquery).some((node) => node.kind === 'join' && node.on && contains(node.on, subquery)))
    return undefined;
  const parts = [subquery, ...ctesReadBy(semantics, [subquery])];
  const inputs = parts.flatMap((part) => semantics.inputsIn(part));
  return inputs.some(({ kind, node }) => kind === 'table' || node.kind === 'table-function') ? undefined : parts;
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
    `${block.semantics.quote(input.node)} in a correlated subquery depends on the outer row, so the script cannot copy it to a temporary table. Rewrite the subquery as a join.`,
  );
}
