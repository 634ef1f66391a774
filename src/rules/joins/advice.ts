import { memoized } from '../../format/collections';
import type { RewriteName } from '../../rewrites';
import { bestAt, type Draft } from '../../rewrites/attempts';
import { startOf } from '../../semantics/joins/sites';
import { rightOf, type ScopedJoin } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { isGeneratedName, mayHaveGeneratedNames } from '../../syntax/generated';
import { findAll } from '../../syntax/walk';

/** A rewrite analyzes its whole statement, so trying one at every join of a huge statement would delay the findings. */
export const MOST_TRIED = 10;
const joinsTried = memoized<Semantics, Set<ScopedJoin>>(() => new Set());

/** Returns a sentence that names the best rewrite of a join, or undefined if no rewrite applies. */
export function pointerToRewrite(semantics: Semantics, join: ScopedJoin, names: RewriteName[] = []): string | undefined {
  const tried = joinsTried(semantics).add(join);
  if (tried.size > MOST_TRIED) return 'Look for a quick fix, or run `bqopt rewrite --list`.';
  const best = bestAt(semantics, startOf(join), names);
  return best && pointerTo(best);
}

export function pointerTo({ title, name }: Draft): string {
  return `Take the quick fix “${title}”, or run \`bqopt rewrite --use ${name}\`.`;
}

/** Whether a rewrite wrote a join, or added to its condition. */
export function isRewritten(semantics: Semantics, join: ScopedJoin): boolean {
  if (!mayHaveGeneratedNames(semantics.script)) return false;
  const inputs = rightOf(join);
  const conditions = [
    join.node.on ?? [],
    ...inputs.flatMap((input) => semantics.conditionsOn(input).map(({ node }) => node)),
  ].flat();
  const names = [
    ...conditions.flatMap((condition) => findAll(condition, 'name')),
    ...join.using.map(({ name }) => name),
    ...inputs.flatMap(({ alias }) => alias ?? []),
  ];
  return names.some(({ value }) => isGeneratedName(value));
}
