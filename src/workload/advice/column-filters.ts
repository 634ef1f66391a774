import { HOUR_MS } from '../../format/dates';
import { hourOf, HOURS } from '../../semantics/constants';
import { boundOf, functionsAround, type Bound } from '../../semantics/filters/bounds';
import { filtersOn, type Filter } from '../../semantics/filters/possible';
import { likelyTypeOf } from '../../semantics/filters/pruning';
import { hidingLayer } from '../../semantics/filters/pruning-functions';
import { columnOf, isPseudoColumn, soleOwner, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { fieldsOf } from '../../semantics/statement-index';
import { CLUSTER_TYPES, TIME_TYPES } from '../../rules/analysis/layouts';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import { contains, textOf } from '../../syntax/range';
import type { Expression } from '../../syntax/tree';
import type { Read } from './reads';

/** A start date this long before the run is meant to include all rows. */
const OLDEST_USEFUL_YEARS = 3;

/** A filter that would be cheaper if the table were partitioned or clustered by its column. */
export interface ColumnFilter {
  name: string;
  isEquality: boolean;
  /**
   * True if no function wraps the column. Partitions are pruned through functions such as `DATE`, but clustered blocks may not
   * be.
   */
  isBare: boolean;
  type?: string;
  /** True if the type is inferred from the filter, and not from table metadata. */
  isTypeAssumed: boolean;
  /** `DATE` or `TIMESTAMP`, if the column is compared with a string in that format. */
  typeOfText?: string;
}

/**
 * Returns the filters of a read. A column counts only if every use of the table filters it, because any other use reads the
 * whole table.
 */
export function columnFiltersOf({ semantics, inputs, group }: Read): ColumnFilter[] {
  const hour = (group.lastMs ?? NaN) / HOUR_MS;
  // Through a `*`, a later query filters columns that the table's own query does not name.
  const uses = inputs.some((input) => semantics.isStarred(input))
    ? semantics.columnsIn(semantics.node)
    : inputs.flatMap((input) => semantics.usesOf(input));
  return [...new Map(uses.map(({ name }) => [name.key, name.value]))].flatMap(([key, name]) => {
    if (isPseudoColumn(key)) return [];
    const each = inputs.map((input) =>
      (filtersOn(semantics, input, [key]) ?? []).flatMap((filter) =>
        isOfTable(semantics, input, filter, key) ? (usableFilter(semantics, input, filter, name, hour) ?? []) : [],
      ),
    );
    return each.every((filters) => filters.length > 0) ? each.flat() : [];
  });
}

/** Without a schema, a name that passes through a `*` may be another table's, or one that the query computes. */
function isOfTable(semantics: Semantics, table: Input, { input, paths, follows }: Filter, key: string): boolean {
  const uses = paths.flatMap((path) => semantics.useOf(path) ?? []);
  if (follows || !uses.every((use) => soleOwner(use.owner) === input && fieldsOf(use).length === 0)) return false;
  if (columnOf(table.shape, key) ?? semantics.usesOfColumn(table, key).some(({ owner }) => soleOwner(owner) === table))
    return true;
  return table.shape.unknownRuns > 0 && input.shape.unknownRuns === 1 && !columnOf(input.shape, key);
}

function usableFilter(semantics: Semantics, table: Input, filter: Filter, name: string, hour: number): ColumnFilter | undefined {
  const bound = constantBoundOf(semantics, filter.node);
  const kinds = bound ? termsOf(bound.node, 'OR').map((test) => kindOf(semantics, bound, unparenthesized(test), hour)) : [];
  if (!bound || kinds.includes(undefined)) return undefined;
  const [layers = []] = functionsAround(semantics, bound, bound.use.path);
  const known = likelyTypeOf(semantics, table, name);
  const type = known ?? typeSuggestedBy(semantics, bound, layers[0]);
  const column = table.metadata?.columns.find((each) => each.name.toLowerCase() === name.toLowerCase());
  const isEquality = kinds.every((kind) => kind === 'equality');
  const isTime = TIME_TYPES.includes(type ?? '');
  const isUsable =
    layers.length > 0
      ? isTime && !hidingLayer(semantics, layers, () => type)
      : // A range of whole numbers is as likely to be of a FLOAT64, which cannot be clustered by.
        (type === undefined || CLUSTER_TYPES.includes(type)) && (isEquality || isTime || type !== 'INT64' || known !== undefined);
  if (!isUsable || column?.repeated) return undefined;
  const time = bound.constants.find((value) => !Number.isNaN(hourOf(semantics, value)));
  return {
    name: column?.name ?? name,
    isEquality,
    isBare: layers.length === 0,
    type,
    isTypeAssumed: known === undefined,
    typeOfText: time && (textOf(semantics.script.text, time).includes(':') ? 'TIMESTAMP' : 'DATE'),
  };
}

/** A comparison of one column with values that are known before the scan. */
export function constantBoundOf(semantics: Semantics, condition: Expression): Bound | undefined {
  return boundOf(semantics, condition, ({ kind }) => kind === 'variable' || kind === 'clock');
}

/** Returns undefined for a condition that keeps most rows: `!=`, an end with no start, or a start long ago. */
export function kindOf(
  semantics: Semantics,
  { constants }: Bound,
  test: Expression,
  hour = NaN,
): 'equality' | 'range' | undefined {
  if ('negated' in test && test.negated) return undefined;
  if (test.kind === 'in') return 'equality';
  if (test.kind === 'between') return 'range';
  if (test.kind !== 'binary') return undefined;
  if (test.operator === '=') return 'equality';
  const isReversed = constants.some((constant) => contains(test.left, constant));
  const start = hourOf(semantics, isReversed ? test.left : test.right, hour);
  const isOld = hour - start > OLDEST_USEFUL_YEARS * (HOURS.YEAR ?? 0);
  return (isReversed ? /^<=?$/ : /^>=?$/).test(test.operator) && !isOld ? 'range' : undefined;
}

/** A string can also be compared with dates and times, so it says nothing about the column's type. */
function typeSuggestedBy(semantics: Semantics, { constants }: Bound, layer: Expression | undefined): string | undefined {
  if (!layer) return constants.map((value) => semantics.types.of(value)?.name).find((type) => type && type !== 'STRING');
  if (layer.kind === 'extract') return layer.part.word === 'DATE' ? 'TIMESTAMP' : undefined;
  if (layer.kind !== 'call') return undefined;
  return layer.name === 'DATE'
    ? 'TIMESTAMP'
    : (/^(DATE|DATETIME|TIMESTAMP)_/.exec(layer.name)?.[1] ?? /^FORMAT_(\w+)/.exec(layer.name)?.[1]);
}
