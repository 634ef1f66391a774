import { isRandom } from '../../semantics/functions';
import { nodesThatMatter } from '../../semantics/lineage';
import { ctesReadBy } from '../../semantics/readers';
import { readScript } from '../../semantics/script';
import { Semantics } from '../../semantics/semantics';
import type { Range } from '../../syntax/range';
import type { Call, Node } from '../../syntax/tree';
import { refuse } from '../refusal';

/** Functions whose result depends on the order of rows, or on how ties are broken. */
const DEPENDS_ON_ORDER =
  /^(ROW_NUMBER|NTILE|LAG|LEAD|(FIRST|LAST|NTH|ANY)_VALUE|(ARRAY|STRING|ARRAY_CONCAT|ST_\w+)_AGG|M(IN|AX)_BY|APPROX_\w+|KLL_.*|ST_CLUSTERDBSCAN|STDDEV\w*|VAR\w+|CORR|COVAR_\w+)$/;

/**
 * What must hold for a second read of some parts of a statement to give the same as the first. `parts` are the inputs, and
 * the expressions that are read from them: a column that none of these leads to does not count. Refuses what is random.
 */
export function assumedOfSecondRead(semantics: Semantics, parts: Node[]): string[] {
  const roots = [...parts, ...ctesReadBy(semantics, parts)];
  const varying = nodesThatMatter(semantics, roots).filter((node) => mayVary(semantics, node));
  const random = varying.find((node) => (node.kind === 'call' ? semantics.traitsOf(node).isRandom : isRandom(node)));
  if (random)
    refuse(
      'unrepeatable',
      `${semantics.quote(random)} would be read twice, and returns something different each time. Store its result in a table first.`,
    );
  const [first] = varying;
  const shown: Range | undefined = first?.kind === 'call' ? first.nameRange : first;
  const view = roots
    .flatMap((root) => semantics.inputsIn(root))
    .find(({ metadata }) => metadata?.viewQuery && viewMayVary(metadata.viewQuery));
  if (shown)
    return [
      `${semantics.quote(shown)} returns the same result when its input is read twice: the result does not depend on ties or on the order of rows.`,
    ];
  return view ? [`The view ${semantics.nameOf(view)} returns the same rows when it is read twice.`] : [];
}

function mayVary(semantics: Semantics, node: Node): boolean {
  if (node.kind !== 'call') return node.kind === 'limit' || isRandom(node);
  const { isRandom: isCallRandom, isOpaque } = semantics.traitsOf(node);
  const countsRows = node.over !== undefined && semantics.tokensIn(node.over).some(({ key }) => key === 'ROWS');
  return isCallRandom || isOpaque || countsRows || DEPENDS_ON_ORDER.test(node.name) || mayAddFloats(semantics, node);
}

/** The last digits of a sum of floats depend on the order. */
function mayAddFloats(semantics: Semantics, call: Call): boolean {
  return (call.name === 'SUM' || call.name === 'AVG') && (semantics.types.of(call)?.name ?? 'FLOAT64') === 'FLOAT64';
}

function viewMayVary(query: string): boolean {
  const script = readScript(query);
  return script.units.some((unit) => {
    const semantics = new Semantics(script, unit);
    return unit.problem !== undefined || nodesThatMatter(semantics, [unit.statement]).some((node) => mayVary(semantics, node));
  });
}
