import { addTo, memoized } from '../../format/collections';
import { CLOCK_FUNCTIONS } from '../functions';
import { firstFrom } from '../../syntax/range';
import type { Item, Name, Path } from '../../syntax/tree';
import {
  columnOf,
  isPseudoColumn,
  soleOwner,
  type Input,
  type NameUse,
  type Owner,
  type Resolution,
  type Scope,
  type ScopedJoin,
} from './model';

const CLOCK_NAMES = new Set([...CLOCK_FUNCTIONS.keys()].map((name) => name.toLowerCase()));

/** Up to this many inputs, a search is faster than building an index. */
const FEW_INPUTS = 24;

interface ScopeIndex {
  inputsByColumn: Map<string, Input[]>;
  /** By each column of their `USING`. */
  joinsByKey: Map<string, ScopedJoin[]>;
  /** The inputs that may have more columns than are known. */
  open: Input[];
  /** How many of each are in the index. */
  inputs: number;
  joins: number;
}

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
}

export function viewOf(scope: Scope, outer: View | undefined, start = 0, end = scope.inputs.length): View {
  return { scope, start, end, outer, aliases: undefined, locals: undefined };
}

/** Returns undefined for a local name, which belongs to no input. */
export function lookUp(path: Path, innermost: View | undefined, variables: Variables): NameUse | undefined {
  const name = path.parts[0];
  const second = path.parts.length > 1 ? path.parts[1] : undefined;
  const candidates: Input[] = [];
  for (let view = innermost; view; view = view.outer) {
    if (view.locals?.has(name.key)) return undefined;
    const input = inputNamed(name.key, view);
    const item = view.aliases?.get(name.key);
    if (item && !(input && second))
      return { kind: 'alias', path, name, item, owner: { inputs: candidates, certain: candidates.length === 0 } };
    if (input) return { kind: second ? 'column' : 'row', path, name: second ?? name, owner: { inputs: [input], certain: true } };

    const { owner, isKnown } = ownerIn(view, name);
    if (isKnown && candidates.length === 0) return { kind: 'column', path, name, owner };
    for (const candidate of owner.inputs) candidates.push(candidate);
    if (isKnown) return { kind: 'column', path, name, owner: { inputs: candidates, certain: false } };
  }
  if (!second && CLOCK_NAMES.has(name.key)) return { kind: 'clock', path, name, owner: { inputs: [], certain: true } };
  if (variables.has(name.key)) return { kind: 'variable', path, name, owner: { inputs: candidates, certain: false } };
  // Saved table metadata can be older than the table, so a name that they lack may still be its column.
  const inputs = candidates.length > 0 ? candidates : describedInputsIn(innermost);
  return { kind: inputs.length > 0 ? 'column' : 'variable', path, name, owner: { inputs, certain: inputs.length === 1 } };
}

function describedInputsIn(view: View | undefined): Input[] {
  return view
    ? [...view.scope.inputs.slice(view.start, view.end).filter(({ metadata }) => metadata), ...describedInputsIn(view.outer)]
    : [];
}

export function inputNamed(key: string, { scope, start, end }: View): Input | undefined {
  return scope.named.get(key)?.findLast(({ index }) => index >= start && index < end);
}

/** Finds the visible input that an unqualified name belongs to. `isKnown` is true if one of them certainly has the column. */
export function ownerIn(view: View, { key }: Pick<Name, 'key'>): { owner: Owner; isKnown: boolean } {
  const { scope, start, end } = view;
  const index = scope.inputs.length > FEW_INPUTS && !isPseudoColumn(key) ? indexOf(scope) : undefined;
  const merged = mergedOwner(view, index ? (index.joinsByKey.get(key) ?? []) : scope.joins, key);
  if (merged) return { owner: merged, isKnown: true };
  const holders = index?.inputsByColumn.get(key);
  const holder = holders?.[firstFrom(holders, start, positionOf)];
  if (holder && holder.index < end) return { owner: { inputs: [holder], certain: true }, isKnown: true };
  const inputs = index?.open ?? scope.inputs;
  const possible: Input[] = [];
  for (let at = index ? firstFrom(inputs, start, positionOf) : start; (inputs[at]?.index ?? end) < end; at++) {
    const input = inputs[at] as Input;
    if (columnOf(input.shape, key)) return { owner: { inputs: [input], certain: true }, isKnown: true };
    if (isPseudoColumn(key) ? mayHavePseudoColumn(input, key) : input.shape.unknownRuns > 0) possible.push(input);
  }
  return { owner: { inputs: possible, certain: possible.length === 1 }, isKnown: false };
}

const positionOf = ({ index }: Input): number => index;
const indexes = memoized<Scope, ScopeIndex>(() => ({
  inputsByColumn: new Map(),
  joinsByKey: new Map(),
  open: [],
  inputs: 0,
  joins: 0,
}));

/** A scope grows while its names are looked up, so each call adds what is new. */
function indexOf(scope: Scope): ScopeIndex {
  const index = indexes(scope);
  for (const input of scope.inputs.slice(index.inputs)) {
    for (const { name } of input.shape.columns) if (name) addTo(index.inputsByColumn, name.key, input);
    if (input.shape.unknownRuns > 0) index.open.push(input);
  }
  for (const join of scope.joins.slice(index.joins)) for (const { name } of join.using) addTo(index.joinsByKey, name.key, join);
  return Object.assign(index, { inputs: scope.inputs.length, joins: scope.joins.length });
}

/** `USING` makes one column of two: the preserved side's, or after a `FULL JOIN` whichever is not NULL. */
function mergedOwner({ start, end }: View, joins: ScopedJoin[], key: string): Owner | undefined {
  for (let index = joins.length - 1; index >= 0; index--) {
    const join = joins[index] as ScopedJoin;
    if (join.end <= start) break;
    const column = join.start >= start && join.end <= end ? join.using.find(({ name }) => name.key === key) : undefined;
    if (!column) continue;
    const { left, right } = column;
    if (join.node.type !== 'FULL') return join.node.type === 'RIGHT' ? right : left;
    return { inputs: [...left.inputs, ...right.inputs], certain: left.certain && right.certain };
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
  const columnsOf = new Map<Input, Set<string>>();
  for (const { kind, owner, name } of uses.values()) {
    const input = kind === 'column' ? soleOwner(owner) : undefined;
    if (input) columnsOf.set(input, (columnsOf.get(input) ?? new Set<string>()).add(name.key));
  }
  const narrow = (owner: Owner, { key }: Name): boolean => {
    const innermost = owner.inputs[0]?.scope;
    const [input, another] = owner.inputs.filter(
      (candidate) => candidate.scope === innermost && columnsOf.get(candidate)?.has(key),
    );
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
