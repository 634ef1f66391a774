import { incrementalRunOf } from '../../semantics/models/own-model';
import type { Semantics } from '../../semantics/semantics';
import { replacing, type Edit } from '../../syntax/edit';
import { contains, type Range } from '../../syntax/range';
import { refuse } from '../refusal';
import type { MajorRewrite } from '../rewrite';

/**
 * Lets a rewrite that adds filters see the SQL inside a SQLX `when(incremental(), …)`. The filters that it adds then apply
 * only to incremental runs, so a full run is unchanged.
 */
export function alsoInIncrementalRun<Site extends Range, Plan>(
  rewrite: MajorRewrite<Site, Plan>,
): MajorRewrite<Range & { site: Site; reading: Semantics }, { plan: Plan; reading: Semantics }> {
  return {
    doc: rewrite.doc,
    sites: (semantics) =>
      [...new Set([semantics, incrementalRunOf(semantics).semantics])].flatMap((reading) =>
        rewrite.sites(reading).map((site) => ({ start: site.start, end: site.end, site, reading })),
      ),
    plan: (_, { site, reading }, options) => ({ plan: rewrite.plan(reading, site, options), reading }),
    write(semantics, { plan, reading }) {
      const proposal = rewrite.write(reading, plan);
      if (reading === semantics) return proposal;
      const { branches } = incrementalRunOf(semantics);
      const quoted = branches.filter((branch) => proposal.edits.some((edit) => contains(branch, edit)));
      const edits = [
        ...proposal.edits.map((edit) => ({
          ...edit,
          text: quoted.some((branch) => contains(branch, edit)) ? escaped(edit.text) : forRunAlone(semantics, edit),
        })),
        ...quoted.flatMap((branch) => editsAllowingLines(semantics, branch)),
      ];
      return { ...proposal, edits, editsTemplates: true };
    },
  };
}

/** Escapes SQL for a JavaScript template literal. */
function escaped(sql: string): string {
  return sql.replace(/\$\{[^}]*\}|[\\`]/g, (match) => (match.length > 1 ? match : `\\${match}`));
}

function forRunAlone({ script }: Semantics, { start, end, text }: Edit): string {
  const isInTemplate = [...script.tokens, ...script.tags].some((piece) => piece.start < start && start < piece.end);
  if (start !== end || isInTemplate) refuse('template', 'The fix would have to change the text of a template expression.');
  const sql = text.trimStart();
  // The line may end in a comment, so its break goes first.
  return `${text.slice(0, -sql.length)}\${when(incremental(), \`${escaped(sql)}\`)}`;
}

/** Only a string in backticks can span lines. */
function editsAllowingLines(semantics: Semantics, { start, end }: Range): Edit[] {
  if (semantics.script.text[end] === '`') return [];
  if (semantics.textOf({ start, end }).includes('`'))
    refuse('template', 'The fix adds lines to the SQL in `when(…)`. Put that SQL in backticks first.');
  return [replacing({ start: start - 1, end: start }, '`'), replacing({ start: end, end: end + 1 }, '`')];
}
