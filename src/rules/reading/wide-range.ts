import { unwrapped, type Level } from '../../rewrites/day-ranges/levels';
import { bothWays, comparisonsIn } from '../../semantics/joins/comparisons';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { OWN_MODEL } from '../../syntax/template/model';
import type { Expression, Node } from '../../syntax/tree';
import { daysAgoOf, soleRouteOf } from '../analysis/periods';
import { reportAt, type Report } from '../rule';

/** A margin of fewer days is likely meant for late rows or another time zone. */
const WIDE_MARGIN = 7;
/** The columns that have about the date of their row's table. */
const ROW_TIME = /^((event_)?(date|timestamp)|visitstarttime|_table_suffix)$/;
const CONVERTS = /^((PARSE|FORMAT)_(DATE|DATETIME|TIMESTAMP)|DATE|DATETIME|TIMESTAMP(_(SECONDS|MILLIS|MICROS))?)$/;

/** A lower limit on the time of a table's rows. */
interface Start {
  value: Expression;
  /** NaN if it is unknown. */
  daysAgo: number;
  isOfSuffix: boolean;
}

/** Reports a range of `_TABLE_SUFFIX` that starts long before the first day that another filter keeps. */
export function wideRangeOf(semantics: Semantics, table: Input): Report | undefined {
  const starts = soleRouteOf(semantics, table).flatMap((level) => startsAt(semantics, level));
  const [first, another] = starts.filter(({ isOfSuffix }) => isOfSuffix);
  if (!first || another || !(first.daysAgo >= WIDE_MARGIN) || semantics.hasObscuredFilters(table.scope)) return undefined;
  const tables = `${semantics.describe(table)} from ${semantics.quote(first.value)} on`;
  const work = { measure: 'reads' as const, inputs: [table] };
  const later = starts.find(({ daysAgo }) => first.daysAgo - daysAgo >= WIDE_MARGIN);
  if (later) {
    const message = `BigQuery reads the tables of ${tables}, but a filter on another column keeps only the rows from ${semantics.quote(later.value)} on. Start the range of \`_TABLE_SUFFIX\` a day before that.`;
    return reportAt(first.value, message, { fixedBy: [], isMinor: first.daysAgo - later.daysAgo < 4 * WIDE_MARGIN, work });
  }
  const watermark = starts.find(
    ({ value }) =>
      /\bMAX\s*\(/i.test(semantics.textOf(value)) &&
      semantics.inputsIn(value).some(({ node }) => node.kind === 'table' && node.name.model === OWN_MODEL),
  );
  const message = `Each run reads the tables of ${tables}, but keeps only the rows after the latest one in this model, and a subquery skips no table. Put that date in a variable first, and also limit \`_TABLE_SUFFIX\` by it, with a day to spare.`;
  return watermark && reportAt(watermark.value, message, { fixedBy: [], isMinor: first.daysAgo < 4 * WIDE_MARGIN, work });
}

function startsAt(semantics: Semantics, level: Level): Start[] {
  const converts = (node: Node): boolean => node.kind === 'cast' || (node.kind === 'call' && CONVERTS.test(node.name));
  return conditionsOf(level.input.scope)
    .flatMap((condition) => (condition.join ? [] : comparisonsIn(condition)))
    .flatMap(bothWays)
    .flatMap(({ first, operator, second: value }) => {
      const column = operator.startsWith('<') ? undefined : unwrapped(semantics, first, level);
      if (!column || !ROW_TIME.test(column.key) || !column.layers.every(({ node }) => converts(node))) return [];
      return { value, daysAgo: daysAgoOf(semantics, value), isOfSuffix: column.key === '_table_suffix' && !level.below };
    });
}
