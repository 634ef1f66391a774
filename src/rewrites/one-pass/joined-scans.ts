import { groupKeysOf } from '../../semantics/grouping';
import { itemNamed } from '../../semantics/readers';
import { soleOwner, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { isBoolean, termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { scanAt, signatureIn, type Scan } from './scans';

/** A grouped scan that is an input of a chain of joins. */
export interface Member {
  scan: Scan;
  input: Input;
  /** Undefined for the first input. */
  join?: ScopedJoin;
  /** The earlier member whose keys this one is joined to. If undefined, it is joined to the same values as the first member. */
  parent?: Member;
}

export type Members = [Member, ...Member[]];

/** What a join equates each key of a member with, by the key's signature: an expression, or a name in `USING`. */
export type Partners = Map<string, { key: Expression; other?: Expression; using?: ScopedJoin['using'][number] }>;

/** Returns the groups of inputs that are scans of the same kind, and are joined on all of their grouping keys. */
export function membersIn(semantics: Semantics, scope: SelectScope): Members[] {
  const { from } = scope.node;
  if (from?.kind !== 'join-chain' || scope.inputs.length !== from.joins.length + 1) return [];
  const groups: Members[] = [];
  const open = new Map<string, Members>();
  for (const input of scope.inputs) {
    const join = scope.joins[input.index - 1];
    const scan = join?.node.natural ? undefined : scanAt(semantics, input);
    const member = scan?.isAggregated ? { scan, input, join } : undefined;
    const group = member && open.get(member.scan.kind);
    const follower = group && followerOf(semantics, group, member);
    // These joins fill the earlier inputs with NULLs. A later input that is merged into one of those would get the NULLs too.
    const fillsLeft = /^(RIGHT|FULL)$/.test(join?.node.type ?? '');
    if (fillsLeft) for (const [kind, other] of open) if (!follower || other !== group) open.delete(kind);
    if (follower) group.push(follower);
    else if (member && !fillsLeft) open.set(member.scan.kind, groups[groups.push([member]) - 1] as Members);
  }
  return groups.filter((group) => group.length > 1);
}

export function typeOf({ join }: Member): string {
  return join?.node.type ?? 'FIRST';
}

/** Returns undefined unless the condition is exactly one equality for each key. */
export function partnersOf(semantics: Semantics, { scan, input, join }: Member): Partners | undefined {
  const pairs = [
    ...(join?.using ?? []).map((using) => ({ key: keyNamed(semantics, scan, using.name.key), using })),
    ...termsOf(join?.node.on, 'AND').map((term) => {
      const test = unparenthesized(term);
      const sides = test.kind === 'binary' && test.operator === '=' ? [test.left, test.right] : [];
      const own = sides.findIndex((side) => keyAt(semantics, { scan, input }, side));
      const [side, other] = [sides[own], sides[1 - own]];
      const isApart = other && !semantics.ownersIn(other).has(input) && !semantics.hasRandom(other);
      return { key: side && isApart ? keyAt(semantics, { scan, input }, side) : undefined, other };
    }),
  ];
  const partners: Partners = new Map(
    pairs.flatMap(({ key, ...rest }) => (key ? [[signatureIn(semantics, key), { key, ...rest }]] : [])),
  );
  const coversKeys = scan.keys.every((key) => partners.has(signatureIn(semantics, key)));
  return coversKeys && partners.size === pairs.length ? partners : undefined;
}

function followerOf(semantics: Semantics, group: Members, member: Member): Member | undefined {
  const [lead] = group;
  if (member.scan.keys.length === 0) return [lead, member].every((each) => isOneRowAdded(semantics, each)) ? member : undefined;
  const partners = [...(partnersOf(semantics, member) ?? [])];
  const type = typeOf(member);
  if (partners.length === 0 || (type === 'FULL') !== (typeOf(group[1] ?? member) === 'FULL')) return undefined;
  const isKeyOf = (other: Member, value: Expression | undefined, signature: string): boolean => {
    const key = value && keyAt(semantics, other, value);
    return key !== undefined && signatureIn(semantics, key) === signature;
  };
  const isUsingKeyOf = (other: Member, name: string, signature: string): boolean => {
    const key = keyNamed(semantics, other.scan, name);
    return key !== undefined && signatureIn(semantics, key) === signature;
  };
  if (type === 'FULL') {
    const meetsAll = partners.every(([signature, { other, using }]) => {
      if (using) return group.every((each) => isUsingKeyOf(each, using.name.key, signature) && !each.join?.node.on);
      const call = other && unparenthesized(other);
      const values = call?.kind === 'call' && /^(COALESCE|IFNULL)$/.test(call.name) ? call.args : [other];
      return values.length === group.length && group.every((each) => values.some((value) => isKeyOf(each, value, signature)));
    });
    return meetsAll && member.input.index === group.length ? member : undefined;
  }
  if (type !== 'LEFT' && (type !== 'INNER' || typeOf(lead) === 'LEFT')) return undefined;
  const parent = group.find((each) =>
    partners.every(([signature, { other, using }]) =>
      using
        ? soleOwner(using.left) === each.input && isUsingKeyOf(each, using.name.key, signature)
        : isKeyOf(each, other, signature),
    ),
  );
  if (parent) return { ...member, parent };
  const anchors = partnersOf(semantics, lead);
  const sharesAnchor = partners.every(([signature, { other, using }]) => {
    const anchor = anchors?.get(signature);
    if (using) return anchor?.using?.name.key === using.name.key;
    return other && anchor?.other && semantics.signatureOf(other) === semantics.signatureOf(anchor.other);
  });
  return sharesAnchor ? member : undefined;
}

/** Whether a member always has exactly one row, which is joined to every other row. */
function isOneRowAdded(semantics: Semantics, { scan: { select }, join }: Member): boolean {
  const { on, using, type = 'CROSS' } = join?.node ?? {};
  const isAlwaysTrue = !on || isBoolean(semantics.script.text, on, true) || /^1\s*=\s*1$/.test(semantics.textOf(on));
  return !select.having && groupKeysOf(semantics, select).length === 0 && !using && isAlwaysTrue && !/^(RIGHT|FULL)$/.test(type);
}

function keyNamed(semantics: Semantics, { select, keys }: Scan, name: string): Expression | undefined {
  const expression = itemNamed(select, name)?.expression;
  return expression && keys.find((key) => signatureIn(semantics, key) === signatureIn(semantics, expression));
}

/** Returns the grouping key that an expression of the joining query refers to. */
function keyAt(semantics: Semantics, { scan, input }: Member, expression: Expression): Expression | undefined {
  const use = semantics.useOf(expression);
  const isColumn = use?.kind === 'column' && soleOwner(use.owner) === input && use.path.parts.at(-1) === use.name;
  return isColumn ? keyNamed(semantics, scan, use.name.key) : undefined;
}
