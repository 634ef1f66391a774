import { addTo, groupedBy, memoized } from '../../format/collections';
import { COMPARISONS } from '../../semantics/filters/null-rejection';
import type { Input, NameUse } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { fieldsOf } from '../../semantics/statement-index';
import type { Types } from '../../semantics/types/inference';
import { isUncollated } from '../../semantics/types/type';
import { quoteName } from '../../syntax/quoting';
import { RangeSet, startingIn } from '../../syntax/range';
import type { Expression, Item, Node, Select } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import { columnOn } from '../joins/keys';
import type { SafeText } from '../joins/safe-text';
import { plainReadersOf } from '../joins/repeats';
import { nameOfItem } from '../../syntax/predicates';
import { refuse } from '../refusal';
import type { Grouping } from './grouping';

export interface Tools {
  semantics: Semantics;
  writer: Writer;
  types: Types;
  safe: SafeText;
}

/** The items that replace an input's columns after it is grouped. */
export interface GroupColumns {
  /** Items to group by. */
  keys: string[];
  /** An item that gives the other columns, from any one row of the group. */
  sample?: string;
  /** The keys that the query computes again from that row. */
  computed: Expression[];
}

/**
 * The query keeps its own text: where it reads `DATE(b.ts)`, the input is grouped by that and gives any `ts` of the group.
 * `alsoRead` are the parts that stay in the query and need no key.
 */
export function groupColumnsOf(tools: Tools, { input, keys, using, uses }: Grouping, alsoRead: Node[]): GroupColumns {
  const { semantics, writer, safe } = tools;
  const { sql } = writer;
  const usesIn = (parts: Node[]): NameUse[] =>
    new RangeSet(parts).ranges.flatMap((part) => startingIn(uses, part, ({ path }) => path.start));
  const isExact = (value: Expression): boolean => {
    // The user's answers are not used here: they name no collation, and a wrong one would compile.
    const type = semantics.types.of(value);
    return isUncollated(type) && !/^(FLOAT64|INTERVAL|STRUCT|ARRAY|JSON|GEOGRAPHY)$/.test(type?.name ?? '');
  };
  const isGroupedAsIs = (key: Expression): boolean =>
    isExact(key) || isCondition(key) || isOnlyCompared(semantics, input.scope.node as Select, key);
  const columnOf = (key: Expression): NameUse | undefined => {
    const use = semantics.useOf(key);
    return use && fieldsOf(use).length === 0 && isGroupedAsIs(key) ? use : undefined;
  };

  const columns = new Map(using.map(({ key, value }) => [key, columnOn(semantics, input, value)]));
  for (const use of keys.flatMap((key) => columnOf(key) ?? [])) columns.set(use.name.key, writer.copy(use.path));
  const isSettled = (use: NameUse): boolean => columns.has(use.name.key) && isExact(use.path);
  const computed = keys.filter((key) => !columnOf(key) && !usesIn([key]).every(isSettled));
  // A key's value is any of those that equal it, and so may not be the sampled row's.
  const sampled = usesIn([...computed, ...alsoRead]).filter((use) => !isSettled(use));
  const neededWhole = new RangeSet([
    ...computed,
    ...alsoRead.filter((part) => new Set(usesIn([part]).map(({ name }) => name.key)).size > 1),
  ]);
  const demoted = new Set(sampled.filter(({ path }) => neededWhole.contains(path)).map(({ name }) => name.key));

  const texts = computed.map((key) => {
    if (isGroupedAsIs(key)) return isCondition(key) ? safe.ofTerm(key) : safe.of(key);
    const parent = semantics.parentOf(key);
    if (semantics.types.of(key)?.name === 'GEOGRAPHY' || (parent?.kind === 'call' && parent.name.startsWith('ST_')))
      refuse('unsupported-type', `${semantics.quote(key)} may be a geography, which cannot be grouped.`);
    return sql`FORMAT(${"'%T'"}, ${safe.of(key)})`;
  });
  const hidden = new Set([...[...columns].flatMap(([key, text]) => (demoted.has(key) ? text : [])), ...texts]);
  const given = sampled.filter(({ name }) => demoted.has(name.key) || !columns.has(name.key));
  const givenByColumn = groupedBy(given, ({ name }) => name.key);
  const whole = [...columns].flatMap(([key, text]) => (demoted.has(key) ? { key, text, path: [key] } : []));
  return {
    keys: [
      ...[...columns].flatMap(([key, text]) => (demoted.has(key) ? [] : text)),
      ...[...hidden].map((text) => sql`${text} AS ${writer.name('key')}`),
    ],
    sample: sampleOf(writer, [...given.map((use) => sampledOf(writer, use, givenByColumn.get(use.name.key) ?? [])), ...whole]),
    computed,
  };
}

export function isCondition(value: Expression): boolean {
  return (
    /^(logical|is|between|in)$/.test(value.kind) || (value.kind === 'binary' && !/^([-+*/&^]|\|+|<<|>>)$/.test(value.operator))
  );
}

/** Whether a key is used only in ways that distinguish no more than `GROUP BY` does, such as `0.0` from `-0.0`. */
function isOnlyCompared(semantics: Semantics, select: Select, key: Expression, followed = new Set<Item>()): boolean {
  const parent = semantics.parentOf(key);
  if (parent?.kind === 'binary') return COMPARISONS.includes(parent.operator) || parent.operator.includes('DISTINCT');
  if (parent?.kind === 'item') {
    const list = semantics.parentOf(parent);
    return list === select
      ? select.distinct || semantics.isAggregated(select) || isOnlyComparedLater(semantics, select, parent, followed)
      : list === select.groupBy;
  }
  if (parent?.kind === 'call') return !parent.over && parent.modifiers.includes('DISTINCT') && parent.args[0] === key;
  return parent?.kind === 'between' || parent?.kind === 'logical';
}

/** Past this many items of later queries, the answer is the cautious one. */
const MOST_FOLLOWED = 200;

/** One place that does more than compare ends the search, so an item that was `followed` before has passed. */
function isOnlyComparedLater(semantics: Semantics, select: Select, item: Item, followed: Set<Item>): boolean {
  if (followed.has(item)) return true;
  if (followed.add(item).size > MOST_FOLLOWED) return false;
  const name = nameOfItem(item)?.key;
  const readers = plainReadersOf(semantics, semantics.resolution.scopeOf.get(select) as SelectScope);
  const onlyCompares = (reader: Input): boolean =>
    !semantics.isStarred(reader) &&
    !semantics.isObscured(reader.scope.node, reader.scope) &&
    semantics.usesOfColumn(reader).length === 0 &&
    semantics
      .usesOfColumn(reader, name)
      .every((use) => fieldsOf(use).length === 0 && isOnlyCompared(semantics, reader.scope.node as Select, use.path, followed));
  return name !== undefined && readers.length > 0 && readers.every(onlyCompares);
}

interface Sampled {
  text: string;
  /** The column, and the fields within it. */
  path: string[];
}

/** The fields of a JSON value keep their case and a struct's do not, so a column whose fields differ only by case goes whole. */
function sampledOf(writer: Writer, use: NameUse, ofColumn: NameUse[]): Sampled {
  const isWhole = differByCase(ofColumn);
  const text = writer.copy({ start: use.path.start, end: (isWhole ? use.name : use.path).end });
  return { text, path: [use.name.value, ...(isWhole ? [] : fieldsOf(use))] };
}

const differByCase = memoized((uses: NameUse[]): boolean => {
  const fields = uses.flatMap(fieldsOf);
  return new Set(fields).size > new Set(fields.map((field) => field.toLowerCase())).size;
});

function sampleOf(writer: Writer, values: Sampled[]): string | undefined {
  const { sql } = writer;
  const fields = fieldsHolding(writer, values);
  const [only, another] = fields;
  if (!only) return undefined;
  if (!another) return sql`ANY_VALUE(${only.text}) AS ${only.name}`;
  return writer.list(
    sql`ANY_VALUE(STRUCT`,
    fields.map(({ item }) => item),
    ').*',
  );
}

/** A struct is built again from the fields that are read, as BigQuery bills each. */
function fieldsHolding(writer: Writer, values: Sampled[]): { name: string; text: string; item: string }[] {
  const { sql } = writer;
  const byName = new Map<string, Sampled[]>();
  for (const value of values) addTo(byName, value.path[0]?.toLowerCase() ?? '', value);
  return [...byName.values()].map((alike) => {
    const name = quoteName(alike[0]?.path[0] ?? '');
    const whole = alike.find(({ path }) => path.length === 1)?.text;
    if (whole) return { name, text: whole, item: whole };
    const inner = fieldsHolding(
      writer,
      alike.map(({ text, path }) => ({ text, path: path.slice(1) })),
    );
    const text = writer.list(
      sql`STRUCT`,
      inner.map(({ item }) => item),
    );
    return { name, text, item: sql`${text} AS ${name}` };
  });
}
