import { memoized, weaklyMemoized } from '../../format/collections';
import { groupKeysOf } from '../../semantics/grouping';
import { plainSelectOf } from '../../semantics/readers';
import type { Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { isGeneratedName } from '../../syntax/generated';
import { nameOfItem } from '../../syntax/predicates';
import { RangeSet } from '../../syntax/range';
import type { Call } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { Pairing } from '../joins/pairing';
import { SafeText } from '../joins/safe-text';
import { editsRemoving } from '../joins/term-edits';
import { writerFor, type Proposal } from '../rewrite';
import { namesReadFrom } from '../rows/uses';
import { groupedInput } from './grouped-input';
import type { Grouping } from './grouping';
import { Merging } from './merging';
import { editsPassing } from './reader';

export const NOTES = {
  measures: 'Aggregate before the join, so that it handles groups instead of single rows.',
  keys: 'The join only filters, so it needs each key only once.',
  days: 'Keep each value once per day, before it is joined to its range of days.',
};

/** Groups some inputs of a join, moves their filters along, and merges the query's aggregates from theirs. */
export function groupedJoin(
  semantics: Semantics,
  types: Types,
  site: Pairing,
  groupings: Grouping[],
  aggregates: Call[],
  note: string,
): Omit<Proposal, 'title'> {
  const writer = writerFor(semantics);
  const tools = { semantics, writer, types, safe: new SafeText(semantics, writer, types) };
  const merging = new Merging(tools, groupings);
  const merges = aggregates.flatMap((call) => merging.editsOf(call));
  const inputs = groupings.map((grouping, index) => groupedInput(tools, site, grouping, merging, index === 0 ? note : undefined));
  const passed = groupings.flatMap((grouping) => (grouping.reading ? merging.partialsOf(grouping) : [])).map(({ name }) => name);
  const moved = groupings.flatMap(({ filters }) => filters.flatMap(({ term, stays }) => (stays ? [] : term)));
  const inMoved = new RangeSet(moved);
  const opaque = opaqueCallsIn(semantics)(site.scope);
  return {
    edits: [
      ...merges,
      ...editsPassing(semantics, writer, site.scope, passed),
      ...inputs.flatMap(({ edits }) => edits),
      ...filtersOf(site.scope).flatMap((clause) =>
        inMoved.reachesInto(clause) ? editsRemoving(semantics, writer, clause, moved) : [],
      ),
    ],
    assumes: [
      ...[...groupings, ...inputs].flatMap(({ assumes }) => assumes),
      ...tools.safe.assumes,
      ...opaque.map((call) => `${semantics.quote(call.nameRange)} always returns the same value for the same arguments.`),
    ],
    movesTemplates: true,
  };
}

const filtersOf = memoized(({ joins, node }: SelectScope) =>
  [...joins.map((join) => join.node.on), node.where].flatMap((clause) => clause ?? []),
);

const opaqueCallsIn = memoized((semantics: Semantics) =>
  weaklyMemoized((scope: SelectScope) =>
    filtersOf(scope)
      .flatMap((clause) => findAll(clause, 'call'))
      .filter((call) => semantics.traitsOf(call).isOpaque),
  ),
);

/**
 * Whether an input is what `groupedInput` writes: a subquery with generated names, or one that keeps the name of its only input
 * and returns only the keys that the query uses.
 */
export function isGroupedAlready(semantics: Semantics, input: Input): boolean {
  const scope = input.kind === 'subquery' ? plainSelectOf(semantics, input) : undefined;
  if (!scope?.node.groupBy) return false;
  const { node: select, inputs } = scope;
  if (select.items.some(({ alias }) => isGeneratedName(alias?.value ?? ''))) return true;
  const used = new Set(namesReadFrom(semantics, input));
  return (
    groupKeysOf(semantics, select).length <= select.items.length &&
    inputs.every((inner) => semantics.qualifierOf(inner) === semantics.qualifierOf(input)) &&
    semantics.multiRowCallsOf(select).every(({ name }) => name === 'ANY_VALUE') &&
    select.items.every((item) => used.has(nameOfItem(item)?.key ?? ''))
  );
}
