import { CLOCK_FUNCTIONS } from '../functions';
import type { Item, Name, Path } from '../../syntax/tree';
import {
  ownerAfterJoin,
  isPseudoColumn,
  soleOwner,
  type Input,
  type NameUse,
  type Owner,
  type Resolution,
  type Scope,
  type ScopedJoin,
} from './model';
import { firstInputWith, joinsThatMayUse } from './scope-index';

const CLOCK_NAMES = new Set([...CLOCK_FUNCTIONS.keys()].map((name) => name.toLowerCase()));

/** The visible variables, in lower case. */
export type Variables = Pick<ReadonlySet<string>, 'has'>;

/** The names that an expression can see: some inputs of one scope, then whatever surrounds it. */
export interface View {
  scope: Scope;
  start: number;
  end: number;
  outer?: View;
  /** The select list's names, in the clauses that see them. */
  aliases?: Map<string, Item>;
  /** Parameters of a lambda or variables of a `WITH` expression. */
  locals?: Pick<ReadonlySet<string>, 'has'>;
  /** Its inputs that may have more columns than are known. All the names that only they may have share this list. */
  openInputs?: Input[];
}

export function viewOf(scope: Scope, outer: View | undefined, start = 0, end = scope.inputs.length): View {
  return { scope, start, end, outer, aliases: undefined, locals: undefined, openInputs: undefined };
}

/** Returns undefined for a local name, which belongs to no input. */
export function lookUp(path: Path, innermost: View | undefined, variables: Variables): NameUse | undefined {
  const name = path.parts[0];
  const second = path.parts.length > 1 ? path.parts[1] : undefined;
  let candidates: Input[] = [];
  for (let view = innermost; view; view = view.outer) {
    if (view.locals?.has(name.key)) return undefined;
    const input = inputNamed(name.key, view);
    const item = view.aliases?.get(name.key);
    if (item && !(input && second))
      return { kind: 'alias', path, name, item, owner: { inputs: candidates, certain: candidates.length === 0 } };
    if (input) return { kind: second ? 'column' : 'row', path, name: second ?? name, owner: { inputs: [input], certain: true } };

    const { owner, isKnown } = ownerIn(view, name);
    if (isKnown && candidates.length === 0) return { kind: 'column', path, name, owner };
    candidates = candidates.length === 0 ? owner.inputs : candidates.concat(owner.inputs);
    if (isKnown) return { kind: 'column', path, name, owner: { inputs: candidates, certain: false } };
  }
  if (!second && CLOCK_NAMES.has(name.key)) return { kind: 'clock', path, name, owner: { inputs: [], certain: true } };
  if (variables.has(name.key)) return { kind: 'variable', path, name, owner: { inputs: candidates, certain: false } };
  // Saved table metadata can be older than the table, so a name that they lack may still be its column.
  const inputs = candidates.length > 0 ? candidates : describedInputsIn(innermost);
  return { kind: inputs.length > 0 ? 'column' : 'variable', path, name, owner: { inputs, certain: inputs.length === 1 } };
}

function inputsOf({ scope, start, end }: View): Input[] {
  return scope.inputs.slice(start, end);
}

function describedInputsIn(view: View | undefined): Input[] {
  return view ? [...inputsOf(view).filter(({ metadata }) => metadata), ...describedInputsIn(view.outer)] : [];
}

export function inputNamed(key: string, { scope, start, end }: View): Input | undefined {
  return scope.named.get(key)?.findLast(({ index }) => index >= start && index < end);
}

/** Finds the visible input that an unqualified name belongs to. `isKnown` is true if one of them certainly has the column. */
export function ownerIn(view: View, { key }: Pick<Name, 'key'>): { owner: Owner; isKnown: boolean } {
  const merged = mergedOwner(view, key);
  if (merged) return { owner: merged, isKnown: true };
  const holder = firstInputWith(key, view.scope, view.start, view.end);
  if (holder) return { owner: { inputs: [holder], certain: true }, isKnown: true };
  const possible = isPseudoColumn(key)
    ? inputsOf(view).filter((input) => mayHavePseudoColumn(input, key))
    : (view.openInputs ??= inputsOf(view).filter(({ shape }) => shape.unknownRuns > 0));
  return { owner: { inputs: possible, certain: possible.length === 1 }, isKnown: false };
}

function mergedOwner({ scope, start, end }: View, key: string): Owner | undefined {
  const joins = joinsThatMayUse(key, scope);
  for (let index = joins.length - 1; index >= 0; index--) {
    const join = joins[index] as ScopedJoin;
    if (join.end <= start) break;
    const column = join.start >= start && join.end <= end ? join.using.find(({ name }) => name.key === key) : undefined;
    if (column) return ownerAfterJoin(join.node, column);
  }
  return undefined;
}

function mayHavePseudoColumn({ kind, node }: Input, key: string): boolean {
  if (kind !== 'table' || node.kind !== 'table') return false;
  return key !== '_table_suffix' || node.name.template !== undefined || node.name.parts.at(-1)?.endsWith('*') === true;
}

/** If `a.x` appears, a bare `x` also belongs to `a`. If another input had it too, BigQuery would reject it as ambiguous. */
export function narrowByQualifiedUses({ uses, scopes }: Resolution): void {
  // In most statements every name has a certain owner already.
  if (
    !scopes.some(({ joins }) => joins.some(({ using }) => using.length > 0)) &&
    [...uses.values()].every(({ owner }) => owner.certain)
  )
    return;
  const holdersByColumn = new Map<string, Set<Input>>();
  for (const { kind, owner, name } of uses.values()) {
    const input = kind === 'column' ? soleOwner(owner) : undefined;
    if (input) holdersByColumn.set(name.key, (holdersByColumn.get(name.key) ?? new Set<Input>()).add(input));
  }
  const narrow = (owner: Owner, { key }: Name): boolean => {
    const holders = holdersByColumn.get(key);
    if (!holders) return false;
    const innermost = owner.inputs[0]?.scope;
    const [input, another] = owner.inputs.filter((candidate) => candidate.scope === innermost && holders.has(candidate));
    if (input && !another) Object.assign(owner, { inputs: [input], certain: true });
    return owner.certain;
  };
  const merged = new Set<string>();
  for (const { name, left, right } of scopes.flatMap((scope) => scope.joins).flatMap((join) => join.using)) {
    if (!merged.has(name.key)) [left, right].filter((side) => !side.certain).forEach((side) => narrow(side, name));
    merged.add(name.key);
  }
  for (const use of uses.values()) {
    if (!use.owner.certain && !merged.has(use.name.key) && narrow(use.owner, use.name))
      Object.assign(use, { kind: 'column', item: undefined });
  }
}
