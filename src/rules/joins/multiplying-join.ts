import { excerpt, listed } from '../../format/figures';
import type { RewriteName } from '../../rewrites';
import { isBlindToRepeats } from '../../rewrites/joins/repeats';
import { onlyFilters } from '../../rewrites/semi-join/filtering';
import { isNeverTrue } from '../../semantics/filters/empty-reads';
import { groupKeysOf } from '../../semantics/grouping';
import { columnKeyOf } from '../../semantics/joins/comparisons';
import { joinsWithImplied } from '../../semantics/joins/implied';
import { tiesIn } from '../../semantics/joins/links';
import { joinRange } from '../../semantics/joins/sites';
import { plainSelectOf } from '../../semantics/readers';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input, ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Select } from '../../syntax/tree';
import { reportAt, type Report, type Rule, type Work } from '../rule';
import { isRewritten, pointerToRewrite } from './advice';
import { independentMatchesIn } from './independent-matches';
import { spareKeysOf } from './spare-keys';
import { undoneRepeatsAt } from './undone-repeats';

/** `aggregate-first` keeps every repeat in a sum, so it is no fix where the repeats are a mistake. */
const FILTERS: RewriteName[] = ['semi-join', 'exists-filter'];

export const multiplyingJoin: Rule = {
  name: 'multiplying-join',
  title: 'A join can duplicate rows',
  severity: 'warning',
  rewrites: [...FILTERS, 'aggregate-first'],
  doc: {
    harm: 'An input is joined only to filter, and is made distinct or grouped on more columns than the join uses. Each row then comes out once for each match, which inflates sums and counts. As the source of an `UPDATE` or a `MERGE`, it makes the statement fail. Two inputs that each have many rows for the key that a query groups by multiply each other too, which `COUNT(DISTINCT …)` hides and does not make cheaper. So does an input with a row for each id or ranked group that the query does not use, where a later `DISTINCT` undoes the repeats. That is a hint, as the SQL does not show how many rows share a key.',
    example:
      'SELECT c.region, COUNT(*) AS customers\nFROM shop.customers AS c\nJOIN (SELECT DISTINCT customer_id, page FROM shop.clicks) AS seen ON seen.customer_id = c.id\nGROUP BY c.region',
    silent:
      'where the other columns are used, constant or fixed by a filter, and where it counts the matches of each key. By default it is also silent on a filtering CTE that is read elsewhere too',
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

function byFilter(semantics: Semantics, { node }: SelectScope, join: ScopedJoin, input: Input): Report | undefined {
  const names = spareNamesOf(semantics, input, join);
  if (!names || !onlyFilters(semantics, node, join, input) || ignoresRepeats(semantics, node)) return undefined;
  if (countsMatches(semantics, node, join, input)) return undefined;
  const isFirst = input.index < join.middle;
  const message = `${isFirst ? 'The input before this join' : 'This input'} has a row for each ${names} too, which the join ignores, so matching rows repeat and sums grow. ${pointerToRewrite(semantics, join, FILTERS) ?? 'Filter with `EXISTS`.'}`;
  return reportAt(joinRange(semantics, join), message, {
    fixedBy: FILTERS,
    // In a CTE that others read too, the spare columns tend to be attributes of the key.
    isGuess: input.query && semantics.readersOf(input.query).length > 1,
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
  const message = `${semantics.nameOf(found.input)} has a row for each ${spare}, which this query ${found.isFilteredBy ? 'only filters by' : 'does not use'}. Where several share ${keys}, the join makes rows only to drop them again. ${advice}`;
  return [reportAt(joinRange(semantics, join), message, { isMinor: true, fixedBy })];
}

function bySiblings(semantics: Semantics, scope: SelectScope): Report[] {
  const found = independentMatchesIn(semantics, scope);
  if (!found || isRewritten(semantics, found.join)) return [];
  const names = listed(found.inputs.map((input) => semantics.nameOf(input)));
  const message = `${names} each have several rows for a key, so the joins pair all of one's with all of the other's, and any plain sum or count grows. Aggregate each by the key first, and join the totals.`;
  // Where no result is inflated, only the cost is left.
  const work: Work | undefined = ignoresRepeats(semantics, scope.node) ? { measure: 'rows', inputs: found.inputs } : undefined;
  return [reportAt(joinRange(semantics, found.join), message, { fixedBy: FILTERS, work })];
}

/** The source of a `MERGE` or an `UPDATE … FROM`. */
function bySource(semantics: Semantics): Report[] {
  const { node, resolution } = semantics;
  const scope = node.kind === 'merge' || node.kind === 'update' ? resolution.scopes.at(-1) : undefined;
  const [join, source, another] = [scope && joinsWithImplied(scope).at(-1), scope?.inputs[1], scope?.inputs[2]];
  const names =
    join && source && !another && tiesIn(semantics, join.scope)(join) ? spareNamesOf(semantics, source, join) : undefined;
  if (!join || !names || conditionsOf(join.scope).some((term) => isNeverTrue(semantics, term.node))) return [];
  const words = semantics
    .tokensIn({ start: join.node.end, end: node.end })
    .map(({ key }) => key)
    .join(' ');
  // A further condition may leave one match, and `INSERT ROW` uses every column.
  if (node.kind === 'merge' && (!words.includes('WHEN MATCHED THEN UPDATE') || words.includes('INSERT ROW'))) return [];
  const message = `This source has a row for each ${names} too, which the match ignores. BigQuery fails where a row to update has several matches. Group the source by the key alone.`;
  return [reportAt(joinRange(semantics, join), message)];
}

function spareNamesOf(semantics: Semantics, input: Input, join: ScopedJoin): string | undefined {
  const inner = plainSelectOf(semantics, input);
  const spare = inner && !inner.node.qualify ? spareKeysOf(semantics, input, inner, join) : [];
  return spare.length > 0 ? listed(spare.slice(0, 3).map((key) => excerpt(semantics.textOf(key)))) : undefined;
}

/** The inputs that are a whole side of an inner join, the right one first. */
function loneSidesOf({ node, scope, start, middle, end }: ScopedJoin): Input[] {
  const indexes = node.type === 'INNER' ? [end - middle === 1 ? middle : [], middle - start === 1 ? start : []].flat() : [];
  return indexes.flatMap((index) => scope.inputs[index] ?? []);
}

/** Whether the repeats are what the query counts: it does so for each value of the join's key, or starts from their input. */
function countsMatches(semantics: Semantics, select: Select, join: ScopedJoin, input: Input): boolean {
  const folds = semantics.foldsOf(select).filter((call) => !isBlindToRepeats(call));
  if (folds.length === 0 || folds.some(({ name }) => name !== 'COUNT')) return false;
  const joinKeys = [...join.using, ...(join.node.on ? semantics.columnsIn(join.node.on) : [])].map(({ name }) => name.key);
  const groupKeys = groupKeysOf(semantics, select).map((key) => columnKeyOf(semantics, key));
  return input.index < join.middle || joinKeys.some((key) => groupKeys.includes(key));
}

function ignoresRepeats(semantics: Semantics, select: Select): boolean {
  const folds = semantics.foldsOf(select);
  const areBlind = folds.every(isBlindToRepeats);
  const outer = semantics.outerQueryOf(select);
  const isTested = outer !== undefined && semantics.parentOf(outer)?.kind === 'subquery' && folds.length === 0;
  return isTested || select.qualify !== undefined || (areBlind && (select.distinct || semantics.isAggregated(select)));
}
