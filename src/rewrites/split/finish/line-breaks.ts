import { replacing, type Edit } from '../../../syntax/edit';
import { contains, type Range } from '../../../syntax/range';
import type { Writer } from '../../../syntax/writer';
import type { Block } from '../analysis/block';

const LONG_LINE = /.{101}/;

/** If edits make a line too long, puts each item and clause on its own line, and also each merged aggregate of a long item. */
export function withLineBreaks({ semantics, select, orderBy }: Block, merges: Range[], edits: Edit[], writer: Writer): Edit[] {
  const isLong = (range: Range): boolean => LONG_LINE.test(writer.copy(range, edits));
  if (!isLong({ start: select.start, end: (orderBy.at(-1) ?? select).end })) return edits;
  const { items, from, groupBy, having, qualify } = select;
  const isOnOneLine = (start: number, end: number): boolean => !/[\r\n]/.test(semantics.textOf({ start, end }));
  const indent = writer.indent('-').slice(0, -1);
  const indentOf = (node: Range): string =>
    items.some((item) => item === node) && isOnOneLine(select.start, node.start) ? indent : '';
  const keywords = [from, having, qualify].flatMap((clause) => (clause ? semantics.tokenAt(clause.start, -1) : []));
  const sort = orderBy.slice(0, 1).map(({ start }) => semantics.tokenAt(start, -2));
  const indents = new Map([...items, ...keywords, groupBy ?? [], ...sort].flat().map((node) => [node.start, indentOf(node)]));
  for (const part of [...items, having ?? [], qualify ?? [], ...orderBy].flat().filter(isLong))
    for (const { start } of merges.filter((merge) => contains(part, merge)).slice(1)) indents.set(start, indentOf(part) + indent);

  const breaks = new Map([...indents].filter(([start]) => isOnOneLine(semantics.tokenAt(start, -1).end, start)));
  const inserted = [...breaks.keys()].filter((start) => !edits.some((edit) => edit.start === start));
  return [...edits, ...inserted.map((start) => replacing({ start, end: start }, ''))].map((edit) =>
    breaks.has(edit.start) ? replacing(edit, `\n${breaks.get(edit.start) ?? ''}${edit.text}`) : edit,
  );
}
