import { excerpt, listed } from '../../format/figures';
import type { RewriteName } from '../../rewrites';
import { isBlindToRepeats } from '../../rewrites/joins/repeats';
import { onlyFilters } from '../../rewrites/semi-join/filtering';
import { isNeverTrue } from '../../semantics/filters/empty-reads';
import { groupKeysOf, windowChainOf } from '../../semantics/grouping';
import { columnKeyOf } from '../../semantics/joins/comparisons';
import { joinsWithImplied } from '../../semantics/joins/implied';
import { tiesIn } from '../../semantics/joins/links';
import { joinRange } from '../../semantics/joins/sites';
import { plainSelectOf } from '../../semantics/readers';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input, ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Select } from '../../syntax/tree';
import { laterDeduplicationOf } from '../analysis/deduplication';
import { reportAt, type Report, type Rule, type Work } from '../rule';
import { isRewritten, pointerToRewrite } from './advice';
import { independentMatchesIn } from './independent-matches';
import { spareKeysOf } from './spare-keys';
import { undoneRepeatsAt } from './undone-repeats';
import { type Variation, variationOf } from './varying-keys';

/** `aggregate-first` keeps every duplicate in a sum, so it is not a fix if the duplicates are a mistake. */
const FILTERS: RewriteName[] = ['semi-join', 'exists-filter'];

export const multiplyingJoin: Rule = {
  name: 'multiplying-join',
  title: 'A join can duplicate rows',
  severity: 'warning',
  rewrites: [...FILTERS, 'aggregate-first'],
  doc: {
    harm: 'A join has several matches for each row, although the query needs only one. The rule reports these forms:\n\n- An input is joined only to filter, but its `DISTINCT` or `GROUP BY` has more columns than the join uses. Each row is returned once for each match, which inflates sums and counts.\n- Such an input is the source of an `UPDATE` or a `MERGE`, which makes the statement fail.\n- Two inputs each have many rows for the key that the query groups by, so they multiply each other. `COUNT(DISTINCT …)` hides that, but does not make it cheaper.\n- An input has a row for each id or ranked group that the query does not use, and a later `DISTINCT` removes the duplicates.\n\nSQL does not show whether an extra column has several values for one key. So the first two forms are a warning only if the column is named like a time, an event such as an order, or an item such as a product or a page.',
    example:
      'SELECT c.region, COUNT(*) AS customers\nFROM shop.customers AS c\nJOIN (SELECT DISTINCT customer_id, page FROM shop.clicks) AS seen ON seen.customer_id = c.id\nGROUP BY c.region',
    silent: [
      'The extra columns are used, constant, or fixed by a filter',
      'The query counts the matches of each key',
      'The two joins ask for different values of one column, so no row matches both',
    ],
    onlyIfNamed: [
      'The extra columns likely follow from the key, such as a name next to its id, or the columns of `customers` next to `customer_id`',
      'The filtering CTE is also read elsewhere',
    ],
    hints: [
      'Nothing suggests whether the extra columns have several values for one key',
      'A later `DISTINCT` removes the duplicates',
      'The aggregates read one of two such inputs only through the tables that are joined to it',
    ],
  },
  check: (semantics) => [
    ...semantics.selectsToCheck.flatMap((scope) => [
      ...scope.joins.flatMap(
        (join) =>
          loneSidesOf(join)
            .flatMap((input) => byFilter(semantics, scope, join, input) ?? [])
            .at(0) ?? byUndoneRepeats(semantics, scope, join),
      ),
      ...bySiblings(semantics, scope),
    ]),
    ...bySource(semantics),
  ],
};

function byFilter(semantics: Semantics, scope: SelectScope, join: ScopedJoin, input: Input): Report | undefined {
  const { node } = scope;
  const spare = spareColumnsOf(semantics, input, join);
  if (!spare || !onlyFilters(semantics, node, join, input) || hidesDuplicates(semantics, node)) return undefined;
  if (countsMatches(semantics, node, join, input)) return undefined;
  if (semantics.multiRowCallsOf(node).length === 0 && laterDeduplicationOf(semantics, scope)) return undefined;
  const [subject, variation] = [input.index < join.middle ? 'The input before this join' : 'This input', spare.variation()];
  const effect =
    variation === 'varies' ? 'Matching rows therefore repeat' : 'If one key has several such rows, matching rows repeat';
  const advice = pointerToRewrite(semantics, join, FILTERS) ?? 'Filter with `EXISTS`.';
  const message = `${subject} also has a row for each ${spare.names}, which the join ignores. ${effect}, and any sum of them is too high. ${advice}`;
  return reportAt(joinRange(semantics, join), message, {
    fixedBy: FILTERS,
    // In a CTE that other queries read too, the spare columns tend to be attributes of the key.
    isGuess: variation === 'follows' || (input.query && semantics.readersOf(input.query).length > 1),
    isMinor: variation === 'unknown',
  });
}

function byUndoneRepeats(semantics: Semantics, scope: SelectScope, join: ScopedJoin): Report[] {
  const found = undoneRepeatsAt(semantics, scope, join);
  if (!found || isRewritten(semantics, join)) return [];
  const [spare, keys] = [found.spare, found.keys].map((parts) => listed(parts.slice(0, 3).map((part) => semantics.quote(part))));
  const fixedBy: RewriteName[] = found.isFilteredBy ? [] : ['semi-join', 'aggregate-first'];
  const advice = found.isFilteredBy
    ? 'Filter it first, in a CTE, and join the distinct rows of its other columns.'
    : (pointerToRewrite(semantics, join, fixedBy) ?? 'Join the distinct rows of the columns that you use.');
  const message = `${semantics.nameOf(found.input)} has a row for each ${spare}, which this query ${found.isFilteredBy ? 'only filters by' : 'does not use'}. If several rows share ${keys}, the join makes rows only to remove them again. ${advice}`;
  return [reportAt(joinRange(semantics, join), message, { isMinor: true, fixedBy })];
}

function bySiblings(semantics: Semantics, scope: SelectScope): Report[] {
  const found = independentMatchesIn(semantics, scope);
  if (!found || isRewritten(semantics, found.join)) return [];
  const names = listed(found.inputs.map((input) => semantics.nameOf(input)));
  const message = `If ${names} each have several rows for a key, the joins pair all those rows with each other, and a plain sum or count is too high. Aggregate each input by the key first, and join the totals.`;
  // If no result is inflated, the finding is only about cost.
  const work: Work | undefined = hidesDuplicates(semantics, scope.node) ? { measure: 'rows', inputs: found.inputs } : undefined;
  return [reportAt(joinRange(semantics, found.join), message, { fixedBy: FILTERS, work, isMinor: found.isIndirect })];
}

/** The source of a `MERGE` or an `UPDATE … FROM`. */
function bySource(semantics: Semantics): Report[] {
  const { node, resolution } = semantics;
  const scope = node.kind === 'merge' || node.kind === 'update' ? resolution.scopes.at(-1) : undefined;
  const [join, source, another] = [scope && joinsWithImplied(scope).at(-1), scope?.inputs[1], scope?.inputs[2]];
  const spare =
    join && source && !another && tiesIn(semantics, join.scope)(join) ? spareColumnsOf(semantics, source, join) : undefined;
  if (!join || !spare || conditionsOf(join.scope).some((term) => isNeverTrue(semantics, term.node))) return [];
  const words = semantics
    .tokensIn({ start: join.node.end, end: node.end })
    .map(({ key }) => key)
    .join(' ');
  // A further condition may leave one match, and `INSERT ROW` uses every column.
  if (node.kind === 'merge' && (!words.includes('WHEN MATCHED THEN UPDATE') || words.includes('INSERT ROW'))) return [];
  const message = `This source also has a row for each ${spare.names}, which the match ignores. The statement fails if a row to update has several matches. Group the source by the key alone.`;
  const variation = spare.variation();
  return [reportAt(joinRange(semantics, join), message, { isGuess: variation === 'follows', isMinor: variation === 'unknown' })];
}

/** The grouping or `DISTINCT` columns of an input that a join ignores. */
interface SpareColumns {
  /** The first few, for a message. */
  names: string;
  /** It may parse other files, so call it only after there is a finding. */
  variation(): Variation;
}

function spareColumnsOf(semantics: Semantics, input: Input, join: ScopedJoin): SpareColumns | undefined {
  const inner = plainSelectOf(semantics, input);
  const spare = inner && !inner.node.qualify ? spareKeysOf(semantics, input, inner, join) : [];
  if (!inner || spare.length === 0) return undefined;
  return {
    names: listed(spare.slice(0, 3).map((key) => excerpt(semantics.textOf(key)))),
    variation: () => variationOf(semantics, inner, spare),
  };
}

/** The inputs that are a whole side of an inner join, the right one first. */
function loneSidesOf({ node, scope, start, middle, end }: ScopedJoin): Input[] {
  const indexes = node.type === 'INNER' ? [end - middle === 1 ? middle : [], middle - start === 1 ? start : []].flat() : [];
  return indexes.flatMap((index) => scope.inputs[index] ?? []);
}

/**
 * Whether the query counts the matches on purpose: it counts them for each value of the join key, or starts from their input.
 */
function countsMatches(semantics: Semantics, select: Select, join: ScopedJoin, input: Input): boolean {
  const multiRowCalls = semantics.multiRowCallsOf(select).filter((call) => !isBlindToRepeats(call));
  if (multiRowCalls.length === 0 || multiRowCalls.some(({ name }) => name !== 'COUNT')) return false;
  const joinKeys = [...join.using, ...(join.node.on ? semantics.columnsIn(join.node.on) : [])].map(({ name }) => name.key);
  const partitionKeys = multiRowCalls
    .flatMap(({ over }) => (over ? windowChainOf(select, over) : []))
    .flatMap(({ partitionBy }) => partitionBy);
  const groupKeys = [...groupKeysOf(semantics, select), ...partitionKeys].map((key) => columnKeyOf(semantics, key));
  return input.index < join.middle || joinKeys.some((key) => groupKeys.includes(key));
}

/** Whether duplicate rows leave the result of a `SELECT` unchanged, or are likely removed by its `QUALIFY`. */
function hidesDuplicates(semantics: Semantics, select: Select): boolean {
  const multiRowCalls = semantics.multiRowCallsOf(select);
  const areBlind = multiRowCalls.every(isBlindToRepeats);
  const outer = semantics.outerQueryOf(select);
  const isTested = outer !== undefined && semantics.parentOf(outer)?.kind === 'subquery' && multiRowCalls.length === 0;
  return isTested || select.qualify !== undefined || (areBlind && (select.distinct || semantics.isAggregated(select)));
}
