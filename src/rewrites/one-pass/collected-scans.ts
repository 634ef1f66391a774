import { topWindowOf } from '../../semantics/grouping';
import { itemNamed, plainSelectOf, starsOf, valueOfKey } from '../../semantics/readers';
import { isSampled, soleOwner, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { columnSignature, fieldsOf } from '../../semantics/statement-index';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression, Name, Window } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { mergeCollected } from './collecting';
import { repeatedIn, scanOf, signatureIn, sourceOf, type Scan } from './scans';
import { headOf, rangeOf, type RepeatedScans } from './site';

/** A joined CTE or subquery that only filters its source, or keeps the first row of each key. */
export interface Picker {
  scan: Scan;
  input: Input;
  /** Undefined for the first input. */
  join?: ScopedJoin;
  /** The window of its `QUALIFY ROW_NUMBER() OVER (…) = 1`. */
  top?: Window;
  /** The join keys, by the signature of their value in the source. */
  keys: Map<string, Key>;
}

export interface Key {
  /** The key's name in the picker's result. */
  name: Name;
  /** The expression that computes the key. Undefined for a column that comes through a `*`. */
  value?: Expression;
  /** The expression that the key is compared with. Undefined for `USING`. */
  other?: Expression;
}

export type Pickers = [Picker, ...Picker[]];

/**
 * Finds non-aggregating queries of the same source that are joined on the same key, such as one for each status, or the first
 * and the last row.
 */
export function collectedScansIn(semantics: Semantics): RepeatedScans[] {
  return semantics.selects.flatMap((scope) =>
    groupsIn(semantics, scope).map((pickers) => {
      const scans = pickers.map(({ scan }) => scan) as RepeatedScans['scans'];
      return {
        ...{ ...rangeOf(scans), scans, ctes: pickers.flatMap(({ input }) => input.cte ?? []), places: [headOf(scope.node)] },
        isCollected: true,
        merge: (writer) => mergeCollected(semantics, writer, scope, pickers),
      };
    }),
  );
}

function groupsIn(semantics: Semantics, scope: SelectScope): Pickers[] {
  const { from } = scope.node;
  if (from?.kind !== 'join-chain' || scope.inputs.length !== from.joins.length + 1) return [];
  if (from.joins.some(({ type, natural }) => natural || type === 'RIGHT' || type === 'FULL')) return [];
  const queries = scope.inputs.flatMap((input) => {
    const inner = plainSelectOf(semantics, input);
    return inner?.inputs[0] ? { input, inner, source: sourceOf(inner.inputs[0]) } : [];
  });
  const pickers = repeatedIn(queries, ({ source }) => source).flatMap((alike) =>
    alike.flatMap(({ input, inner }) => pickerAt(semantics, input, inner) ?? []),
  );
  return repeatedIn(pickers, ({ scan }) => scan.source).flatMap((alike) => {
    const [first, ...later] = alike;
    const joined = first.join ? alike : later;
    const groups = repeatedIn(joined, (picker) => anchorsOf(semantics, picker, first.join ? first : undefined));
    const followers = first.join ? [] : later.filter((picker) => follows(semantics, picker, first));
    const [follower] = followers;
    const isSound = (group: Pickers): boolean => group.every((picker) => keepsItsRows(semantics, picker));
    if (!follower) return groups.filter(isSound);
    const lead = { ...first, keys: follower.keys };
    const group: Pickers = [lead, ...followers.filter((picker) => hasKeysOf(picker, lead))];
    return isSound(group) ? [group] : [];
  });
}

function pickerAt(semantics: Semantics, input: Input, inner: SelectScope): Picker | undefined {
  const { query, scope, index } = input;
  const join = scope.joins[index - 1];
  if (!query || query.with || semantics.readersOf(query).length > 1 || isSampled(input)) return undefined;
  if (join && (!/^(LEFT|INNER)$/.test(join.node.type) || (join.node.on && findAll(join.node.on, 'subquery').length > 0)))
    return undefined;
  const top = topWindowOf(semantics, inner.node);
  const scan = semantics.isAggregated(inner.node) ? undefined : scanOf(semantics, inner, top);
  if (!scan || scan.isAggregated) return undefined;
  const keys = new Map<string, Key>();
  const add = (name: Name, other?: Expression): void => {
    const column = columnIn(semantics, scan, name);
    if (column) keys.set(column.signature, { name, value: column.value, other });
  };
  for (const { name } of join?.using ?? []) add(name);
  for (const term of termsOf(join?.node.on, 'AND').map(unparenthesized)) {
    const sides = term.kind === 'binary' && term.operator === '=' ? [term.left, term.right] : [];
    const own = sides.findIndex((side) => nameOn(semantics, input, side));
    const [name, other] = [sides[own] && nameOn(semantics, input, sides[own]), sides[1 - own]];
    const isApart = other && semantics.columnsIn(other).length > 0 && !semantics.ownersIn(other).has(input);
    if (name && isApart && semantics.isRepeatable(other) && findAll(other, 'template').length === 0) add(name, other);
  }
  return join && keys.size === 0 ? undefined : { scan, input, join, top, keys };
}

function nameOn(semantics: Semantics, input: Input, expression: Expression): Name | undefined {
  const use = semantics.useOf(expression);
  return use?.kind === 'column' && soleOwner(use.owner) === input && fieldsOf(use).length === 0 ? use.name : undefined;
}

/** Whether a query is `SELECT * FROM` one table or CTE. */
export function takesAllColumns({ select, scope }: Scan): boolean {
  const [star] = starsOf(select);
  const isBare = star !== undefined && !star.qualifier && star.except.length + star.replace.length === 0;
  return isBare && select.items.length === 1 && scope.inputs.length === 1;
}

function columnIn(semantics: Semantics, scan: Scan, { key }: Name): { signature: string; value?: Expression } | undefined {
  if (takesAllColumns(scan)) return { signature: columnSignature('0 -1', key) };
  const value = itemNamed(scan.select, key)?.expression;
  return value && semantics.columnsIn(value).length > 0 ? { signature: signatureIn(semantics, value), value } : undefined;
}

/**
 * Returns the same text for pickers that are joined to the same values. A join to the lead's keys counts as a join to the
 * values that the lead is joined to.
 */
function anchorsOf(semantics: Semantics, picker: Picker, lead: Picker | undefined): string {
  const { keys } = lead && picker !== lead && follows(semantics, picker, lead) && hasKeysOf(picker, lead) ? lead : picker;
  const anchors = [...keys].map(([key, { name, other }]) => `${key} = ${other ? semantics.signatureOf(other) : name.key}`);
  return anchors.sort().join();
}

function hasKeysOf(picker: Picker, lead: Picker): boolean {
  return picker.keys.size === lead.keys.size && [...lead.keys.keys()].every((key) => picker.keys.has(key));
}

/** Whether each key of a picker is compared with the same value of an earlier one. */
function follows(semantics: Semantics, { keys, join }: Picker, lead: Picker): boolean {
  return [...keys].every(([signature, { name, other }]) => {
    const { left } = join?.using.find((each) => each.name === name) ?? {};
    // `USING` takes the column of the first input, which is known to have it.
    const isLeads = left && (soleOwner(left) === lead.input || (!lead.join && left.inputs.includes(lead.input)));
    const theirs = other ? nameOn(semantics, lead.input, other) : isLeads ? name : undefined;
    return theirs !== undefined && columnIn(semantics, lead.scan, theirs)?.signature === signature;
  });
}

/** A picker's top row is the first row of its key's group only if the window is partitioned by exactly those keys. */
function keepsItsRows(semantics: Semantics, { top, keys }: Picker): boolean {
  const partition = new Set(top?.partitionBy.map((key) => signatureIn(semantics, valueOfKey(semantics, key))));
  return !top || (partition.size === keys.size && [...keys.keys()].every((key) => partition.has(key)));
}
