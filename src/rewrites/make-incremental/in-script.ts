import type { Semantics } from '../../semantics/semantics';
import { inserting, replacing } from '../../syntax/edit';
import { hasTemplate } from '../../syntax/lexer';
import type { CreateTable } from '../../syntax/tree';
import { comment } from '../../syntax/writer';
import { refuse } from '../refusal';
import { writerFor, type Proposal } from '../rewrite';
import { firstDayOf, testOf, type RecentRows } from './recent-rows';

/** One `MERGE` replaces the recent rows, so it reads the clock once, and readers never miss a row. */
export function inScript(semantics: Semantics, create: CreateTable, rows: RecentRows): Pick<Proposal, 'edits' | 'assumes'> {
  const { query } = rows;
  const writer = writerFor(semantics);
  const { sql } = writer;
  const head = { start: create.start, end: query.start };
  const clauses = semantics.textOf({ start: create.target.end, end: query.start });
  if (create.columns.length > 0 || hasTemplate(clauses) || /expiration/i.test(clauses))
    refuse('destination', 'The table has its own columns, an expiration or a template in its definition. Change it by hand.');
  if (query.with?.recursive) refuse('recursive-cte', 'A `MERGE` cannot hold a recursive CTE.');
  const layout = semantics.textOf(create.clausesRange).trim();
  const target = writer.name('target');
  const firstDay = firstDayOf(writer, rows);
  const margin = writer.marginAt(create.start);
  const before = [
    comment(`Replaces only the recent rows.${layout && ` The table was made with: ${layout}`}`),
    sql`MERGE ${semantics.textOf(create.target)} AS ${target}`,
    sql`USING (SELECT * FROM (\n`,
  ];
  const after = [
    sql`\n) WHERE ${testOf(writer, rows, firstDay)})`,
    sql`ON FALSE`,
    sql`WHEN NOT MATCHED BY SOURCE AND ${testOf(writer, rows, firstDay, target)} THEN DELETE`,
    sql`WHEN NOT MATCHED THEN INSERT ROW`,
  ];
  return {
    edits: [
      replacing(head, writer.atMargin(before.join('\n'), margin) + margin),
      inserting(create.end, writer.atMargin(after.join('\n'), margin)),
    ],
    assumes: [
      `${semantics.quote(create.target)} exists, as the original statement made it. Keep that statement for a full refresh.`,
    ],
  };
}
