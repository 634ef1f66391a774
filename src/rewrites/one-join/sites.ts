import { memoized } from '../../format/collections';
import { soleOwner, type Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { termsOf } from '../../syntax/predicates';
import type { Range } from '../../syntax/range';
import type { Expression, Node, Table } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { equalitiesOf, type Equality } from '../joins/keys';
import { pairingsIn, sourceOf as sideOfValue, type Pairing } from '../joins/pairing';
import { repeatedIn, sourceOf } from '../one-pass/scans';

const MIN_JOINS = 2;

/** A join of a table or CTE on some keys, under a constant filter. */
export interface Lookup {
  pairing: Pairing;
  input: Input;
  table: Table;
  alias: string;
  on: Expression;
  keys: Equality[];
  /** The terms that test only this input's columns, by their signature. */
  filters: Map<string, Expression>;
}

/** Lookups in the same source by the same keys. The site's range is the first join's keywords and input. */
export interface RepeatedJoins extends Range {
  scope: SelectScope;
  lookups: [Lookup, ...Lookup[]];
}

export const repeatedJoinsIn = memoized((semantics: Semantics): RepeatedJoins[] => {
  const isRepeated = ({ inputs }: SelectScope): boolean =>
    inputs.length > MIN_JOINS && repeatedIn(inputs, sourceOf).some(({ length }) => length >= MIN_JOINS);
  const scopes = new Set(semantics.selects.filter(isRepeated));
  if (scopes.size === 0) return [];
  const lookups = pairingsIn(semantics).flatMap((pairing) => (scopes.has(pairing.scope) && lookupAt(semantics, pairing)) || []);
  return repeatedIn(lookups, (lookup) => kindOf(semantics, lookup)).flatMap((alike) => {
    const [{ pairing, table }] = alike;
    const filters = new Set(alike.map((lookup) => JSON.stringify([...lookup.filters.keys()].sort())));
    if (alike.length < MIN_JOINS || filters.size < 2) return [];
    return { start: pairing.start, end: table.end, scope: pairing.scope, lookups: alike };
  });
});

function lookupAt(semantics: Semantics, pairing: Pairing): Lookup | undefined {
  const { node, middle } = pairing.join;
  const { right: table, on, type } = node;
  const input = pairing.scope.inputs[middle];
  if (!on || (type !== 'LEFT' && type !== 'INNER') || table.kind !== 'table' || table.sample || table.systemTime)
    return undefined;
  const alias = input && (input.kind === 'table' || input.kind === 'cte') ? semantics.qualifierOf(input) : undefined;
  if (!input || !alias || findAll(on, 'subquery').length > 0 || !semantics.isRepeatable(on)) return undefined;
  const keys = equalitiesOf(semantics, pairing, termsOf(on, 'AND'));
  const filters = pairing.terms.filter(
    (term) =>
      sideOfValue(semantics, pairing, term) === 'right' &&
      semantics.isRepeatable(term) &&
      semantics.columnsIn(term).every(({ kind, owner }) => kind === 'column' && soleOwner(owner) === input),
  );
  // With a range or a similar condition, a key may have far more rows than match, and too many for an array.
  const comparesSides = (term: Expression): boolean =>
    sideOfValue(semantics, pairing, term) === 'mixed' &&
    semantics.ownersIn(term).has(input) &&
    !keys.some((key) => key.term === term);
  if (keys.length === 0 || filters.length === 0 || termsOf(on, 'AND').some(comparesSides)) return undefined;
  return {
    pairing,
    input,
    table,
    alias,
    on,
    keys,
    filters: new Map(filters.map((term) => [ownSignature(semantics, term), term])),
  };
}

/** Returns a signature that is the same for the same expression in two lookups. */
function ownSignature(semantics: Semantics, node: Node): string {
  return semantics.signatureOf(node, () => '');
}

function kindOf(semantics: Semantics, { pairing, input, keys }: Lookup): string {
  const { node } = pairing.join;
  const pairs = keys.map(({ left, right }) => `${semantics.signatureOf(left)} = ${ownSignature(semantics, right)}`);
  const chain = semantics.parentOf(node);
  return JSON.stringify([chain?.start, stretchesOf(pairing.scope).get(node), sourceOf(input), [...new Set(pairs)].sort()]);
}

/** A `RIGHT` or `FULL` join adds rows that an earlier lookup never saw, so each starts a new stretch. */
const stretchesOf = memoized(({ joins }: SelectScope) => {
  let stretch = 0;
  return new Map(joins.map(({ node }) => [node, node.type === 'RIGHT' || node.type === 'FULL' ? ++stretch : stretch]));
});
