import { columnOf, type Input } from '../../../semantics/scope/model';
import { unparenthesized } from '../../../syntax/predicates';
import type { Node } from '../../../syntax/tree';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';
import { Flow } from '../arrays/flow';
import type { ArrayLoss } from '../arrays/guards';
import { arrayLossesOf } from '../arrays/losses';
import { nestedArraysOf } from '../arrays/nested';
import { refuseNullUnderStar } from '../arrays/star-columns';
import { starColumnsOf, unplacedUsesOf } from '../arrays/unplaced';
import { riskOfColumn } from '../arrays/values';
import { ANY_NAME, nullArrayNamesOf } from '../arrays/watch';
import type { Needs } from './columns';
import type { Filter } from './filters';

/** The staged columns that storing would visibly change, and the names to check at run time because no flag protects them. */
export function stagedArrayLosses(
  block: Block,
  input: Input,
  needs: Needs,
  settled: Node[],
): { losses: ArrayLoss[]; nullArrayNames: string[] } {
  const { semantics } = block;
  const flowOf = (key: string): Flow => new Flow(semantics, settled).fromColumn(input, key);
  const matters = (key: string): boolean => flowOf(key).mustKeepNull(riskOfColumn(semantics, input, key));

  const names = new Map([...needs.columns].map(([key, { name }]) => [key, name]));
  for (const { name } of needs.all ? input.shape.columns : []) if (name) names.set(name.key, name.value);

  for (const { name, inputs, isPlaced } of needs.all ? starColumnsOf(block, input) : []) {
    if (names.has(name.key) || riskOfColumn(semantics, input, name.key) !== 'real' || !matters(name.key)) continue;
    if (!isPlaced || inputs.length > 1) refuseNullUnderStar(name.value);
    names.set(name.key, name.value);
  }

  const unplaced = unplacedUsesOf(block, input).find((use) => {
    const { key } = use.name;
    return (
      !names.has(key) &&
      riskOfColumn(semantics, input, key) === 'real' &&
      matters(key) &&
      block.ownerOf(use).inputs.includes(input)
    );
  });
  if (unplaced) {
    refuse(
      'null-array',
      `${semantics.quote(unplaced.path)} may be a NULL array, which a temporary table would store as \`[]\`. Qualify it with its table's alias, or supply table metadata.`,
    );
  }
  const nullArrayNames = nullArrayNamesOf(block, input, needs, settled);
  const losses = [...names].flatMap(([key, column]) => {
    const expressions = columnOf(input.shape, key)?.expressions ?? [];
    const [risk, flow] = [riskOfColumn(semantics, input, key), flowOf(key)];
    const mayNestNull = risk === 'if-view' && !semantics.types.ofColumn(input, key) && flow.isGrouped();
    const nested = nestedArraysOf(semantics, { expressions, flow });
    for (const { doubtfulField: field } of nested)
      if (field) nullArrayNames.push(flow.isReadWhole() || flow.mayBeRenamed() || /\W/.test(field) ? ANY_NAME : field);
    const unwatched = nested.filter(({ doubtfulField }) => !doubtfulField);
    return arrayLossesOf(semantics, { column, expressions, risk, flow }, unwatched).map((loss) => ({ ...loss, mayNestNull }));
  });
  return { losses, nullArrayNames };
}

/** Once staging has applied `x IS NOT NULL`, it is true of every row that is left. */
export function settledTests(filters: Filter[]): Node[] {
  return filters.flatMap(({ node }) => (node ? unparenthesized(node) : [])).filter((test) => test.kind === 'is' && test.negated);
}
