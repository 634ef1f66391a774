import { ctesReadBy } from '../semantics/readers';
import type { Semantics } from '../semantics/semantics';
import { inserting, replacing, type Edit } from '../syntax/edit';
import { RangeSet, startingIn, type Range } from '../syntax/range';
import type { Cte, Query, With } from '../syntax/tree';
import type { Writer } from '../syntax/writer';

/** Writes a `WITH` clause and a line ending, or an empty string if there are no CTEs. */
export function writeWith(semantics: Semantics, writer: Writer, ctes: Cte[], edits: Edit[]): string {
  const texts = ctes.map((cte) => writer.copy(withCommentsAbove(semantics, cte), edits));
  if (texts.length === 0) return '';
  return writer.sql`WITH${texts[0]?.match(/^[-#/]/) ? '\n' : ' '}${texts.join(',\n')}\n`;
}

/** Adds a CTE after a query's own, so that it can read them. */
export function addingCte(writer: Writer, query: Query, cte: string): Edit {
  const last = query.with?.ctes.at(-1);
  const margin = writer.marginAt((last ?? query).start);
  return last
    ? inserting(last.end, writer.atMargin(`,\n${cte}`, margin))
    : inserting(query.start, writer.atMargin(writer.sql`WITH ${cte}\n`, margin) + margin);
}

/** Takes out of the statement the CTEs that only the `removed` parts read. */
export function removeSpentCtes(semantics: Semantics, removed: Range[]): Edit[] {
  const gone = withSpentCtes(semantics, removed);
  return semantics.all('with').flatMap((clause) => removeCtes(semantics, clause, (cte) => gone.contains(cte)));
}

/** The `removed` parts, and the CTEs that only they read. */
export function withSpentCtes(semantics: Semantics, removed: Range[]): RangeSet {
  const gone = new RangeSet(removed);
  // A CTE is read only after its end, so its readers are decided before it is.
  for (const cte of ctesReadBy(semantics, removed).reverse())
    if (semantics.readersOf(cte.query).every(({ node }) => gone.contains(node))) gone.add(cte);
  return gone;
}

/** Removes some CTEs from the `WITH` clauses that define them. */
export function editsRemovingCtes(semantics: Semantics, ctes: Cte[]): Edit[] {
  const gone = new Set(ctes);
  const clauses = new Set(ctes.map((cte) => semantics.parentOf(cte) as With));
  return [...clauses].flatMap((clause) => removeCtes(semantics, clause, (cte) => gone.has(cte)));
}

function removeCtes(semantics: Semantics, clause: With, isGone: (cte: Cte) => boolean): Edit[] {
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
    const { end } = semantics.tokenAt(cte.end);
    // In `WITH a AS (…),b`, nothing else would separate `WITH` from `b`.
    return index < lastKept
      ? replacing({ start: before.end, end }, clause.ctes[index + 1]?.start === end ? ' ' : '')
      : replacing({ start: before.start, end: cte.end }, '');
  });
}

export function withCommentsAbove(semantics: Semantics, cte: Cte): Range {
  const gap = { start: semantics.tokenAt(cte.start, -1).end, end: cte.start };
  const [first] = startingIn(semantics.script.comments, gap, ({ start }) => start);
  return { start: first?.start ?? cte.start, end: cte.end };
}
