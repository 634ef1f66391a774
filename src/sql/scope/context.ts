import type { Catalog } from '../../catalog/facts';
import type { Cte, Node } from '../tree';
import type { View } from './lookup';
import type { Resolution, Scope } from './model';

/** What resolving a part of a statement needs from the parts around it. */
export interface Context {
  resolution: Resolution;
  catalog: Catalog;
  variables: ReadonlySet<string>;
  ctes?: CteLevel;
  view?: View;
}

/** The CTEs of one `WITH` that are visible so far, by lower-case name. */
export interface CteLevel {
  byName: Map<string, Cte>;
  outer?: CteLevel;
}

export function cteNamed(name: string, innermost: CteLevel | undefined): Cte | undefined {
  for (let level = innermost; level; level = level.outer) {
    const cte = level.byName.get(name.toLowerCase());
    if (cte) return cte;
  }
  return undefined;
}

export function emptyScope(node: Node): Scope {
  return { node, inputs: [], joins: [], filters: [] };
}
