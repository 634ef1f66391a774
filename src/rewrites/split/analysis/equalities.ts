import type { ColumnMetadata } from '../../../catalog/metadata';
import { unparenthesized } from '../../../syntax/predicates';
import { conditionsOf, nullingJoin } from '../../../semantics/scope/conditions';
import { columnOf, soleOwner, type Input, type Owner, type Scope, type ScopedJoin } from '../../../semantics/scope/model';
import { metadataOf } from '../../../semantics/scope/shapes';
import type { Expression, Name } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { quoteName, type Fragment } from '../../../syntax/fragment';
import type { Block } from './block';
import { traitsOfCall } from './calls';
import { columnSignature, fieldsOf } from '../../../semantics/statement-index';

/** A column of one input, or an expression over its columns, that a join compares. */
export interface Key {
  input: Input;
  /** How to write it in a query over that input alone. */
  text: Fragment;
  signature: string;
  metadata?: ColumnMetadata;
}

export interface Equality {
  /** A side has several keys where it is the first of them that is not NULL, as after a `FULL JOIN`. */
  sides: [Key[], Key[]];
  /** The join whose `ON` or `USING` holds it. Absent in `WHERE`. */
  join?: ScopedJoin;
}

export function equalitiesOf(block: Block, scope: Scope): Equality[] {
  const written = conditionsOf(scope).flatMap(({ node, join }): Equality[] => {
    const inner = unparenthesized(node);
    if (inner.kind !== 'binary' || inner.operator !== '=') return [];
    return [{ sides: [keysOf(block, inner.left, join), keysOf(block, inner.right, join)], join }];
  });
  const implied = scope.joins.flatMap((join) =>
    join.using.map(({ name, left, right }): Equality => ({ sides: [columnKeys(left, name), columnKeys(right, name)], join })),
  );
  return [...implied, ...written].filter(({ sides }) =>
    sides.every((keys) => keys.length > 0 && keys.every(({ input }) => input.scope === scope && input.kind !== 'array')),
  );
}

export function columnKeys({ inputs, certain }: Owner, { key, value }: Pick<Name, 'key' | 'value'>): Key[] {
  return (certain ? inputs : []).map((input) => ({
    input,
    text: [[input.alias?.value ?? [], value].flat().map(quoteName).join('.')],
    signature: columnSignature(String(input.node.start), key),
    metadata: columnOf(input.shape, key)?.metadata,
  }));
}

export function haveOneType(keys: Key[]): boolean {
  const type = keys[0]?.metadata?.type;
  return keys.every(
    ({ metadata }) => metadata !== undefined && metadata.type === type && !metadata.collation && !metadata.repeated,
  );
}

function keysOf(block: Block, expression: Expression, join: ScopedJoin | undefined): Key[] {
  const { semantics } = block;
  const inner = unparenthesized(expression);
  const use = semantics.useOf(inner);
  if (use?.kind === 'column' && fieldsOf(use).length === 0) return columnKeys(block.ownerOf(use), use.name);

  const owners = new Set(block.outwardUses(inner).map((outward) => soleOwner(block.ownerOf(outward))));
  const [input] = owners;
  if (owners.size > 1) {
    const alternatives = coalesced(inner).map((arg) => (semantics.useOf(arg) ? keysOf(block, arg, join) : []));
    return alternatives.every((keys) => keys.length > 0) ? alternatives.flat() : [];
  }
  const isRepeatable =
    !block.hasRandom(inner) &&
    findAll(inner, 'subquery').length === 0 &&
    findAll(inner, 'call').every((call) => !traitsOfCall(call, semantics.script).isOpaque);
  // An expression such as `IFNULL(b.k, 0)` has a value even where an outer join found no row of `b`.
  if (!input || !isRepeatable || (!use && nullingJoin(input, join))) return [];
  const text = inner.kind === 'path' || inner.kind === 'call' ? [inner] : ['(', inner, ')'];
  return [{ input, text, signature: semantics.signatureOf(inner), metadata: metadataOf(inner, semantics.resolution) }];
}

function coalesced(expression: Expression): Expression[] {
  const inner = unparenthesized(expression);
  return inner.kind === 'call' && ['COALESCE', 'IFNULL'].includes(inner.name) ? inner.args.flatMap(coalesced) : [inner];
}
