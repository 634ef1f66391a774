import { isMergeable } from '../../semantics/functions';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { NameUse } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { replacing, type Edit } from '../../syntax/edit';
import { contains, type Range } from '../../syntax/range';
import type { Expression, Name, Select } from '../../syntax/tree';
import { comment } from '../../syntax/writer';
import { aggregatesOf, requireSumTypes } from '../aggregate-first/aggregates';
import type { Tools } from '../aggregate-first/group-columns';
import { groupingOf, type Grouping } from '../aggregate-first/grouping';
import { usingKeysOf } from '../joins/keys';
import { whenUncompilable, type Stacked } from '../joins/stacking';
import { opposite } from '../joins/pairing';
import { assumedOfSecondRead } from '../joins/repeatable';
import { secondReadOf } from '../joins/second-read';
import { assumedOfTerms, isAlwaysWith } from '../joins/templates';
import { editsRemoving } from '../joins/term-edits';
import { refuse } from '../refusal';
import type { Proposal } from '../rewrite';
import { filtersOf, replacingInput } from '../self-join/replace-input';
import { areTwins } from '../self-join/twins';
import { keysOf, type Column, type Key } from './keys';
import { narrowedOf } from './narrowed';
import type { Framing, RollingJoin } from './sites';
import { spanOf, type Span } from './span';
import { totalsOf } from './totals';
import { windowedQuery, type WindowedInput } from './windowed-input';

const NOTE = 'Compute the totals of each range once with a window function, then join to them.';

/** Replaces the framed input by its windowed totals, and the span by an equality. */
export function windowedJoin(
  tools: Tools,
  site: RollingJoin,
  framing: Framing,
): Pick<Proposal, 'edits' | 'assumes'> & { caveat: string } {
  const { semantics, writer, types } = tools;
  const { side, input, bounds } = framing;
  if (site.kept.includes(side))
    refuse(
      'outer-join',
      `The outer join keeps the rows of ${semantics.nameOf(input)} that are not in any range, and a window function cannot return those rows.`,
    );
  const aggregates = aggregatesOf(semantics, site);
  const grouping = groupingOf(semantics, types, site, input, aggregates);
  const parts = aggregates.flatMap((call) => narrowedOf(semantics, site, side, call) ?? []);
  const whole = aggregates.filter(({ start }) => !parts.some(({ call }) => call.start === start));
  const keys = keysOf(tools, site, side, grouping);
  requireNoOtherUse(semantics, grouping, keys, [
    ...bounds.map(({ term }) => term),
    ...site.equalities.map(({ term }) => term),
    ...parts.map(({ call }) => call),
  ]);
  const span = spanOf(
    tools,
    bounds,
    parts.map((part) => part.bounds),
  );
  const ofSums = requireSumTypes(semantics, types, [...whole, ...parts.map(({ call }) => call)]);

  const { assumes, ...reads } = readsOf(tools, site, framing, grouping, keys, span);
  const holdsOwnRow = !reads.current && span.frames[0]?.some(({ low, high }) => low <= 0 && high >= 0);
  const { edits, ...totals } = totalsOf(tools, grouping, whole, parts, span.frames, !holdsOwnRow);
  const typed = (columns: Column[]): Stacked[] => columns.map(({ framed, types }) => ({ text: framed, types }));
  const query = windowedQuery(writer, { ...span, ...reads, ...totals, keys });
  return {
    edits: [
      ...edits,
      replacingInput(semantics, writer, input, `${comment(NOTE)}\n${query}`),
      ...keys.flatMap((key) => key.edits),
      ...conditionEdits(tools, site, framing, grouping, span),
    ],
    assumes: [...new Set([...assumes, ...grouping.assumes, ...tools.safe.assumes, ...ofSums])],
    caveat: whenUncompilable(typed(keys), reads.current ? typed([...keys, ...span.positions.values()]) : []),
  };
}

/** Besides its totals, the input returns only its keys. A key may have another row's spelling, so it can only be passed on. */
function requireNoOtherUse(semantics: Semantics, grouping: Grouping, keys: Key[], replaced: Range[]): void {
  const { input, uses, using, measures, factors, filters } = grouping;
  const gone = [...replaced, ...measures, ...factors, ...filters.map(({ term }) => term)];
  const isKept = (name: Name): boolean => keys.some(({ column, isExact }) => column === name.key && isExact);
  const isPassedOn = ({ path, name }: NameUse): boolean =>
    isKept(name) && path.parts.at(-1) === name && /^(item|order-item)$/.test(semantics.parentOf(path)?.kind ?? '');
  const use = uses.find((each) => !gone.some((part) => contains(part, each.path)) && !isPassedOn(each));
  const aggregate =
    use && semantics.multiRowCallsOf(input.scope.node as Select).find((call) => !call.over && contains(call, use.path));
  if (aggregate)
    refuse(
      'query-shape',
      isMergeable(aggregate)
        ? `${semantics.quote(aggregate)} needs each pair of joined rows, which a window function does not produce.`
        : `${semantics.quote(aggregate)} cannot be computed from the totals of a sliding window.`,
    );
  const term = use && conditionsOf(input.scope).find(({ node }) => contains(node, use.path))?.node;
  const other = term ?? use?.path ?? using.find((name) => !keys.some(({ column }) => column === name.key));
  if (other)
    refuse(
      'query-shape',
      `${semantics.quote(other)} needs the individual rows of ${semantics.nameOf(input)}, but a window function returns only their totals.`,
    );
}

/** The other side is added in a union, unless the framed side already has all of its keys and positions. */
function readsOf(
  { semantics, writer }: Tools,
  site: RollingJoin,
  { side, input, bounds }: Framing,
  grouping: Grouping,
  keys: Key[],
  span: Span,
): Pick<WindowedInput, 'framed' | 'current'> & { assumes: string[] } {
  if (!isAlwaysWith(semantics, site.scope.node, input.node)) refuse('template', 'A template decides what the join reads.');
  const own = grouping.filters.map(({ term }) => term);
  const filters = filtersOf(semantics, writer, site, side, input, own);
  const other = opposite(side);
  const values = [span.axis.current, ...site.equalities.map((equality) => equality[other])];
  const owners = usingKeysOf(site).map((key) => key[other]);
  const read = secondReadOf(semantics, writer, site, other, values, owners);
  const isSelfJoin =
    own.length === 0 &&
    read.inputs.length === 1 &&
    areTwins(semantics, span.axis.framed, span.axis.current) &&
    keys.every(({ isTwin }) => isTwin);
  const terms = [...bounds, ...site.equalities, ...grouping.filters].map(({ term }) => term);
  return {
    framed: { from: writer.copy(input.node), filters },
    current: isSelfJoin ? undefined : read,
    assumes: [
      ...assumedOfSecondRead(semantics, [...read.inputs.map(({ node }) => node), ...values, ...(site.join.node.using ?? [])]),
      ...(isSelfJoin ? [] : read.assumes),
      ...assumedOfTerms(semantics, site, terms),
    ],
  };
}

/** A term that dropped an outer join's NULL rows is replaced by one that still drops them. */
function conditionEdits(
  { semantics, writer }: Tools,
  { scope }: RollingJoin,
  { bounds }: Framing,
  { filters }: Grouping,
  span: Span,
): Edit[] {
  const { sql } = writer;
  const finest = span.positions.get(undefined);
  const columns = finest ? [finest] : [...span.positions.values()];
  const lookup = columns.map(({ name, current }) => `${name} = ${current}`).join(sql` AND `);
  return [...scope.joins.map(({ node }) => node.on), scope.node.where].flatMap((clause) => {
    const isWithin = ({ term }: { term: Expression }): boolean => clause !== undefined && contains(clause, term);
    const [first, ...others] = new Set(bounds.filter(isWithin).map(({ term }) => term));
    const guards = first ? [] : filters.filter((filter) => filter.stays && isWithin(filter));
    const moved = filters.filter((filter) => !guards.includes(filter)).map(({ term }) => term);
    return [
      ...(first ? [replacing(first, writer.atMargin(lookup, writer.marginAt(first.start)))] : []),
      ...guards.map(({ term }) => replacing(term, sql`${columns[0]?.name ?? ''} IS NOT NULL`)),
      ...editsRemoving(semantics, writer, clause, [...others, ...moved]),
    ];
  });
}
