import { addTo } from '../../format/collections';
import { itemNamedBy } from '../../semantics/readers';
import type { Semantics } from '../../semantics/semantics';
import { replacing } from '../../syntax/edit';
import { nameOfItem } from '../../syntax/predicates';
import type { Range } from '../../syntax/range';
import type { Item, Select } from '../../syntax/tree';
import { tagsIn } from '../joins/templates';
import { refuse } from '../refusal';
import { writerFor, type MajorRewrite } from '../rewrite';
import { picksIn, takesTopRow, type Picked } from './picks';
import { requireNamedParameters } from './uses';

/** A column that is the top row's value, or a field of it. */
type Column = Picked & { item: Item };

/** Adjacent columns that take the same row. The site's range is the first call's name. */
interface Run extends Range {
  select: Select;
  columns: [Column, ...Column[]];
}

export const oneTopRow: MajorRewrite<Run, Run> = {
  doc: {
    heading: 'Get the top row with one aggregate',
    finds:
      'Use it when several adjacent columns are each an `ARRAY_AGG(… ORDER BY … LIMIT 1)[OFFSET(0)]` with the same order. The rewrite replaces them with one aggregate of a `STRUCT` that contains only the fields that are used. If rows tie, all the columns now come from the same row.',
    examples: [
      'SELECT\n  customer_id,\n  ARRAY_AGG(o ORDER BY ordered_at DESC LIMIT 1)[OFFSET(0)].id AS last_order,\n  ARRAY_AGG(o ORDER BY ordered_at DESC LIMIT 1)[OFFSET(0)].total\nFROM shop.orders AS o\nGROUP BY customer_id',
    ],
    limits: [
      'Columns with `IGNORE NULLS` are not merged, because each may come from a different row.',
      'Columns that are not next to each other are not moved.',
      '`HAVING`, `QUALIFY` and `ORDER BY` must not refer to the merged columns.',
    ],
  },
  sites(semantics) {
    const bySelect = new Map<Select, Column[]>();
    for (const pick of picksIn(semantics).filter(takesTopRow)) {
      let value: Item['expression'] = pick.element;
      for (let parent = semantics.parentOf(value); parent?.kind === 'field'; parent = semantics.parentOf(value)) value = parent;
      const item = itemNamedBy(semantics, value);
      const select = item?.expression === value && nameOfItem(item) ? semantics.parentOf(item) : undefined;
      if (item && select?.kind === 'select') addTo(bySelect, select, { ...pick, item });
    }
    return [...bySelect].flatMap(([select, columns]) => runsOf(semantics, select, columns));
  },
  plan(semantics, run) {
    const { select, columns } = run;
    requireNamedParameters(semantics, spanOf(run));
    const items = new Set(columns.map(({ item }) => item));
    const outer = semantics.parentOf(select);
    const named = semantics.usesIn(outer?.kind === 'query' ? outer : select).find(({ item }) => item && items.has(item));
    if (named) refuse('query-shape', `A later clause refers to ${semantics.quote(named.name)}.`);
    if (tagsIn(semantics, spanOf(run)).length > 0) refuse('template', 'A template decides which of these columns are included.');
    if (select.valueTable === 'VALUE' || new Set([...items].map((item) => nameOfItem(item)?.key)).size < items.size)
      refuse('column-names', 'Two of the columns have the same name.');
    if (columns.some(({ call }) => call.modifierOperands.some((key) => semantics.hasRandom(key))))
      refuse('unrepeatable', 'The order is random, so each column may come from a different row.');
    return run;
  },
  write(semantics, run) {
    const writer = writerFor(semantics);
    const { sql } = writer;
    const [{ call, element }] = run.columns;
    const keys = call.modifierOperands.filter(({ kind }) => kind === 'order-item').map((key) => writer.copy(key));
    const struct = writer.list(
      sql`STRUCT`,
      run.columns.map((column) => fieldOf(semantics, column)),
    );
    const aggregate = writer.parenthesized(sql`${struct}\nORDER BY ${keys.join(', ')} LIMIT 1`);
    const text = sql`ARRAY_AGG${aggregate}[${semantics.textOf(element.index)}].*`;
    return {
      title: 'Take the top row once',
      edits: [replacing(spanOf(run), writer.atMargin(text, writer.marginAt(run.start)))],
      assumes: [],
      benefit: {
        why: `Each row is compared, and its sort keys are shuffled, once instead of ${run.columns.length} times.`,
        unless: 'It helps little if there are few rows.',
      },
    };
  },
};

function runsOf(semantics: Semantics, select: Select, columns: Column[]): Run[] {
  const places = new Map(select.items.map((item, index) => [item, index]));
  const orderOf = ({ call }: Column): string =>
    call.modifierOperands.flatMap((key) => (key.kind === 'order-item' ? semantics.signatureOf(key) : [])).join();
  // Any other limit may be 0, which returns no element.
  const hasPlainLimit = ({ call }: Column): boolean =>
    call.modifierOperands.every((key) => key.kind === 'order-item' || /^[1-9]\d*$/.test(semantics.textOf(key)));
  const runs: Run[] = [];
  for (const column of columns.filter(hasPlainLimit)) {
    const last = runs.at(-1)?.columns.at(-1);
    const follows = last && places.get(column.item) === (places.get(last.item) ?? NaN) + 1 && orderOf(last) === orderOf(column);
    if (follows) runs.at(-1)?.columns.push(column);
    else runs.push({ ...column.call.nameRange, select, columns: [column] });
  }
  return runs.filter((run) => run.columns.length > 1);
}

function spanOf({ columns }: Run): Range {
  return { start: columns[0].item.start, end: (columns.at(-1) ?? columns[0]).item.end };
}

function fieldOf(semantics: Semantics, { call, element, item }: Column): string {
  const writer = writerFor(semantics);
  const [value = call] = call.args;
  const fields = semantics.tokensIn({ start: element.end, end: item.expression.end }).map((token) => semantics.textOf(token));
  const path = fields.filter((text) => text !== ')').join('');
  const text = path && value.kind !== 'path' ? `(${writer.copy(value)})${path}` : writer.copy(value) + path;
  const name = semantics.textOf(nameOfItem(item) ?? item);
  return value.kind === 'path' && `.${text}`.endsWith(`.${name}`) ? text : writer.sql`${text} AS ${name}`;
}
