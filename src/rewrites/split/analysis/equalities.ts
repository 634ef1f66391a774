import { memoized, once, weaklyMemoized } from '../../../format/collections';
import { equalitiesIn } from '../../../semantics/joins/comparisons';
import { nullingJoin } from '../../../semantics/scope/conditions';
import {
  ownerAfterFullJoin,
  soleOwner,
  type Input,
  type Owner,
  type Scope,
  type ScopedJoin,
} from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { columnSignature, fieldsOf } from '../../../semantics/statement-index';
import type { SqlType } from '../../../semantics/types/type';
import type { Fragment } from '../../../syntax/fragment';
import { unparenthesized } from '../../../syntax/predicates';
import { quoteName } from '../../../syntax/quoting';
import type { Expression, Name } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import type { Block } from './block';

/** A column of one input, or an expression over its columns, that a join compares. */
export interface Key {
  input: Input;
  /** How to write it in a query over that input alone. */
  text: Fragment;
  signature: string;
  type?: SqlType;
}

export interface Equality {
  /** A side has several keys where it is the first of them that is not NULL, as after a `FULL JOIN`. */
  sides: [Key[], Key[]];
  /** The join whose `ON` or `USING` contains the equality. Undefined for an equality in `WHERE`. */
  join?: ScopedJoin;
  /**
   * The equality of the `FULL JOIN … USING` whose merged column is the first side. That side has all its keys, but lists
   * only the first, because a chain would repeat them at every join.
   */
  earlier?: Equality;
}

export function equalitiesOf(block: Block, scope: Scope): Equality[] {
  return equalitiesByScope(block)(scope);
}

const equalitiesByScope = memoized((block: Block) => weaklyMemoized((scope: Scope) => findEqualities(block, scope)));

function findEqualities(block: Block, scope: Scope): Equality[] {
  const { semantics } = block;
  const written = equalitiesIn(scope).map(({ first, second, join }): Equality => ({
    sides: [keysOf(block, first, join), keysOf(block, second, join)],
    join,
  }));
  const isUsable = ({ sides }: Equality): boolean =>
    sides.every((keys) => keys.length > 0 && keys.every(({ input }) => input.scope === scope && input.kind !== 'array'));
  const merged = new Map<Owner, { name: Name; equality: Equality }>();
  const implied = scope.joins.flatMap((join) =>
    join.using.flatMap((column) => {
      const { name, left, right } = column;
      // The script spells each key as its `USING` does.
      const before = merged.get(left);
      const earlier = before?.name.value === name.value ? before.equality : undefined;
      const leftKeys = columnKeys(semantics, earlier ? { ...left, inputs: left.inputs.slice(0, 1) } : left, name);
      const equality: Equality = { sides: [leftKeys, columnKeys(semantics, right, name)], join, earlier };
      if (!isUsable(equality)) return [];
      if (join.node.type === 'FULL') merged.set(ownerAfterFullJoin(column), { name, equality });
      return equality;
    }),
  );
  return [...implied, ...written.filter(isUsable)];
}

/** The keys that an equality lists. Each key of a scope is listed by at least one equality. */
export function listedKeysOf({ sides: [first, second] }: Equality): Key[] {
  return first.concat(second);
}

export function allKeysOf(equality: Equality): Key[] {
  const sides: Key[][] = [];
  let first = equality;
  for (; first.earlier; first = first.earlier) sides.push(first.sides[1]);
  return listedKeysOf(first).concat(sides.reverse().flat());
}

/** Returns a test of whether all the keys of an equality pass. It does not test the start of a chain again at each join. */
export function testOfAllKeys(passes: (key: Key) => boolean): (equality: Equality) => boolean {
  const passed = new Set<Equality>();
  return (equality) => {
    for (let next: Equality | undefined = equality; next && !passed.has(next); next = next.earlier)
      if (!listedKeysOf(next).every(passes)) return false;
    passed.add(equality);
    return true;
  };
}

export function columnKeys(semantics: Semantics, { inputs, certain }: Owner, { key, value }: Pick<Name, 'key' | 'value'>): Key[] {
  const known = knownKeys(semantics);
  return (certain ? inputs : []).map((input) =>
    once(known(input), value, () => ({
      input,
      text: [[semantics.qualifierOf(input) ?? [], value].flat().map(quoteName).join('.')],
      signature: columnSignature(String(input.node.start), key),
      type: semantics.types.ofColumn(input, key),
    })),
  );
}

/** Equalities that compare the same column share its key. */
const knownKeys = memoized<Semantics, (input: Input) => Map<string, Key>>(() => weaklyMemoized(() => new Map<string, Key>()));

function keysOf(block: Block, expression: Expression, join: ScopedJoin | undefined): Key[] {
  const { semantics } = block;
  const inner = unparenthesized(expression);
  const use = semantics.useOf(inner);
  if (use?.kind === 'column' && fieldsOf(use).length === 0) return columnKeys(semantics, block.ownerOf(use), use.name);

  const owners = new Set(block.outwardUses(inner).map((outward) => soleOwner(block.ownerOf(outward))));
  const [input] = owners;
  if (owners.size > 1) {
    const alternatives = coalesced(inner).map((arg) => (semantics.useOf(arg) ? keysOf(block, arg, join) : []));
    return alternatives.every((keys) => keys.length > 0) ? alternatives.flat() : [];
  }
  const isRepeatable = semantics.isRepeatable(inner) && findAll(inner, 'subquery').length === 0;
  // An expression such as `IFNULL(b.k, 0)` has a value even where an outer join found no row of `b`.
  if (!input || !isRepeatable || (!use && nullingJoin(input, join))) return [];
  const text = inner.kind === 'path' || inner.kind === 'call' ? [inner] : ['(', inner, ')'];
  return [{ input, text, signature: semantics.signatureOf(inner), type: semantics.types.of(inner) }];
}

function coalesced(expression: Expression): Expression[] {
  const inner = unparenthesized(expression);
  return inner.kind === 'call' && ['COALESCE', 'IFNULL'].includes(inner.name) ? inner.args.flatMap(coalesced) : [inner];
}
