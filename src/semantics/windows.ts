import type { Select, Window } from '../syntax/tree';

/** A window and the named ones that it builds on, whose clauses it has too. */
export function windowChainOf({ windows }: Select, over: Window): Window[] {
  const chain = new Set([over]);
  for (const { base } of chain) for (const named of windows) if (base && named.name?.key === base.key) chain.add(named);
  return [...chain];
}
