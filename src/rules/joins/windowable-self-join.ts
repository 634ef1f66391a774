import type { RewriteName } from '../../rewrites';
import { bestAt } from '../../rewrites/attempts';
import { extremesIn } from '../../rewrites/self-join/extreme';
import type { OwnTotals } from '../../rewrites/self-join/own-totals';
import { selfJoinsIn, type SelfJoin } from '../../rewrites/self-join/sites';
import { siblingsOf, subqueryTotalsIn } from '../../rewrites/self-join/subquery-totals';
import { whyWindowsDoNotHelp } from '../../rewrites/self-join/windowed-totals';
import { joinRange } from '../../semantics/joins/sites';
import type { Semantics } from '../../semantics/semantics';
import { isIdentifier, isLarge, largestTableOf, likelyHasManyRows, showsManyRows, tableUnderGroups } from '../analysis/sizes';
import { repeatsWork } from '../analysis/work';
import { reportAt, type Report, type Rule } from '../rule';
import { isRewritten, MOST_TRIED, pointerTo, pointerToRewrite } from './advice';
import { inputOfDistantTotals } from './distant-totals';
import { ownGroupsIn } from './own-groups';

const MESSAGES = {
  totals:
    'is read and shuffled twice, to join it to its own totals. A window function, `OVER (PARTITION BY …)`, needs only one read.',
  groups: 'is read a second time, to match its rows with its own totals. A window function needs only one read.',
  columns: 'is read twice, to join it to columns that are computed from its own rows. Compute them in the same query.',
  neighbour: 'is joined to itself for a neighbouring row. A window function reads and shuffles it once.',
  extreme:
    'is joined to itself for its first or last row, by comparing every pair of a group. A window function finds that row without the pairs.',
  running:
    'is joined to itself for a running total, which pairs each row with all earlier rows. An aggregate `OVER (… ORDER BY …)` needs no pairs.',
};
const TO_WINDOWS: RewriteName[] = ['as-of', 'rolling-window', 'self-join-to-window'];
const USE_QUALIFY = 'To filter on it, use `QUALIFY`.';

export const windowableSelfJoin: Rule = {
  name: 'windowable-self-join',
  title: 'A window function can replace a self-join',
  severity: 'info',
  rewrites: [...TO_WINDOWS, 'store-shared'],
  doc: {
    harm: "A table is joined to itself to get the totals of its group, a neighbouring row, a running total, its latest row, or columns that are computed from its own rows. A correlated subquery or `IN (SELECT MAX(id) …)` on the same table reads it twice too. A window function does the same with one read and no pairs of rows. Each form has a fix, except totals that are matched with fewer rows, that are computed in further CTEs, or that repeat the query's joins.",
    example:
      'SELECT c.id, c.spent / r.total AS share\nFROM shop.customers AS c\nJOIN (SELECT region, SUM(spent) AS total FROM shop.customers GROUP BY region) AS r ON r.region = c.region',
    silent: [
      'The two sides are joined on different columns, such as a child to its parent',
      'The two sides read different dates',
    ],
    onlyIfNamed: [
      'The join finds a running total or the latest row, either of aggregated rows or among other joins of a table that is not known to be large',
    ],
    hints: [
      'The join finds a neighbouring row in those same cases',
      'The join adds computed columns',
      'A further filter may leave few rows to match with the totals',
      'The rows are matched with their own totals in a form that has no fix',
    ],
  },
  check(semantics) {
    const reports = [...ownRows(semantics), ...ownTotals(semantics), ...distantTotals(semantics), ...subqueryTotals(semantics)];
    const known = [...reports, ...totalsIn(semantics), ...subqueryTotalsIn(semantics)];
    const starts = new Set(known.map(({ start }) => start));
    return [...reports, ...ownGroups(semantics).filter(({ start }) => !starts.has(start))];
  },
};

function ownRows(semantics: Semantics): Report[] {
  // One fix takes all the joins of an input to its neighbours, or to its own columns.
  const seen = new Set<string>();
  const isFirst = ({ left, purpose: { kind }, start }: SelfJoin): boolean => {
    const key = kind === 'running' ? `${start}` : `${kind} ${left.node.start}`;
    return !seen.has(key) && Boolean(seen.add(key));
  };
  return [
    ...selfJoinsIn(semantics, semantics.selectsToCheck).filter((site) => site.purpose.kind !== 'totals' && isFirst(site)),
    ...extremesIn(semantics, semantics.selectsToCheck).flatMap((site) =>
      site.filters.length === 0 ? { ...site, left: site.rival } : [],
    ),
  ].flatMap(({ join, left, purpose }) => {
    if (!isLarge(semantics, left) || isRewritten(semantics, join)) return [];
    const table = largestTableOf(semantics, [left]);
    const isPlain = table !== undefined && (join.scope.inputs.length === 2 || showsManyRows(semantics, table));
    const isMinor = purpose.kind === 'columns' || (purpose.kind === 'neighbour' && !isPlain);
    const pointer = pointerToRewrite(semantics, join, TO_WINDOWS);
    const message = `${semantics.nameOf(left)} ${MESSAGES[purpose.kind]}${pointer ? ` ${pointer}` : ''}`;
    return reportAt(joinRange(semantics, join), message, {
      isGuess: !isPlain && !isMinor,
      isMinor,
      work: { measure: 'rows', inputs: [left], growsFast: purpose.kind !== 'neighbour' },
    });
  });
}

function totalsIn(semantics: Semantics): SelfJoin<OwnTotals>[] {
  return selfJoinsIn(semantics, semantics.selectsToCheck).filter(
    (site): site is SelfJoin<OwnTotals> => site.purpose.kind === 'totals',
  );
}

function ownTotals(semantics: Semantics): Report[] {
  return totalsIn(semantics).flatMap((site) => {
    const { join, left } = site;
    const { select, keys } = site.purpose.scan;
    const isCostly = repeatsWork(semantics, [left]);
    if (!(isCostly || isLarge(semantics, left)) || isRewritten(semantics, join) || whyWindowsDoNotHelp(semantics, site))
      return [];
    const table = isCostly ? tableUnderGroups(semantics, [left]) : largestTableOf(semantics, [left]);
    const pointer = pointerToRewrite(semantics, join, TO_WINDOWS);
    const isReduced = (select.where ?? select.having) !== undefined;
    const countsDistinct = semantics.multiRowCallsOf(select).some(({ modifiers }) => modifiers.length > 0);
    // A second plain scan costs little where it leaves a short list of totals, which every worker gets a copy of.
    const isShortList = countsDistinct || (isReduced && !keys.some((key) => isIdentifier(semantics, key)));
    // A window over all rows runs on one worker, and is no gain if other queries read the CTE anyway.
    const hasOtherReaders = left.query !== undefined && semantics.readersOf(left.query).length > 2;
    const isOneBigGroup =
      keys.length === 0 &&
      (hasOtherReaders || likelyHasManyRows(semantics, left) || largestTableOf(semantics, [left]) !== undefined);
    // A filter may leave so few rows that the join is cheap.
    const isNarrowed = site.purpose.narrowing.length > 0 && !isCostly;
    const name = left.node.kind === 'table' ? semantics.describe(left) : semantics.nameOf(left);
    return reportAt(joinRange(semantics, join), `${name} ${MESSAGES.totals}${pointer ? ` ${pointer}` : ''}`, {
      isGuess: !isCostly && !table,
      isMinor: (isShortList && !isCostly) || isOneBigGroup || isNarrowed || (select.having !== undefined && !isCostly),
      work: { measure: isCostly ? 'reads' : 'rows', inputs: [left] },
    });
  });
}

function subqueryTotals(semantics: Semantics): Report[] {
  const sites = subqueryTotalsIn(semantics).filter(
    (site) => isLarge(semantics, site.left) && !whyWindowsDoNotHelp(semantics, site),
  );
  // One fix takes all the subqueries on the same rows.
  const firsts = sites.filter((site) => siblingsOf(semantics, site).find((each) => sites.includes(each)) === site);
  return firsts.map(({ start, left, purpose }, index) => {
    const best = index < MOST_TRIED ? bestAt(semantics, start, ['self-join-to-window']) : undefined;
    const message = `${semantics.describe(purpose.rows.kept)} ${MESSAGES.groups} ${best ? pointerTo(best) : USE_QUALIFY}`;
    return reportAt(semantics.tokenAt(start), message, {
      isMinor: purpose.narrowing.length > 0 || !largestTableOf(semantics, [left]),
      work: { measure: 'rows', inputs: [left] },
    });
  });
}

function distantTotals(semantics: Semantics): Report[] {
  return semantics.selects
    .flatMap(({ joins }) => joins)
    .flatMap((join) => {
      const left = inputOfDistantTotals(semantics, join);
      if (!left || !isLarge(semantics, left) || isRewritten(semantics, join)) return [];
      const table = largestTableOf(semantics, [left]);
      return reportAt(joinRange(semantics, join), `${semantics.nameOf(left)} ${MESSAGES.totals}`, {
        isGuess: !table && !likelyHasManyRows(semantics, left),
        work: { measure: 'rows', inputs: [left] },
      });
    });
}

function ownGroups(semantics: Semantics): Report[] {
  return ownGroupsIn(semantics).map((site) =>
    reportAt(site, `${semantics.describe(site.source)} ${MESSAGES.groups} ${USE_QUALIFY}`, { isMinor: true, fixedBy: [] }),
  );
}
