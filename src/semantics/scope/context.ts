import type { Catalog } from '../../catalog/metadata';
import { addTo } from '../../format/collections';
import type { Cte, Node } from '../../syntax/tree';
import type { Variables, View } from './lookup';
import type { Input, Resolution, Scope } from './model';

/** What resolving a part of a statement needs from the parts around it. */
export interface Context {
  resolution: Resolution;
  catalog: Catalog;
  variables: Variables;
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
  return { node, inputs: [], named: new Map(), joins: [], filters: [] };
}

export function addInput(scope: Scope, traits: Omit<Input, 'scope' | 'index'>): void {
  const input = { ...traits, scope, index: scope.inputs.length };
  const { alias } = input;
  scope.inputs.push(input);
  if (alias) addTo(scope.named, alias.key, input);
}
