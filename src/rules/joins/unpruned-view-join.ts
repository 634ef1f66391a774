import { excerpt } from '../../format/figures';
import { isSameSource } from '../../rewrites/self-join/twins';
import { hourOf } from '../../semantics/constants';
import { partitioningOf } from '../../semantics/filters/pruning';
import { columnKeyOf, comparisonsIn } from '../../semantics/joins/comparisons';
import { joinRange } from '../../semantics/joins/sites';
import { plainSelectOf } from '../../semantics/readers';
import { rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { contains, type Range } from '../../syntax/range';
import { isLarge } from '../analysis/sizes';
import { reportAt, type Report, type Rule } from '../rule';

export const unprunedViewJoin: Rule = {
  name: 'unpruned-view-join',
  title: 'A view joins a table without partition pruning',
  severity: 'info',
  doc: {
    harm: "A view returns the date of one input, and joins a second table by other columns only. The second table is partitioned on such a date too. A filter on the view's date then prunes only the first input, and every query reads the whole second table. Without [table metadata](metadata.md), the rule finds only a table that is joined to itself and filtered by a date.",
    example:
      'CREATE VIEW shop.order_shares AS\nSELECT o.ordered_at, o.total / t.total AS share\nFROM shop.orders AS o\nJOIN (SELECT customer_id, SUM(total) AS total FROM shop.orders GROUP BY customer_id) AS t USING (customer_id)',
    better:
      'CREATE VIEW shop.order_shares AS\nSELECT o.ordered_at, o.total / SUM(o.total) OVER (PARTITION BY o.ordered_at, o.customer_id) AS share\nFROM shop.orders AS o',
    silent: [
      'The join or the select list uses the date of the joined table',
      'A filter keeps only the recent days of the joined table',
    ],
    hints: ['The two inputs are different tables, so their dates may differ'],
  },
  check: (semantics) =>
    semantics.isDefinition && semantics.node.kind !== 'create-function'
      ? semantics.selects.flatMap((scope) => scope.joins.flatMap((join) => inJoin(semantics, scope, join) ?? []))
      : [],
};

function inJoin(semantics: Semantics, scope: SelectScope, join: ScopedJoin): Report | undefined {
  const [[first], [joined]] = [scope.inputs, rightOf(join)];
  const table = joined && tableOf(semantics, joined);
  const column = table && isLarge(semantics, joined) ? dateOf(semantics, table) : undefined;
  if (!first || !joined || !table || !column || semantics.hasObscuredFilters(scope)) return undefined;
  const own = tableOf(semantics, first);
  const isTwin = own !== undefined && isSameSource(own, table);
  if (!isTwin && !partitioningOf(semantics, table)) return undefined;

  const isShown = (input: Input): boolean =>
    semantics.usesOfColumn(input, column).some(({ path }) => scope.node.items.some((item) => item.expression === path));
  const uses = semantics.usesOfColumn(table, column);
  const limits = limitsOf(semantics, table).filter((limit) => limit.column === column);
  // Any other use may pass the date on, join by it, or be meant to look across days.
  const isOnlyLimited = uses.every(({ path }) => limits.some(({ node }) => contains(node, path)));
  const isRecent = limits.some(({ isFromNow }) => isFromNow);
  const isKeyed = join.using.some(({ name }) => name.key === column) || (joined !== table && joined.shape.unknownRuns > 0);
  if (!isShown(first) || !isOnlyLimited || isRecent || isKeyed) return undefined;
  const name = excerpt(column);
  return reportAt(
    joinRange(semantics, join),
    `A filter on the view's ${name} does not reach ${semantics.nameOf(joined)}, so every query reads all of ${semantics.describe(table)}. If matching rows share their ${name}, ${joined === table ? 'join' : 'group and join'} on it too.`,
    { isMinor: !isTwin },
  );
}

/** Returns the input if it is a table, or else the only table that it reads. */
function tableOf(semantics: Semantics, input: Input): Input | undefined {
  const [source, another] = input.kind === 'table' ? [input] : (plainSelectOf(semantics, input)?.inputs ?? []);
  return source?.kind === 'table' && !another ? source : undefined;
}

/** The column that a table is partitioned on, or else one that its filter limits by a date. */
function dateOf(semantics: Semantics, table: Input): string | undefined {
  const isKnown = table.metadata?.type === 'TABLE' && !table.metadata.origin;
  return partitioningOf(semantics, table)?.column.toLowerCase() ?? (isKnown ? undefined : limitsOf(semantics, table)[0]?.column);
}

interface Limit {
  node: Range;
  column: string;
  /** Whether the limit is a start date that moves with the current time. */
  isFromNow: boolean;
}

function limitsOf(semantics: Semantics, table: Input): Limit[] {
  return semantics
    .conditionsOn(table)
    .flatMap(comparisonsIn)
    .flatMap(({ node, operator, first, second }) => {
      const [column, time] = [columnKeyOf(semantics, first), hourOf(semantics, second, 0)];
      const isFromNow = operator.startsWith('>') && time !== hourOf(semantics, second, 1);
      return column && operator !== '=' && !Number.isNaN(time) ? { node, column, isFromNow } : [];
    });
}
