import { contains, type Range } from '../../sql/range';
import type { Cte, With } from '../../sql/tree';
import { findAll } from '../../sql/walk';
import type { Block } from '../analysis/block';
import type { StatementIndex } from '../../sql/statement-index';
import { refuse } from '../refusal';
import { replacing, type Edit } from '../../sql/edit';
import type { Writer } from '../write/writer';

/** The CTEs defined outside `ranges` that they read, directly or through one another, in the order written. */
export function ctesReadBy(statement: StatementIndex, ranges: Range[]): Cte[] {
  const reached = new Set(ranges);
  const ctes = new Set<Cte>();
  for (const range of reached) {
    for (const { cte } of statement.inputsIn(range)) {
      if (!cte || contains(range, cte)) continue;
      ctes.add(cte);
      reached.add(cte);
    }
  }
  return [...ctes].sort((first, second) => first.end - second.end);
}

/** Refuses CTEs that would mean something else under one `WITH` in a statement of their own. */
export function refuseUnmovable(block: Block, ctes: Cte[]): void {
  const { statement } = block;
  const names = new Set<string>();
  for (const cte of ctes) {
    const name = statement.quote(cte.name);
    const clause = statement.parentOf(cte);
    if (clause?.kind === 'with' && clause.recursive) {
      refuse(
        'recursive-cte',
        `The join reads ${name} of a recursive CTE clause (\`WITH RECURSIVE\`). Store its rows in a table first.`,
      );
    }
    if (!block.isSelfContained(cte))
      refuse('correlated-subquery', `The CTE ${name} may depend on an outer row, so it cannot be staged. Qualify its columns.`);
    if (names.has(cte.name.key)) refuse('ambiguous-name', `Two CTEs that the join reads are named ${name}. Rename one.`);
    names.add(cte.name.key);
  }
}

/** A `WITH` clause and a line end, or nothing. */
export function writeWith(statement: StatementIndex, writer: Writer, ctes: Cte[], edits: Edit[]): string {
  const texts = ctes.map((cte) => writer.copy({ start: firstCommentOf(statement, cte), end: cte.end }, edits));
  if (texts.length === 0) return '';
  return writer.sql`WITH${texts[0]?.match(/^[-#/]/) ? '\n' : ' '}${texts.join(',\n')}\n`;
}

/** Takes out of the statement the CTEs that only the staged parts read. `removed` are those parts. */
export function removeSpentCtes(statement: StatementIndex, removed: Range[]): { edits: Edit[]; remaining: Cte[] } {
  const all = findAll(statement.node, 'cte').sort((first, second) => second.end - first.end);
  const gone = [...removed];
  const isGone = (range: Range): boolean => gone.some((outer) => contains(outer, range));
  for (const cte of all) {
    const readers = statement.inputs.filter((input) => input.cte === cte);
    if (readers.length > 0 && readers.every(({ node }) => isGone(node))) gone.push(cte);
  }
  const edits = findAll(statement.node, 'with').flatMap((clause) => removeFrom(statement, clause, isGone));
  return { edits, remaining: all.filter((cte) => !isGone(cte)) };
}

export function removeFrom(statement: StatementIndex, clause: With, isGone: (cte: Cte) => boolean): Edit[] {
  const lastKept = clause.ctes.findLastIndex((cte) => !isGone(cte));
  if (lastKept < 0) {
    const isPipe = statement.parentOf(clause)?.kind === 'pipe';
    const next = statement.tokenAt(clause.end, statement.script.text[statement.tokenAt(clause.end).start] === ',' ? 1 : 0);
    return isPipe ? [] : [replacing({ start: clause.start, end: next.start }, '')];
  }
  return clause.ctes.flatMap((cte, index) => {
    if (!isGone(cte)) return [];
    // A CTE goes with the comments above it, and with the comma that is left over.
    const before = statement.tokenAt(cte.start, -1);
    return index < lastKept
      ? replacing({ start: before.end, end: statement.tokenAt(cte.end).end }, '')
      : replacing({ start: before.start, end: cte.end }, '');
  });
}

function firstCommentOf(statement: StatementIndex, cte: Cte): number {
  const gap = { start: statement.tokenAt(cte.start, -1).end, end: cte.start };
  return statement.script.comments.find((comment) => contains(gap, comment))?.start ?? cte.start;
}
