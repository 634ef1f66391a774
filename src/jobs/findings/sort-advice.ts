import { rankedBy } from '../../format/collections';
import { counted, excerpt, formatCount, listed, listedUpTo } from '../../format/figures';
import { isConstant } from '../../semantics/constants';
import { windowChainOf } from '../../semantics/grouping';
import { effectOfOrder } from '../../semantics/order';
import { semanticsOf, type Semantics } from '../../semantics/semantics';
import { overlaps, type Range } from '../../syntax/range';
import type { Call, Limit, Query } from '../../syntax/tree';
import type { Stage } from '../job';
import type { OperationKind } from '../places/place';
import { placeAt, type Plan, type PlanFinding } from './finding';

/** What to do about a sort or a window, based on the job's SQL. */
export type Advice = Pick<PlanFinding, 'nextStep' | 'place'>;

/** A sort that keeps fewer rows than this needs little memory. */
const FEW_ROWS = 100_000;
const MOST_NAMED = 4;

interface Sort extends Range {
  limit?: Limit;
  query: Query;
  semantics: Semantics;
}

export function sortAdvice(plan: Plan, stage?: Stage): Advice {
  const sorts = within(plan, stage, 'sort', statementsOf(plan).flatMap(sortsIn));
  const [sort] = rankedBy(sorts, (each) => (isDropped(each) ? 0 : Math.min(Number.MAX_VALUE, rowsHeldBy(each))));
  if (!sort)
    return {
      nextStep: `${whyNotFound(plan, 'ORDER BY')} Sort fewer rows or columns, or sort in the program that reads the result.`,
    };
  const place = placeAt(plan, 'sort', sort);
  const { limit, semantics } = sort;
  const at = `on line ${place.line}`;
  if (!limit) return { place, nextStep: `Remove the ORDER BY ${at}, or add a LIMIT if only the first rows matter.` };
  const [count = 0, skipped = 0] = figuresOf(sort);
  const written = semantics.textOf(limit.offset ?? limit.count);
  if (limit.offset && skipped >= Math.max(count, FEW_ROWS))
    return {
      place,
      nextStep: `One worker must store all the rows that ${excerpt(`OFFSET ${written}`)} ${at} skips. To read in pages, filter on the sort key from where the last page ended. For a median or a percentile, use APPROX_QUANTILES.`,
    };
  if (count >= FEW_ROWS)
    return {
      place,
      nextStep: `One worker must store all the rows that ${excerpt(`LIMIT ${semantics.textOf(limit.count)}`)} keeps. Lower the limit, or remove the ORDER BY ${at}.`,
    };
  return {
    place,
    nextStep: `The ORDER BY ${at} keeps only ${formatCount(count + skipped)} of its rows, so they may be very wide, or the sort may be in a view. Sort only the key columns, and then join the other columns back.`,
  };
}

export function windowAdvice(plan: Plan, stage?: Stage): Advice {
  const windows = within(plan, stage, 'window', statementsOf(plan).flatMap(windowsIn));
  const whole = windows.find(({ keys }) => keys.length === 0);
  // If the windows have different partition keys, the keys that most windows use probably need the most memory.
  const [first] = whole ? [whole] : rankedBy(windows, ({ keys }) => windows.filter((other) => other.name === keys.join()).length);
  if (!first)
    return {
      nextStep: `${whyNotFound(plan, 'window')} Send fewer rows and columns into each window: filter or aggregate before it.`,
    };
  const place = placeAt(plan, 'window', first);
  if (whole)
    return {
      place,
      nextStep: whole.isConstant
        ? `The window on line ${place.line} is partitioned by a constant, so one worker gets every row. Partition it by a column, or aggregate before it.`
        : `Give the window on line ${place.line} a PARTITION BY, or aggregate before it.`,
    };
  const alike = windows.filter(({ name }) => name === first.name);
  const values = [...new Set(alike.flatMap((window) => window.values))];
  const subject =
    alike.length > 1
      ? `The ${counted(alike.length, 'window')} from line ${place.line} are`
      : `The window on line ${place.line} is`;
  const keys = listed(first.keys);
  return {
    place,
    nextStep: `${subject} already partitioned by ${keys}, so one partition has too many rows, or the rows are too wide. Each row is sorted together with ${values.length > 0 ? listedUpTo(MOST_NAMED, values) : 'all the columns that the query keeps'}. Count the rows for each ${keys}. Then filter out the largest partitions, or run the window on the key columns only and join the wide columns back.`,
  };
}

function statementsOf({ graph: { script } }: Plan): Semantics[] {
  return script.units.flatMap((unit) => (unit.problem || unit.statement.kind === 'compound' ? [] : semanticsOf(script, unit)));
}

function whyNotFound(plan: Plan, what: string): string {
  const { units } = plan.graph.script;
  return units.length === 0 || units.some(({ problem }) => problem)
    ? `The job's SQL is missing or could not be read, so look for the ${what} yourself.`
    : `The job's own SQL has no ${what}, so look in the views that it reads, and in aggregates that sort.`;
}

/** Returns the sorts or windows that a stage runs, or all of them if the plan does not show which. */
function within<Found extends Range>(plan: Plan, stage: Stage | undefined, kind: OperationKind, all: Found[]): Found[] {
  const places = stage ? plan.placesOf(stage).filter((place) => place.kind === kind) : [];
  const own = all.filter((found) => places.some((place) => overlaps(place, found)));
  return own.length > 0 ? own : all;
}

function sortsIn(semantics: Semantics): Sort[] {
  return semantics.all('query').flatMap((query) => {
    const { orderBy, pipes, limit } = query;
    const piped = pipes.flatMap(({ operator, start, end }, index) => {
      const next = pipes[index + 1]?.operands.find((operand) => operand.kind === 'limit');
      return operator === 'ORDER' ? { start, end, limit: next, query, semantics } : [];
    });
    const [first, last] = [orderBy[0], limit ?? orderBy.at(-1)];
    // A `LIMIT` just outside the parentheses counts too.
    const outer = semantics.outerQueryOf(query);
    const own = first && last && { start: semantics.tokenAt(first.start, -2).start, end: last.end };
    return [
      ...(own ? [{ ...own, limit: limit ?? (outer?.orderBy.length === 0 ? outer.limit : undefined), query, semantics }] : []),
      ...piped,
    ];
  });
}

/** BigQuery does not run a sort whose order nothing reads. */
function isDropped({ limit, query, semantics }: Sort): boolean {
  return !limit && query.pipes.length === 0 && effectOfOrder(semantics, query) === 'lost';
}

/** Returns the sort's LIMIT and OFFSET. A parameter counts as large, because its value is unknown. */
function figuresOf({ limit, semantics }: Sort): number[] {
  return [limit?.count, limit?.offset].map((part) => {
    const figure = part ? Number(semantics.textOf(part)) : 0;
    return Number.isNaN(figure) ? FEW_ROWS : figure;
  });
}

function rowsHeldBy(sort: Sort): number {
  const [count = 0, skipped = 0] = figuresOf(sort);
  return sort.limit ? count + skipped : Infinity;
}

interface WindowCall extends Range {
  /** The partition keys that are not constants, formatted for display. `name` joins them into one string. */
  keys: string[];
  name: string;
  isConstant: boolean;
  values: string[];
}

function windowsIn(semantics: Semantics): WindowCall[] {
  const shown = (node: Range): string => excerpt(semantics.textOf(node));
  const keysOf = (call: Call): Call['args'] => {
    const holder = semantics.holderOf(call);
    const chain = call.over && holder?.kind === 'select' ? windowChainOf(holder, call.over) : [call.over];
    return chain.flatMap((window) => window?.partitionBy ?? []);
  };
  return semantics
    .all('call')
    .filter((call) => call.over && !semantics.isUnused(call))
    .map((call) => {
      const written = keysOf(call);
      const keys = written.filter((key) => !isConstant(semantics, key)).map(shown);
      const values = call.args
        .slice(0, 1)
        .filter((value) => semantics.columnsIn(value).length > 0)
        .map(shown);
      return { start: call.start, end: call.end, keys, name: keys.join(), isConstant: written.length > keys.length, values };
    })
    .sort((first, second) => first.start - second.start);
}
