import { memoized } from '../../format/collections';
import { excerpt } from '../../format/figures';
import { isUnusedTable } from '../../rewrites/drop-unused-table';
import { bothWays, columnKeyOf, comparisonsIn, soleInputOf } from '../../semantics/joins/comparisons';
import { itemNamed, starsOf } from '../../semantics/readers';
import type { Input } from '../../semantics/scope/model';
import { isTemporary, tablesOf, type Script, type Unit } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { readsOfTempTable, selectOfTempTable, tempTableOf } from '../../semantics/temp-tables';
import { contains } from '../../syntax/range';
import { mayBeTime } from '../analysis/column-names';
import { limitedTimesIn } from '../analysis/needed-rows';
import { isLarge } from '../analysis/sizes';
import { reportAt, type Rule } from '../rule';

export const unusedTempTable: Rule = {
  name: 'unused-temp-table',
  title: 'A temporary table has rows that the script never uses',
  severity: 'info',
  rewrites: ['drop-unused-table'],
  doc: {
    harm: 'BigQuery runs and bills every statement of a script, even one whose table nothing reads. The rule reports such a temporary table. It also reports a temporary table that is built without a date filter, although every statement that reads it has the same one.',
    example:
      'CREATE TEMP TABLE seen AS SELECT DISTINCT customer_id FROM shop.clicks;\nSELECT region, COUNT(*) AS customers FROM shop.customers GROUP BY region',
    silent: [
      'A template, a `CALL` or an `EXECUTE IMMEDIATE` may read the table',
      'The statement may be a check: the script calls `ERROR` in it or in a function, a column is `NOT NULL`, or an exception handler catches its errors',
      'No later statement returns rows or changes a permanent table, so the table may be for a session',
      'The date filter has a variable, or would change the result of a window or a `LIMIT`',
    ],
  },
  keyAround: (script, unit) =>
    tempTableOf(unit) ? JSON.stringify([isUnusedTable(script, unit), sharedFiltersOf(script, unit)]) : '',
  check(semantics) {
    const { script, unit } = semantics;
    const table = tempTableOf(unit);
    if (!table) return [];
    const isUnused = isUnusedTable(script, unit);
    const filter = isUnused ? undefined : sharedFiltersOf(script, unit).find((each) => fitsIn(semantics, each));
    const inputs = isUnused || filter ? semantics.inputs.filter((each) => each.kind === 'table' && isLarge(semantics, each)) : [];
    if (inputs.length === 0) return [];
    const name = semantics.quote(table.target);
    const message = filter
      ? `Every statement that reads ${name} keeps only the rows with ${excerpt(filter.text)}, but the table is built without that filter. Add the filter to this query, so that the other rows are not computed and stored.`
      : `No later statement reads ${name}, but BigQuery still runs and bills this query. Remove the statement, unless a later query of a session needs the table.`;
    return [reportAt(table.target, message, { isAcrossStatements: true, work: { measure: 'reads', inputs } })];
  },
};

interface DateFilter {
  column: string;
  limit: string;
  text: string;
}

const filtersByUser = memoized<Unit, Map<string, (DateFilter[] | undefined)[]>>(() => new Map());

function sharedFiltersOf(script: Script, unit: Unit): DateFilter[] {
  const [first = [], ...others] = readsOfTempTable(script, unit, filtersByUser, dateFiltersOn) ?? [];
  const shared = first.filter(({ text }) => others.every((filters) => filters.some((other) => other.text === text)));
  // An earlier statement that names the same limit may have filtered the rows of another temporary table.
  const mayBeApplied = ({ limit }: DateFilter): boolean =>
    tablesOf(unit).some(({ name }) => isTemporary(script, name)) && script.text.lastIndexOf(limit, unit.statement.start) >= 0;
  return shared.filter((filter) => !mayBeApplied(filter));
}

/** Returns the lower limits that a `WHERE` puts on the dates of an input. A variable may have another value by then. */
function dateFiltersOn(semantics: Semantics, input: Input): DateFilter[] {
  return semantics
    .conditionsOn(input)
    .flatMap(comparisonsIn)
    .flatMap(bothWays)
    .flatMap(({ join, first, operator, second }) => {
      const column = columnKeyOf(semantics, first);
      if (join || !column || !mayBeTime(column) || !operator.startsWith('>') || soleInputOf(semantics, first) !== input)
        return [];
      const isFixed = semantics.usesIn(second).every(({ kind }) => kind === 'clock') && semantics.inputsIn(second).length === 0;
      const written = semantics.textOf(second);
      const limit = /\d{4}-\d\d-\d\d/.exec(written)?.[0] ?? written;
      return isFixed ? { column, limit, text: `${column} ${operator} ${written}` } : [];
    });
}

/** Whether the query that builds a table can take a filter before its last step, and has no such filter yet. */
function fitsIn(semantics: Semantics, { column }: DateFilter): boolean {
  const { script, unit } = semantics;
  const select = selectOfTempTable(unit);
  if (!select || select.groupBy?.hasSets || limitedTimesIn(semantics).keys.size > 0) return false;
  // A query that only copies the rows of other temporary tables costs little.
  const isCopy = !semantics.isAggregated(select) && tablesOf(unit).every(({ name }) => isTemporary(script, name));
  const item = itemNamed(select, column);
  const isComputedLast = semantics.multiRowCallsOf(select).some((call) => call.over ?? (item && contains(item, call)));
  return !isCopy && !isComputedLast && (item !== undefined || starsOf(select).length > 0);
}
