import { starsOf } from '../../semantics/readers';
import type { Semantics } from '../../semantics/semantics';
import { inserting, replacing, type Edit } from '../../syntax/edit';
import type { Range } from '../../syntax/range';
import type { Expression, Star } from '../../syntax/tree';
import { comment, exceptList, type Writer } from '../../syntax/writer';
import { refuse } from '../refusal';
import type { Pairing } from './pairing';
import { mayHaveOtherType, tagsBetween, tagsIn } from './templates';

/** What a rewrite adds to a join. The user's inputs, aliases and conditions stay as they are. */
export interface Additions {
  /** One short sentence, for a comment above the join. */
  note: string;
  /** Further joins for each side, such as `CROSS JOIN UNNEST(…) AS bin`. Those of the right side go in parentheses with it. */
  left?: string[];
  right?: string[];
  /** Further terms of the join's condition. */
  conditions: string[];
  /** All the columns of what is added, which a `*` must leave out. */
  columns: string[];
}

export function editsAdding(semantics: Semantics, writer: Writer, pairing: Pairing, additions: Additions): Edit[] {
  const { sql } = writer;
  const { node } = pairing.join;
  const { note, left = [], right = [], conditions, columns } = additions;
  const keyword = node.on && semantics.tokenAt(node.on.start, -1);
  if (
    tagsBetween(semantics, pairing.scope.node, node).some((tag) => /^\{%[-+]?\s*for\b/.test(tag)) ||
    tagsBetween(semantics, node, node.right).length > 0 ||
    (right.length > 0 && tagsIn(semantics, { start: node.right.end, end: keyword?.start ?? 0 }).length > 0)
  )
    refuse('template', 'A template repeats the join, or decides what it joins.');
  if (mayHaveOtherType(semantics, node)) refuse('template', 'A template decides the type of the join.');
  const opensLine =
    /^[\r\n]?$/.test(semantics.script.text.charAt(node.start - writer.marginAt(node.start).length - 1)) && node.start > 0;
  const margin = writer.marginAt(
    opensLine ? node.start : semantics.tokenAt(pairing.scope.node.from?.start ?? 0, node.type === 'COMMA' ? -1 : 0).start,
  );
  const placed = (text: string): string => writer.atMargin(text, margin);
  const isBare = node.type === 'COMMA' || node.type === 'CROSS';
  // Where `WHERE` drops an outer join's NULL rows, the added rows would only make more of them.
  const isNowInner = isBare || (pairing.kept.length === 0 && node.type !== 'INNER' && !node.using);
  const before = semantics.tokenAt(node.start, -1).end;
  const start = !opensLine && /^[ \t]*$/.test(semantics.textOf({ start: before, end: node.start })) ? before : node.start;
  const lead = placed([...(opensLine ? [] : ['']), comment(note), ...left, ''].join('\n')) + margin;
  const edits = [replacing({ start, end: isNowInner ? node.right.start : node.start }, lead + (isNowInner ? sql`JOIN ` : ''))];
  if (right.length > 0) {
    const isOneLine = !/[\r\n]/.test(semantics.textOf(node.right));
    edits.push(inserting(node.right.start, isOneLine ? placed(`(\n${writer.indent('.')}`).slice(0, -1) : '('));
    edits.push(inserting(node.right.end, placed(`\n${writer.indent(right.join('\n'))}\n)`)));
  }
  const clause = node.using ? pairing.scope.node.where : node.on;
  if (clause || (node.using && conditions.length === 0))
    edits.push(...(clause && conditions.length > 0 ? editsRequiring(semantics, writer, clause, conditions) : []));
  else if (node.using)
    refuse(
      'query-shape',
      'The rewrite must add a condition, which a join with `USING` does not allow. Write the join with `ON`.',
    );
  else edits.push(inserting(node.end, placed(sql` ON ${conditions.join(`\n${writer.indent(sql`AND `)}`)}`)));
  return [...edits, ...editsHiding(semantics, writer, pairing, columns)];
}

/** Adds terms at the end of an `ON` or a `WHERE`, or at its start where a template may leave the end out. */
function editsRequiring(semantics: Semantics, writer: Writer, clause: Expression, conditions: string[]): Edit[] {
  const { sql } = writer;
  const keyword = semantics.tokenAt(clause.start, -1);
  const last = clause.kind === 'logical' ? semantics.tokenAt(clause.operands.at(-1)?.start ?? 0, -1) : undefined;
  const isListed = last && semantics.script.text.slice(0, last.start).endsWith(`\n${writer.marginAt(last.start)}`);
  const margin = isListed ? writer.marginAt(last.start) : writer.marginAt(keyword.start) + writer.indent('.').slice(0, -1);
  const isLoose = clause.kind === 'template' || (clause.kind === 'logical' && clause.operator === 'OR');
  const [open, close] = isLoose ? ['(', ')'] : ['', ''];
  const isPlain = tagsBetween(semantics, keyword, { start: clause.end, end: clause.end }).length === 0;
  if (!isPlain && isLoose) refuse('template', 'A template decides what the condition of the join is.');
  if (!isPlain) return [inserting(keyword.end, writer.atMargin(sql` ${conditions.join(sql`\nAND `)}\nAND`, margin))];
  return [
    ...(open ? [inserting(clause.start, open)] : []),
    inserting(clause.end, close + writer.atMargin(conditions.map((term) => sql`\nAND ${term}`).join(''), margin)),
  ];
}

/** Leaves some columns out of each bare `*` of the join's query, or out of the given `stars`. */
export function editsHiding(
  semantics: Semantics,
  writer: Writer,
  { scope, join }: Pick<Pairing, 'scope'> & { join: { node: Range } },
  columns: string[],
  given?: Star[],
): Edit[] {
  const stars = given ?? starsOf(scope.node).filter(({ qualifier }) => !qualifier);
  const select = scope.node;
  const list: Range = { start: select.start, end: select.from?.start ?? 0 };
  // Stars are given where the columns are added to one of the user's inputs, so that an `a.*` shows them too.
  const hidesStar = tagsIn(semantics, list).some(
    (tag) => /(^|[\s,}])(\*\s*(,|\{|$)|except\s*\(|replace\s*\(.*\bas\b)/i.test(tag) || (given && /\.\s*\*/.test(tag)),
  );
  const isVaried = (star: Star): boolean =>
    tagsIn(semantics, star).length > 0 || tagsBetween(semantics, select, join.node).length > 0;
  if (hidesStar || stars.some(isVaried))
    refuse('template', 'A template decides which columns a `*` returns from this join. List the columns.');
  return stars.flatMap((star) => {
    const last = star.except.at(-1);
    return columns.length === 0
      ? []
      : last
        ? inserting(last.end, `, ${columns.join(', ')}`)
        : inserting(
            semantics.tokenAt(star.qualifier?.end ?? star.start, star.qualifier ? 1 : 0).end,
            writer.atMargin(exceptList(writer, columns), writer.marginAt(star.start)),
          );
  });
}
