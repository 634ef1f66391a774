import { fillsEmptyTable } from '../semantics/last-writes';
import { isUntyped } from '../semantics/types/supertype';
import { replacing } from '../syntax/edit';
import { unparenthesized } from '../syntax/predicates';
import { overlaps, type Range } from '../syntax/range';
import type { Expression, Merge, MergeClause } from '../syntax/tree';
import { isFloatLiteral, mayBeTimeLiteral } from './literals';
import { refuse } from './refusal';
import { writerFor, type Rewrite } from './rewrite';
import { requireNamedParameters } from './rows/uses';

/** A `MERGE` into a table that the script has just emptied. Its range is that of the keyword. */
type Site = Range & { merge: Merge };

/** No row of an empty table can match, so only the clause that inserts has any effect. */
export const plainInsert: Rewrite<Site, { merge: Merge; clause: MergeClause }> = {
  alwaysAssumes: true,
  sites(semantics) {
    const { node, script, unit } = semantics;
    if (node.kind !== 'merge' || !fillsEmptyTable(script, unit)) return [];
    const { start, end } = semantics.tokenAt(node.start);
    return [{ start, end, merge: node }];
  },
  plan(semantics, { merge }) {
    requireNamedParameters(semantics, merge);
    const [clause, another] = merge.clauses.filter(({ rows }) => rows === 'source');
    if (!clause || another) refuse('query-shape', 'The `MERGE` does not have exactly one clause that inserts rows.');
    if (clause.operands.some((value) => /^DEFAULT$/i.test(semantics.textOf(value))))
      refuse('query-shape', 'The `MERGE` inserts `DEFAULT`, which a `SELECT` cannot return.');
    const mayTakeType = (value: Expression): boolean => {
      const inner = unparenthesized(value);
      if (inner.kind !== 'struct') return isFloatLiteral(value) || mayBeTimeLiteral(semantics, value);
      return !inner.type && inner.fields.some(({ expression }) => isUntyped(expression) || mayTakeType(expression));
    };
    const literal = clause.operands.find(mayTakeType);
    if (literal)
      refuse(
        'unknown-type',
        `In a \`SELECT\`, ${semantics.quote(literal)} does not take the type of its column. Give it a type with \`CAST\`.`,
      );
    const pieces: Range[] = [...semantics.script.tags, ...semantics.all('template')];
    const whole = { start: merge.start, end: semantics.nextTokenStart(merge.end) };
    if (pieces.some((piece) => overlaps(piece, whole) && !overlaps(piece, merge.source)))
      refuse('template', 'A template may decide which clauses the `MERGE` has.');
    return { merge, clause };
  },
  write(semantics, { merge, clause: { columns, operands, condition } }) {
    const writer = writerFor(semantics);
    const { sql } = writer;
    const listOf = (parts: Range[]): string => parts.map((part) => semantics.textOf(part)).join(', ');
    const margin = writer.marginAt(merge.start);
    const head = [
      sql`INSERT INTO ${semantics.textOf(merge.target.name)}${columns.length > 0 ? ` (${listOf(columns)})` : ''}`,
      sql`SELECT ${listOf(operands) || '*'}`,
      sql`FROM `,
    ];
    return {
      title: 'Use INSERT instead of MERGE',
      assumes: ['The table is still empty here: the statement that empties it has succeeded, and no other job has added rows.'],
      // Only names with a template expression are copied or removed.
      editsTemplates: true,
      edits: [
        replacing({ start: merge.start, end: merge.source.start }, head.join(`\n${margin}`)),
        replacing(
          { start: merge.source.end, end: merge.end },
          condition ? sql`\n${margin}WHERE ${semantics.textOf(condition)}` : '',
        ),
      ],
    };
  },
};
