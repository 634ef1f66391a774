// A query that is matched with groups of its own rows, in a form that no rewrite turns into a window function.
import { memoized, once } from '../../format/collections';
import { isSameSource } from '../../rewrites/self-join/twins';
import { groupKeysOf } from '../../semantics/grouping';
import { columnKeyOf, comparisonsBetween, equalitiesIn } from '../../semantics/joins/comparisons';
import { joinRange } from '../../semantics/joins/sites';
import { itemNamed, plainSelectOf } from '../../semantics/readers';
import { conditionsOf, type Condition } from '../../semantics/scope/conditions';
import { inputsNear, type Input, type Scope } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Range } from '../../syntax/range';
import { OWN_MODEL } from '../../syntax/template/model';
import type { Expression, Item, Subquery } from '../../syntax/tree';
import { isLarge } from '../analysis/sizes';
import { filtersKeyOf, isNamed, picksDates } from '../reading/query-keys';

/** A longer chain of CTEs is not followed. */
const MOST_STEPS = 4;

export interface OwnGroups extends Range {
  /** The table or CTE that both sides read. */
  source: Input;
}

export function ownGroupsIn(semantics: Semantics): OwnGroups[] {
  if (semantics.selects.length < 2) return [];
  return semantics.selectsToCheck.flatMap((groups) => {
    const [source, another] = groups.inputs;
    const isOwnTable = source?.node.kind === 'table' && source.node.name.model === OWN_MODEL;
    if (!source || another || isOwnTable || !isNamed(source)) return [];
    const query = semantics.parentOf(groups.node);
    if (
      query?.kind !== 'query' ||
      query.limit ||
      semantics.multiRowCallsOf(groups.node).length === 0 ||
      groups.node.groupBy?.hasSets
    )
      return [];
    const holder = semantics.parentOf(query);
    const [reader, secondReader] = semantics.readersOf(query);
    const place =
      holder?.kind === 'subquery'
        ? inSubquery(semantics, groups, source, holder)
        : reader && !secondReader && inJoin(semantics, groups, source, reader);
    return place && isLarge(semantics, source) ? { source, ...place } : [];
  });
}

const joinsByMiddle = memoized(({ joins }: Scope) => new Map(joins.map((join) => [join.middle, join])));

function inJoin(semantics: Semantics, groups: SelectScope, source: Input, reader: Input): Range | undefined {
  const joins = joinsByMiddle(reader.scope);
  for (const other of inputsNear(reader)) {
    const join = joins.get(Math.max(other.index, reader.index));
    if (!join || join.node.type === 'FULL' || other === reader) continue;
    if (!isFiner(semantics, other, groups) || !readsSameRows(semantics, other, source)) continue;
    const isOnOwnColumn =
      join.using.some(({ name }) => returnsColumn(semantics, itemNamed(groups.node, name.key), name.key)) ||
      comparisonsBetween(semantics, other, reader).some(
        ({ operator, first, second }) =>
          operator === '=' &&
          returnsColumn(semantics, itemNamed(groups.node, columnKeyOf(semantics, second)), columnKeyOf(semantics, first)),
      );
    if (groups.node.groupBy ? isOnOwnColumn : isTotalOfGroups(semantics, groups, plainSelectOf(semantics, other)))
      return joinRange(semantics, join);
  }
  return undefined;
}

function inSubquery(semantics: Semantics, groups: SelectScope, source: Input, subquery: Subquery): Range | undefined {
  const select = semantics.holderOf(subquery);
  const outer = select?.kind === 'select' ? (semantics.resolution.scopeOf.get(select) as SelectScope | undefined) : undefined;
  const own = outer?.inputs.find((input) => isSameSource(input, source));
  if (!outer || !own || periodOf(semantics, own) !== periodOf(semantics, source)) return undefined;
  const tiesKey = ({ first, second, node }: { first: Expression; second: Expression; node: Expression }): boolean =>
    columnKeyOf(semantics, first) !== undefined &&
    columnKeyOf(semantics, first) === columnKeyOf(semantics, second) &&
    semantics.ownersIn(node).has(own);
  const isMatched = !groups.node.groupBy && (equalitiesIn(groups).some(tiesKey) || isTotalOfGroups(semantics, groups, outer));
  return isMatched ? semantics.tokenAt(subquery.start) : undefined;
}

/** Two totals by the same keys need conditional aggregates and no window, which `repeated-scan` says. */
function isFiner(semantics: Semantics, input: Input, groups: SelectScope): boolean {
  const select = plainSelectOf(semantics, input)?.node;
  return !select?.groupBy || groupKeysOf(semantics, select).length > groupKeysOf(semantics, groups.node).length;
}

/** Whether an item is a column, or its first or last value. */
function returnsColumn(semantics: Semantics, item: Item | undefined, key: string | undefined): boolean {
  const value = item?.expression;
  const column = value?.kind === 'call' && /^(MIN|MAX)$/.test(value.name) ? value.args[0] : value;
  return key !== undefined && column !== undefined && columnKeyOf(semantics, column) === key;
}

/** Whether a query counts or sums the same rows that another groups, so that a window over those groups gives its value. */
function isTotalOfGroups(semantics: Semantics, total: SelectScope, grouped: SelectScope | undefined): boolean {
  if (!grouped || grouped.node.having || groupKeysOf(semantics, grouped.node).length === 0) return false;
  const adds = semantics
    .multiRowCallsOf(total.node)
    .every(({ name, modifiers }) => /^(SUM|COUNT|COUNTIF)$/.test(name) && modifiers.length === 0);
  return (
    adds &&
    grouped.inputs.length === 1 &&
    filtersKeyOf(semantics, conditionsOf(total)) === filtersKeyOf(semantics, conditionsOf(grouped))
  );
}

/** Whether an input is a source, or is built from that source alone, with the same dates. */
function readsSameRows(semantics: Semantics, input: Input, source: Input): boolean {
  let period = '';
  for (let [step, count]: [Input | undefined, number] = [input, 0]; step && count < MOST_STEPS; count++) {
    period += periodOf(semantics, step);
    if (isSameSource(step, source)) return period === periodOf(semantics, source);
    const inner: SelectScope | undefined = plainSelectOf(semantics, step);
    step = inner?.inputs.length === 1 ? inner.inputs[0] : undefined;
  }
  return false;
}

const periods = memoized<Semantics, Map<Input, string>>(() => new Map());

/** The filters of an input that may pick partitions, as text. */
function periodOf(semantics: Semantics, input: Input): string {
  const filters = (): Condition[] => semantics.conditionsOn(input).filter((filter) => picksDates(semantics, filter));
  return once(periods(semantics), input, () => filtersKeyOf(semantics, filters()));
}
