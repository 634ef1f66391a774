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

export type InputTraits = Omit<Input, 'node' | 'scope' | 'index'>;

export function addInput(scope: Scope, node: Input['node'], traits: InputTraits, alias = traits.alias): void {
  const { kind, shape, query, cte, metadata, array } = traits;
  // Every rule reads inputs, and V8 reads objects much faster when they all have the same fields.
  const input: Input = { kind, node, scope, index: scope.inputs.length, alias, shape, query, cte, metadata, array };
  scope.inputs.push(input);
  if (alias) addTo(scope.named, alias.key, input);
}

export function withView({ resolution, catalog, variables, ctes }: Context, view: View | undefined): Context {
  return { resolution, catalog, variables, ctes, view };
}
