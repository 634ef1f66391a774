import type { Cte } from '../../../syntax/tree';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';

/** Refuses CTEs that would mean something else under one `WITH` in a statement of their own. */
export function refuseUnmovable(block: Block, ctes: Cte[]): void {
  const { semantics } = block;
  const names = new Set<string>();
  for (const cte of ctes) {
    const name = (): string => semantics.quote(cte.name);
    const clause = semantics.parentOf(cte);
    if (clause?.kind === 'with' && clause.recursive) {
      refuse(
        'recursive-cte',
        `The join reads ${name()}, which is in a recursive CTE clause (\`WITH RECURSIVE\`). Store its rows in a table first.`,
      );
    }
    if (!block.isSelfContained(cte))
      refuse(
        'correlated-subquery',
        `The CTE ${name()} may depend on a row of the outer query, so the script cannot copy it to a temporary table. Qualify its columns.`,
      );
    if (names.has(cte.name.key)) refuse('ambiguous-name', `Two CTEs that the join reads are named ${name()}. Rename one.`);
    names.add(cte.name.key);
  }
}
