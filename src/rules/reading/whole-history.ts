import { keysOf, partitionedReadsOf, testsOfColumn, upperLimitOf } from '../../rewrites/day-ranges/hidden-filters';
import { levelsOf } from '../../rewrites/day-ranges/levels';
import { clausesAt } from '../../rewrites/day-ranges/placement';
import { hourNow, hourOf } from '../../semantics/constants';
import { readsBesides } from '../../semantics/filters/pruning';
import { wildcardsOf } from '../../semantics/filters/suffixes';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { isTarget } from '../../semantics/targets';
import { OWN_MODEL } from '../../syntax/template/model';
import type { Expression } from '../../syntax/tree';
import { savingUpTo } from '../analysis/columns-read';
import { reportAt, type Report, type Rule } from '../rule';

/** The names that Airflow, scheduled queries and similar tools use for the date of a run. */
const RUN_DATE =
  /(\{\{[^}]*\b(ds|ds_nodash|ts|(execution|logical)_date|data_interval_(start|end))\b|@(run_(date|time)|submission_date|ds|execution_date)\b)/i;
/** A limit that lies weeks back picks old rows, to archive or to delete. */
const LONG_BEFORE = /(_SUB\s*\(.*,|-)\s*INTERVAL\s+(\d+\s+(MONTH|QUARTER|YEAR)|\d{2,}\s+(DAY|WEEK))\b/is;
/** Without metadata, the names that a table of events is likely to be partitioned on. */
const EVENT_TIME = /^(\w+_)?timestamp$|^(event|submission|partition)_(date|time)$|^dt$/;

/** A table of first-seen dates has a row for each thing, and is read in full to find out what is new. */
const FIRST_SEEN = /first|cohort/i;

export const wholeHistory: Rule = {
  name: 'whole-history',
  title: 'A date filter has no start date',
  severity: 'info',
  doc: {
    harm: 'The only filter on the partitioning column or `_TABLE_SUFFIX` is an upper limit, which is the date of the run or today. So each run reads everything that the previous run read, and more. Without table metadata, the rule looks at columns that are named like the time of an event.',
    example: 'SELECT COUNT(DISTINCT id) AS n FROM shop.orders WHERE DATE(ordered_at) <= @run_date',
    better: 'SELECT COUNT(DISTINCT id) AS n FROM shop.orders WHERE DATE(ordered_at) = @run_date',
    silent: [
      'The query defines a view',
      'The limit is a fixed or an earlier date, or is today in a model that is fully rebuilt',
      "The table is the target of DML or the model's own table",
      'The table records when each thing was first seen',
    ],
    hints: ['The size of the table is unknown'],
  },
  check(semantics) {
    if (semantics.isDefinition) return [];
    const known = new Map([
      ...wildcardsOf(semantics).map((input): [Input, string[]] => [input, ['_table_suffix']]),
      ...partitionedReadsOf(semantics).map((read): [Input, string[]] => [read.input, keysOf(read)]),
    ]);
    const isScheduled = RUN_DATE.test(semantics.textOf(semantics.node));
    return semantics.inputs.flatMap((input) => {
      const { node, metadata } = input;
      const keys = known.get(input);
      const mayBePartitioned = isScheduled && (!metadata || (metadata.origin !== undefined && !metadata.partitioning));
      if (
        input.kind !== 'table' ||
        node.kind !== 'table' ||
        !(keys ?? mayBePartitioned) ||
        isTarget(input) ||
        node.name.model === OWN_MODEL
      )
        return [];
      return reportOn(semantics, input, keys);
    });
  },
};

function reportOn(semantics: Semantics, input: Input, keys: string[] | undefined): Report | [] {
  const tests = testsOfColumn(semantics, input, (key) => keys?.includes(key) ?? EVENT_TIME.test(key)) ?? [];
  const [first] = tests;
  const isOpenEnded = tests.every((test) => isRunDate(semantics, upperLimitOf(semantics, test), keys !== undefined));
  if (!first || !isOpenEnded || !readsBesides(semantics, input, first.values[0]?.key ?? '')) return [];
  if (FIRST_SEEN.test(semantics.textOf(input.node) + semantics.textOf(first.term))) return [];
  // Any other test of the run's date may be the one that prunes.
  const others = levelsOf(semantics)(input).flatMap((level) => clausesAt(semantics, level).flat());
  if (!keys && others.some((term) => !tests.some((test) => test.term === term) && RUN_DATE.test(semantics.textOf(term))))
    return [];
  const message = `This filter has no lower limit, so each run reads all the history of ${semantics.describe(input)}. Read only the days that are new, and keep the earlier results in a table.`;
  const savedBytes = savingUpTo(semantics, [input]);
  // A running total needs the history, so only a size shows that it is worth a table of its own.
  return reportAt(first.term, message, { isMinor: !savedBytes, savedBytes });
}

function isRunDate(semantics: Semantics, limit: Expression | undefined, takesToday: boolean): boolean {
  if (!limit) return false;
  const text = semantics.textOf(limit);
  if (RUN_DATE.test(text)) return !LONG_BEFORE.test(text);
  return (
    takesToday && semantics.context.model !== 'whole' && /\bCURRENT_/i.test(text) && hourOf(semantics, limit) > hourNow() - 7 * 24
  );
}
