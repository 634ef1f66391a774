import { contains, type Range } from '../../../syntax/range';
import type { Cte, With } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import type { Block } from '../analysis/block';
import type { Semantics } from '../../../semantics/semantics';
import { refuse } from '../../refusal';
import { replacing, type Edit } from '../../../syntax/edit';
import type { Writer } from '../write/writer';

/** The CTEs defined outside `ranges` that they read, directly or through one another, in the order written. */
export function ctesReadBy(semantics: Semantics, ranges: Range[]): Cte[] {
  const reached = new Set(ranges);
  const ctes = new Set<Cte>();
  for (const range of reached) {
    for (const { cte } of semantics.inputsIn(range)) {
      if (!cte || contains(range, cte)) continue;
      ctes.add(cte);
      reached.add(cte);
    }
  }
  return [...ctes].sort((first, second) => first.end - second.end);
}

/** Refuses CTEs that would mean something else under one `WITH` in a statement of their own. */
export function refuseUnmovable(block: Block, ctes: Cte[]): void {
  const { semantics } = block;
  const names = new Set<string>();
  for (const cte of ctes) {
    const name = semantics.quote(cte.name);
    const clause = semantics.parentOf(cte);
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
export function writeWith(semantics: Semantics, writer: Writer, ctes: Cte[], edits: Edit[]): string {
  const texts = ctes.map((cte) => writer.copy({ start: firstCommentOf(semantics, cte), end: cte.end }, edits));
  if (texts.length === 0) return '';
  return writer.sql`WITH${texts[0]?.match(/^[-#/]/) ? '\n' : ' '}${texts.join(',\n')}\n`;
}

/** Takes out of the statement the CTEs that only the staged parts read. `removed` are those parts. */
export function removeSpentCtes(semantics: Semantics, removed: Range[]): { edits: Edit[]; remaining: Cte[] } {
  const all = findAll(semantics.node, 'cte').sort((first, second) => second.end - first.end);
  const gone = [...removed];
  const isGone = (range: Range): boolean => gone.some((outer) => contains(outer, range));
  for (const cte of all) {
    const readers = semantics.inputs.filter((input) => input.cte === cte);
    if (readers.length > 0 && readers.every(({ node }) => isGone(node))) gone.push(cte);
  }
  const edits = findAll(semantics.node, 'with').flatMap((clause) => removeFrom(semantics, clause, isGone));
  return { edits, remaining: all.filter((cte) => !isGone(cte)) };
}

export function removeFrom(semantics: Semantics, clause: With, isGone: (cte: Cte) => boolean): Edit[] {
  const lastKept = clause.ctes.findLastIndex((cte) => !isGone(cte));
  if (lastKept < 0) {
    const isPipe = semantics.parentOf(clause)?.kind === 'pipe';
    const next = semantics.tokenAt(clause.end, semantics.script.text[semantics.tokenAt(clause.end).start] === ',' ? 1 : 0);
    return isPipe ? [] : [replacing({ start: clause.start, end: next.start }, '')];
  }
  return clause.ctes.flatMap((cte, index) => {
    if (!isGone(cte)) return [];
    // A CTE goes with the comments above it, and with the comma that is left over.
    const before = semantics.tokenAt(cte.start, -1);
    return index < lastKept
      ? replacing({ start: before.end, end: semantics.tokenAt(cte.end).end }, '')
      : replacing({ start: before.start, end: cte.end }, '');
  });
}

function firstCommentOf(semantics: Semantics, cte: Cte): number {
  const gap = { start: semantics.tokenAt(cte.start, -1).end, end: cte.start };
  return semantics.script.comments.find((comment) => contains(gap, comment))?.start ?? cte.start;
}
