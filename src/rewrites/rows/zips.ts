import { soleOwner, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import { contains, type Range } from '../../syntax/range';
import type { Expression, Name } from '../../syntax/tree';

/** An array of which only the element at an earlier array's offset is kept. */
export interface Follower {
  input: Input;
  array: Expression;
  offset: Name;
  join: ScopedJoin;
  leader: Input;
  /** This array's offset minus the leader's offset. */
  shift: number;
  /** The equality of the offsets. `USING` has none. */
  term?: Expression;
  /** Whether a row with no such element stays. */
  isOuter: boolean;
}

/** The arrays of one `FROM` that are matched by offset. Its range is that of the first follower. */
export interface Zip extends Range {
  scope: SelectScope;
  followers: [Follower, ...Follower[]];
}

export function offsetOf({ node }: Input): Name | undefined {
  return 'offset' in node ? node.offset : undefined;
}

export function zipsIn(semantics: Semantics): Zip[] {
  return semantics.selects.flatMap((scope) => {
    if (scope.inputs.filter(offsetOf).length < 2) return [];
    const [first, ...others] = scope.joins.flatMap((join) => followerAt(semantics, scope, join) ?? []);
    return first ? { start: first.input.node.start, end: first.input.node.end, scope, followers: [first, ...others] } : [];
  });
}

function followerAt(semantics: Semantics, scope: SelectScope, join: ScopedJoin): Follower | undefined {
  const { type, on, right } = join.node;
  const input = scope.inputs[join.middle];
  const offset = input && offsetOf(input);
  if (!input?.array || !offset || input.node !== right || /RIGHT|FULL/.test(type)) return undefined;
  const found = { input, array: input.array, offset, join };
  const [using, another] = join.using;
  if (using) {
    const leader = soleOwner(using.left);
    const isByOffset = !another && using.name.key === offset.key && leader && offsetOf(leader)?.key === offset.key;
    return isByOffset ? { ...found, leader, shift: 0, isOuter: type === 'LEFT' } : undefined;
  }
  const later = scope.joins.filter(({ node }) => node.start > join.node.start);
  // A later condition can be applied here, unless a join in between replaces the rows that it drops with NULLs.
  const isDirect = join.start === 0 && later.every(({ start, node }) => start === 0 && !/RIGHT|FULL/.test(node.type));
  const filters = isDirect ? [scope.node.where, ...later.map(({ node }) => (node.type === 'INNER' ? node.on : undefined))] : [];
  for (const term of [on, ...filters].flatMap((clause) => termsOf(clause, 'AND'))) {
    const test = unparenthesized(term);
    const sides = test.kind === 'binary' && test.operator === '=' ? [test.left, test.right] : [];
    const positions = sides.flatMap((side) => positionIn(semantics, side) ?? []);
    const own = positions.find((each) => each.input === input);
    const other = positions.find((each) => each.input.scope === scope && each.input.index < input.index);
    if (!own || !other || other.input.index < join.start) continue;
    const isOuter = type === 'LEFT' && on !== undefined && contains(on, term);
    return { ...found, leader: other.input, shift: other.shift - own.shift, term, isOuter };
  }
  return undefined;
}

/** An array's offset, plus or minus a small number. */
function positionIn(semantics: Semantics, expression: Expression): { input: Input; shift: number } | undefined {
  const inner = unparenthesized(expression);
  const isShifted = inner.kind === 'binary' && /^[+-]$/.test(inner.operator) && /^\d{1,6}$/.test(semantics.textOf(inner.right));
  const use = semantics.useOf(isShifted ? inner.left : inner);
  const input = use?.kind === 'column' && use.path.parts.length === 1 ? soleOwner(use.owner) : undefined;
  if (!input || offsetOf(input)?.key !== use?.name.key) return undefined;
  return { input, shift: isShifted ? Number(inner.operator + semantics.textOf(inner.right)) : 0 };
}
