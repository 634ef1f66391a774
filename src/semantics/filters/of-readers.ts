// How the other files of a project filter the table that a statement builds.
import type { Reader } from '../../catalog/metadata';
import { addTo, memoized } from '../../format/collections';
import { parseAndKeep } from '../../syntax/parsed-text';
import { timeUnderDate, unparenthesized } from '../../syntax/predicates';
import { entryNamed } from '../../syntax/template/config';
import { OWN_MODEL } from '../../syntax/template/model';
import { comparisonsIn } from '../joins/comparisons';
import { ownModelOf } from '../models/own-model';
import { columnIn } from '../models/source-config';
import { columnOf, soleOwner, type Input } from '../scope/model';
import { readScript } from '../script';
import { Semantics } from '../semantics';
import { comparisonOf, filtersOn, operandsOf, type Filter } from './possible';

/** A column by which at least half of a table's readers pick a part of its rows. */
export interface CommonFilter {
  column: string;
  /** The names of a few of those readers. */
  readers: string[];
}

/** A table without clustering. */
interface Built {
  readers: Reader[];
  isIt: (input: Input) => boolean;
  /** Returns its name for a column, or undefined if it does not list that column. */
  nameOf: (key: string) => string | undefined;
  mayHaveMoreColumns: boolean;
  partitionColumn?: string;
}

/** A column that is compared with a string, or that has a lower limit. */
const COMPARED =
  /\b(?:WHERE|AND|ON)\s+(?:DATE\s*\(\s*)?(?:\w+\.)?([A-Z_]\w*)\)?\s*(?:(?:=|IN\s*\()\s*['"]|(?:=|>=?|BETWEEN)[^\n]{0,60}?(?:CURRENT_|[@{]))/gi;
/** The date of a run, from the clock, a parameter or a template. */
const RUN_DATE = /\bCURRENT_(DATE|TIME)|[@{][^}]*?(date|\bds\b)/i;
const PERIOD = '\0period';
const ENOUGH_READERS = 3;
const MOST_PARSED = 5;
/** A longer reader takes more time to parse than a hint is worth. */
const MOST_CHARACTERS = 20_000;
const MOST_COLUMNS = 2;

const comparedIn = memoized(
  (reader: Reader) => new Set([...reader.read().matchAll(COMPARED)].map(([, column = '']) => column.toLowerCase())),
);

export const scriptOf = memoized((reader: Reader) => readScript(reader.read(), undefined, parseAndKeep(reader.read())));

/** Returns nothing if the table is clustered. A reader is parsed only if a scan of its text shows a filter that others have too. */
export const commonFiltersOf = memoized((semantics: Semantics): CommonFilter[] => {
  const table = builtBy(semantics);
  if (!table || table.readers.length < 2) return [];
  const byColumn = new Map<string, Reader[]>();
  for (const reader of table.readers) for (const key of comparedIn(reader)) addTo(byColumn, key, reader);
  return [...byColumn]
    .filter(([key, { length }]) => length >= Math.max(2, table.readers.length / 2) && key !== table.partitionColumn)
    .filter(([key]) => !key.startsWith('_partition') && (table.nameOf(key) ?? table.mayHaveMoreColumns))
    .sort(([, first], [, second]) => second.length - first.length)
    .flatMap(([key, readers]) => confirmed(table, key, readers) ?? [])
    .slice(0, MOST_COLUMNS);
});

export function isStoredModel({ node, script, context }: Semantics): boolean {
  if (node.kind !== 'query-statement' || !context.model || script.macro) return false;
  return /^(table|incremental)$/.test(ownModelOf(script)?.config.materialized ?? '');
}

function builtBy(semantics: Semantics): Built | undefined {
  const { node, script, resolution } = semantics;
  const { catalog, text } = script;
  if (!catalog.readersOf || (node.kind !== 'create-table' && node.kind !== 'query-statement')) return undefined;
  const shape = node.query && resolution.shapes.get(node.query);
  const columns = {
    nameOf: (key: string) =>
      node.kind === 'create-table' && node.columns.length > 0
        ? node.columns.find(({ name }) => name.key === key)?.name.value
        : shape && columnOf(shape, key)?.name?.value,
    mayHaveMoreColumns: (shape?.unknownRuns ?? 0) > 0,
  };
  if (node.kind === 'create-table') {
    const { target, partitionBy, temporary, origin, clusterBy } = node;
    if (temporary || origin || clusterBy.length > 0 || target.parts.length < 2) return undefined;
    const endOf = (parts: string[]): string => parts.slice(-2).join('.');
    return {
      ...columns,
      readers: catalog.readersOf(target.parts.at(-1) ?? ''),
      isIt: (input) => input.node.kind === 'table' && endOf(input.node.name.parts) === endOf(target.parts),
      partitionColumn: partitionBy && columnIn(semantics.textOf(partitionBy))?.toLowerCase(),
    };
  }
  const model = isStoredModel(semantics) ? ownModelOf(script) : undefined;
  if (!model) return undefined;
  if (model.config.clustering ?? (model.written?.hasUnknownSettings === true || /cluster_?by/i.test(text))) return undefined;
  const name = entryNamed(model.written, 'name');
  const own = (model.tool === 'dataform' && name && /\w+/.exec(semantics.textOf(name.value))?.[0]) || catalog.file?.name;
  return {
    ...columns,
    readers: catalog.readersOf(OWN_MODEL),
    isIt: (input) => input.node.kind === 'table' && input.node.name.model?.split('.').at(-1) === own,
    partitionColumn: model.config.partitioning?.column.toLowerCase(),
  };
}

/** One value that all readers pick, such as `status = 'active'`, may be true of most rows. Two different values cannot both be. */
function confirmed(table: Built, key: string, candidates: Reader[]): CommonFilter | undefined {
  const readers = new Set<string>();
  const picks = new Set<string>();
  for (const reader of candidates.filter((each) => each.read().length < MOST_CHARACTERS).slice(0, MOST_PARSED)) {
    const own = picksOf(table, key, reader);
    if (own.length > 0) readers.add(reader.name);
    for (const pick of own) picks.add(pick);
    // The readers of a partitioned table likely limit its partitions to the same period.
    const isSelective = picks.has(PERIOD) ? !table.partitionColumn : picks.size > 1;
    if (isSelective && readers.size >= Math.min(ENOUGH_READERS, candidates.length))
      return { column: table.nameOf(key) ?? key, readers: [...readers].slice(0, ENOUGH_READERS) };
  }
  return undefined;
}

/** Returns what each of a reader's reads of the table picks by a column: `PERIOD`, or the text of its values. */
function picksOf(table: Built, key: string, reader: Reader): string[] {
  const script = scriptOf(reader);
  return script.units.flatMap((unit) => {
    if (unit.problem) return [];
    const semantics = new Semantics(script, unit);
    return semantics.inputs.filter(table.isIt).flatMap((input) => {
      const isOwn = ({ paths: [path], input: holder }: Filter): boolean => {
        const use = path && semantics.useOf(path);
        if (!use || use.name !== path.parts.at(-1)) return false;
        return table.nameOf(key) !== undefined || (holder === input && soleOwner(use.owner) === input);
      };
      const filters = filtersOn(semantics, input, [key])?.filter((filter) => !filter.follows && isOwn(filter)) ?? [];
      return filters.flatMap((filter) => pickOf(semantics, filter) ?? []).slice(0, 1);
    });
  });
}

/** Only strings and dates count, because a table can be clustered by either. */
function pickOf(semantics: Semantics, filter: Filter): string | undefined {
  const { node, paths } = filter;
  const startsWithRun = comparisonsIn({ node }).some(
    ({ operator, first, second }) =>
      !operator.startsWith('<') && paths[0] === (timeUnderDate(first) ?? first) && RUN_DATE.test(semantics.textOf(second)),
  );
  if (startsWithRun && semantics.columnsIn(node).length === 1) return PERIOD;
  const values = operandsOf(unparenthesized(node))
    .slice(1)
    .map((value) => semantics.textOf(value));
  const picksStrings = comparisonOf(semantics, filter) === 'equality' && values.every((value) => /^['"]/.test(value));
  return picksStrings
    ? values
        .map((value) => value.slice(1, -1))
        .sort()
        .join()
    : undefined;
}
