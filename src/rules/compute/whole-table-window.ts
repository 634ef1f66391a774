import { collapsedIn } from '../../rewrites/one-row/collapsed';
import { isConstant } from '../../semantics/constants';
import { windowChainOf } from '../../semantics/grouping';
import { ownModelOf } from '../../semantics/models/own-model';
import { columnOf } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression, Select, Window } from '../../syntax/tree';
import { isManyByNames, isOnlyClustered, MANY_ROWS, tableUnderGroups } from '../analysis/sizes';
import { mayBeMany, volumeOf } from '../analysis/volume';
import { reportAt, type Report, type Rule } from '../rule';

const PERIOD = /(^|_)(date|dt|hour|day|week|month|quarter|year)$/;

export const wholeTableWindow: Rule = {
  name: 'whole-table-window',
  title: 'A window function sends too many rows to one worker',
  severity: 'warning',
  doc: {
    harm: 'A window with no `PARTITION BY`, or with a constant one, sends every row to one worker. In the same way, an exact percentile that is partitioned only by a day or an hour sorts all rows of that period on one worker.',
    example: 'SELECT page, ROW_NUMBER() OVER (ORDER BY clicked_at) AS n FROM shop.clicks',
    better: 'SELECT page, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY clicked_at) AS n FROM shop.clicks',
    silent: ['The window follows an aggregation'],
    onlyIfNamed: ['Nothing shows that [many rows](#how-rules-know-a-size) reach the window'],
    hints: ['The window is a percentile by period, and the table is not known to have 10 million rows per partition'],
  },
  check: (semantics) =>
    semantics.selects.flatMap((scope) => {
      const call = semantics.multiRowCallsOf(scope.node).find(({ over }) => over && !isPartitioned(semantics, scope.node, over));
      if (!call) return overPeriods(semantics, scope) ?? [];
      const volume = !semantics.isAggregated(scope.node) ? volumeOf(semantics, scope) : undefined;
      if (!volume || !mayBeMany(volume)) return [];
      const { evidence } = volume;
      const advice =
        call.over?.orderBy.length === 0 && call.name !== 'ROW_NUMBER'
          ? 'Compute the total in a subquery'
          : 'Add a `PARTITION BY`, or aggregate first';
      const message = ['This window sends every row to one worker, which may run out of memory.', evidence ?? [], `${advice}.`];
      return reportAt(call, message.flat().join(' '), {
        isGuess: !evidence,
        work: { measure: 'rows', inputs: scope.inputs, growsFast: !isOnlyClustered(semantics, volume.table) },
      });
    }),
};

function isPartitioned(semantics: Semantics, select: Select, over: Window): boolean {
  return windowChainOf(select, over).some(
    (window) => window.partitionBy.some((key) => !isConstant(semantics, key)) || semantics.isObscured(window),
  );
}

function overPeriods(semantics: Semantics, scope: SelectScope): Report | undefined {
  const select = scope.node;
  const call = semantics.multiRowCallsOf(select).find(({ name }) => name.startsWith('PERCENTILE_'));
  if (!call?.over || semantics.isAggregated(select)) return undefined;
  const keys = windowChainOf(select, call.over).flatMap(({ partitionBy }) => partitionBy);
  const table = tableUnderGroups(semantics, scope.inputs);
  const { rows, partitioning } = table?.metadata ?? {};
  const isMany = (rows ?? Infinity) >= MANY_ROWS && scope.inputs.some((input) => isManyByNames(semantics, input));
  const days = [partitioning, ownModelOf(semantics.script)?.config.partitioning].map((each) => each?.column.toLowerCase());
  if (!isMany || !keys.every((key) => isPeriod(semantics, key, days))) return undefined;
  if (collapsedIn(semantics).some((site) => site.scope === scope)) return undefined;
  return reportAt(
    call,
    'One worker sorts all rows of each period for this percentile. Count the rows of each value first, or group with `APPROX_QUANTILES`, and join that small result back.',
    { isMinor: (rows ?? 0) / (partitioning?.count ?? Infinity) < MANY_ROWS },
  );
}

/** `days` are the names of columns that tables are partitioned on. */
function isPeriod(semantics: Semantics, key: Expression, days: (string | undefined)[]): boolean {
  const values = new Set([unparenthesized(key)]);
  for (const value of values) {
    if (value.kind === 'extract' || (value.kind === 'call' && /^(DATE|\w+_TRUNC)$/.test(value.name))) return true;
    const use = semantics.useOf(value);
    if (!use) continue;
    if (semantics.types.of(value)?.name === 'DATE' || days.includes(use.name.key) || PERIOD.test(use.name.key)) return true;
    for (const { shape } of use.owner.inputs)
      for (const source of columnOf(shape, use.name.key)?.expressions ?? []) values.add(source);
  }
  return false;
}
