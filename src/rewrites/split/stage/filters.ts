import { groupedBy, weaklyMemoized } from '../../../format/collections';
import { boundOf, boundOn, signatureOfBound, type Bound } from '../../../semantics/filters/bounds';
import { carried, needsDate, raisesOn } from '../../../semantics/filters/carrying';
import type { InheritedBound } from '../../../semantics/filters/certain';
import { rejectsNull } from '../../../semantics/filters/null-rejection';
import { ctesReadBy } from '../../../semantics/readers';
import { conditionsOf, nullingJoin, survivesFailing, type Condition } from '../../../semantics/scope/conditions';
import { columnOf, isPseudoColumn, soleOwner, type Input, type NameUse, type Scope } from '../../../semantics/scope/model';
import { fieldsOf } from '../../../semantics/statement-index';
import { supertypeOf } from '../../../semantics/types/supertype';
import { MOMENTS, type SqlType } from '../../../semantics/types/type';
import type { Fragment } from '../../../syntax/fragment';
import { contains } from '../../../syntax/range';
import type { Expression } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { writerFor } from '../../rewrite';
import type { Block } from '../analysis/block';
import { columnKeys, equalitiesOf, type Key } from '../analysis/equalities';
import type { Reads } from './reads';
import { mayCopyHistory } from './unassigned';

/** A condition that staging applies to one input. Unless it is moved, the loop also keeps it as written. */
export interface Filter {
  input: Input;
  text: Fragment;
  /** Equal for the same filter on two aliases of one table. */
  signature: string;
  /** The user's own condition. Undefined for a filter that was copied from another input. */
  node?: Expression;
  /** What the script must check at run time before it can apply the filter. */
  checks: KeyCheck[];
  /** The variables of a carried filter that an unknown column of its new input could hide. */
  variables?: NameUse[];
  /** The loop cannot repeat it: it reads a pseudo-column, or calls a function that may not answer twice alike. */
  isMoved: boolean;
}

/** A run-time check for a copied filter, which is wrong if its key is text, a key has a collation, or the keys differ in type. */
export interface KeyCheck {
  kind: 'text' | 'collation' | 'types';
  keys: Key[];
}

/** A bound known to hold for a key, written with one of its operands. */
interface BoundKey {
  bound: Bound;
  operand: Expression;
  key: Pick<Key, 'signature'>;
}

/** A bound that would hold for an input's key too, if the types were known to be alike. */
export interface Uncarried {
  bound: Bound;
  input: Input;
  types: (SqlType | undefined)[];
  /** What else prevents copying it: it could raise an error, or the input has a name that hides one of its variables. */
  obstacle?: 'error' | 'variable';
}

export function filtersOf(
  block: Block,
  reads: Reads,
  inherited: InheritedBound[],
): { filters: Filter[]; uncarried: Uncarried[] } {
  const scopes = new Set(reads.inputs.map(({ scope }) => scope).filter(({ node }) => node.kind === 'select'));
  const uncarried: Uncarried[] = [];
  const filters = [...scopes].flatMap((scope) =>
    filtersInScope(block, reads, scope, scope === block.scope ? inherited : [], uncarried),
  );
  const isStaged = ({ input }: { input: Input }): boolean => reads.isStaged(input);
  const staged = filters.filter(isStaged);
  // The aliases of a self-join may share one alias's filters.
  const bySignature = groupedBy(staged, ({ signature }) => signature);
  const checksIn = weaklyMemoized((alike: Filter[]) => alike.flatMap(({ checks }) => checks));
  const checksOf = ({ signature }: Filter): KeyCheck[] => checksIn(bySignature.get(signature) ?? []);
  return { filters: staged.map((filter) => ({ ...filter, checks: checksOf(filter) })), uncarried: uncarried.filter(isStaged) };
}

function filtersInScope(block: Block, reads: Reads, scope: Scope, inherited: InheritedBound[], uncarried: Uncarried[]): Filter[] {
  const { semantics } = block;
  const filters = conditionsOf(scope).flatMap((condition) => ownFilter(block, reads, scope, condition) ?? []);
  const idOf = (input: Input, signature: string): string => `${input.node.start} ${signature}`;
  const known = new Set(filters.map(({ input, signature }) => idOf(input, signature)));
  const filtered = new Set(filters.map(({ input }) => input));
  const bounded: BoundKey[] = [];
  const add = (bound: Bound, operand: Expression, key: Key, checks: KeyCheck[]): void => {
    const signature = signatureOfBound(semantics, bound)
      .replaceAll(semantics.signatureOf(operand), () => key.signature)
      .replaceAll(`#${key.input.node.start}.`, '#.');
    if (known.has(idOf(key.input, signature))) return;
    const used = semantics.usesIn(bound.node).filter(({ kind }) => kind === 'variable');
    if (used.some(({ name }) => mayHide(block, key.input, name.key))) {
      uncarried.push({ bound, input: key.input, types: [key.type], obstacle: 'variable' });
      return;
    }
    const [text, variables] = [boundOn(semantics, bound, operand, key.text), key.input.shape.unknownRuns > 0 ? used : []];
    filters.push({ input: key.input, text, signature, isMoved: false, checks, variables });
    known.add(idOf(key.input, signature));
    filtered.add(key.input);
    bounded.push({ bound, operand, key });
  };
  const carry = (
    bound: Bound,
    operand: Expression,
    to: Key,
    equal: Key[],
    types: Uncarried['types'],
    checks: KeyCheck[],
  ): void => {
    const holds = equal.length === 1 ? 'yes' : carried(semantics, bound, operand, types);
    const canCheck = holds !== 'yes' && canReadTogether(block, reads, equal);
    const collation: KeyCheck = canCheck ? { kind: 'collation', keys: equal } : { kind: 'text', keys: [to] };
    const left = { bound, input: to.input, types };
    // A parameter says nothing of the keys' types. Checking them is better than refusing the split.
    const isWorthCheck = canCheck && bound.constants.every(({ kind }) => kind === 'parameter');
    if (holds === 'yes') add(bound, operand, to, checks);
    else if (holds === 'uncollated') add(bound, operand, to, [...checks, collation]);
    else if (holds === 'unknown' && isWorthCheck && mayCopyHistory(block, filtered, left))
      add(bound, operand, to, [...checks, { kind: 'types', keys: equal }, ...(types.some(Boolean) ? [] : [collation])]);
    else if (holds === 'unknown') uncarried.push(left);
  };
  const carryAcross = (bound: Bound, operand: Expression, from: Key, to: Key): void => {
    const types = [from.type, to.type];
    const risk = raisesOn(semantics, bound, operand);
    // Only a date or a time picks partitions from under a function.
    if (risk !== 'none' && types.some((type) => type && !MOMENTS.includes(type.name))) return;
    if (risk === 'any') uncarried.push({ bound, input: to.input, types, obstacle: 'error' });
    else if (needsDate(semantics, bound, operand, types)) add(bound, operand, asDate(block, to), []);
    else
      carry(bound, operand, to, [from, to], types, risk === 'text' && !types.some(Boolean) ? [{ kind: 'text', keys: [to] }] : []);
  };
  const boundIn = (node: Expression): Bound | undefined =>
    boundOf(semantics, node, (use) => block.ownerOf(use).inputs.length === 0);

  for (const { node } of filters) {
    const bound = node && boundIn(node);
    for (const operand of bound?.operands ?? [])
      if (bound) bounded.push({ bound, operand, key: { signature: semantics.signatureOf(operand) } });
  }
  // After `FULL JOIN … USING (day)`, a bound on `day` holds for both sides.
  const onMerged = conditionsOf(scope).flatMap(({ node, join }) => {
    const bound = join ? undefined : boundIn(node);
    return bound && bound.use.owner.inputs.length > 1 && fieldsOf(bound.use).length === 0
      ? [{ bound, column: bound.use.name, owner: bound.use.owner }]
      : [];
  });
  for (const { bound, column, owner } of [...onMerged, ...inherited]) {
    const keys = columnKeys(semantics, owner, column);
    const types = [supertypeOf(keys), ...keys.map(({ type }) => type)];
    for (const key of keys) {
      const mayBeText = bound.isForDatesOnly && bound.through.length === 0 && !MOMENTS.includes(key.type?.name ?? '');
      carry(bound, bound.use.path, key, keys, types, mayBeText ? [{ kind: 'text', keys: [key] }] : []);
    }
  }

  // A row whose key is out of bounds can match only rows that staging has already left out.
  const links = equalitiesOf(block, scope).flatMap(({ sides: [[left, ...moreLeft], [right, ...moreRight]], join, earlier }) =>
    left && right && !earlier && moreLeft.length + moreRight.length === 0
      ? [
          { from: left, to: right, join },
          { from: right, to: left, join },
        ]
      : [],
  );
  const linksFrom = groupedBy(links, ({ from }) => from.signature);
  for (const { bound, operand, key } of bounded) {
    for (const { from, to, join } of linksFrom.get(key.signature) ?? []) {
      const follows = from.input !== to.input && !survivesFailing(to.input, join);
      if (follows) carryAcross(bound, operand, from, to);
    }
  }
  return filters;
}

/**
 * A column or an alias hides a variable of the same name. The script checks unknown columns of the block's inputs at run
 * time.
 */
function mayHide({ scope }: Block, input: Input, key: string): boolean {
  const isOpen = input.shape.unknownRuns > 0;
  if (input.alias?.key === key || (isOpen && input.scope !== scope)) return true;
  return (isOpen ? scope.inputs : [input]).some(({ shape }) => columnOf(shape, key));
}

/** Whether one statement can read these keys, under one `WITH`. */
function canReadTogether({ semantics }: Block, reads: Reads, keys: Key[]): boolean {
  const names = ctesReadBy(
    semantics,
    keys.map(({ input }) => input.node),
  ).map(({ name }) => name.key);
  return keys.every(({ input }) => reads.isStaged(input)) && new Set(names).size === names.length;
}

function asDate({ semantics }: Block, { input, text, signature }: Key): Key {
  return { input, text: [writerFor(semantics).keyword('DATE('), ...text, ')'], signature: `DATE(${signature})` };
}

function ownFilter(block: Block, reads: Reads, scope: Scope, { node, join }: Condition): Filter | undefined {
  const { semantics } = block;
  const uses = block.outwardUses(node);
  const [input, ...others] = new Set(uses.map((use) => soleOwner(block.ownerOf(use))));
  if (input?.scope !== scope || others.length > 0 || survivesFailing(input, join) || block.semantics.hasRandom(node))
    return undefined;
  if (semantics.inputsIn(node).some((inner) => reads.isStaged(inner) || (inner.cte && contains(block.range, inner.cte))))
    return undefined;

  // Without its failing rows an outer join makes NULL rows instead, which the condition must also reject.
  const isExact = nullingJoin(input, join) === undefined;
  const isOpaque = findAll(node, 'call').some((call) => semantics.traitsOf(call).isOpaque);
  if (!isExact && (isOpaque || !rejectsNull(semantics, node))) return undefined;
  const isMoved = isExact && (isOpaque || uses.some(({ name }) => isPseudoColumn(name.key)));
  const signature = semantics.signatureOf(node, (owner) => (owner === input ? '' : String(owner.node.start)));
  return { input, node, text: node.kind === 'logical' ? ['(', node, ')'] : [node], signature, isMoved, checks: [] };
}
