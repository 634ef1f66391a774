import type { RuleSettings } from '../project/config';
import { REWRITES, type RewriteName } from '../rewrites';
import { bestAt, JOIN_REWRITE_NAMES, MAJOR_REWRITE_NAMES } from '../rewrites/attempts';
import type { Proposal, Rewrite } from '../rewrites/rewrite';
import { RULES } from '../rules';
import { readScript, type Script } from '../semantics/script';
import { semanticsOf, type Semantics } from '../semantics/semantics';
import { edited, type Edit } from '../syntax/edit';
import { contains, RangeSet } from '../syntax/range';
import { findingsOf, type Finding } from './findings';
import { SPILL_RULE } from './last-run';

/** One fix can uncover another, or lie inside it. */
const MOST_PASSES = 10;

/** The rewrites that a finding's rule names, best first. Any join rewrite may relieve a spill. */
export function rewritesFor({ rule, fixedBy }: Finding): RewriteName[] {
  if (fixedBy) return fixedBy;
  return rule === SPILL_RULE ? JOIN_REWRITE_NAMES : (RULES.find(({ name }) => name === rule)?.rewrites ?? []);
}

/** Returns the analysis of the statement that contains a finding, as the rule saw it. */
export function analysisAt(script: Script, finding: Finding, model = finding.context?.model): Semantics | undefined {
  const reading = finding.reading ?? script;
  // A finding in a model's config or in one of its templates is about its query.
  const unit =
    reading.units.findLast(({ statement }) => statement.kind !== 'opaque' && contains(statement, finding)) ??
    (reading.isTemplate ? reading.units.findLast(({ statement }) => statement.kind === 'query-statement') : undefined);
  return unit && !unit.problem ? semanticsOf(reading, unit, model) : undefined;
}

/** Returns a finding's best rewrite, or undefined if there is none or it needs a column's type. */
export function fixOf(script: Script, finding: Finding, names = rewritesFor(finding)): Proposal | undefined {
  const semantics = names.length > 0 ? analysisAt(script, finding) : undefined;
  const fix = semantics && bestAt(semantics, finding.start, names);
  return fix?.questions.length ? undefined : fix;
}

/** Applies every safe fix to the text. Major rewrites are left out, because they change too much to apply without review. */
export function withSafeFixes(original: Script, settings?: RuleSettings): { text: string; count: number; titles: string[] } {
  let { text } = original;
  const titles: string[] = [];
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    // An open file has its findings already, and most saves have nothing to fix.
    const script = pass === 0 ? original : readScript(text, original.catalog);
    const chosen: Edit[] = [];
    const taken = new RangeSet();
    for (const finding of findingsOf(script, settings)) {
      const names = rewritesFor(finding).filter((name) => !MAJOR_REWRITE_NAMES.includes(name));
      const fix = names.some(mayBeSafe) ? fixOf(script, finding, names) : undefined;
      if (!fix || fix.assumes.length > 0 || fix.edits.some((edit) => taken.overlaps(edit))) continue;
      for (const edit of fix.edits) {
        chosen.push(edit);
        taken.add(edit);
      }
      titles.push(fix.title);
    }
    if (chosen.length === 0) break;
    text = edited(text, chosen);
  }
  return { text, count: titles.length, titles };
}

function mayBeSafe(name: RewriteName): boolean {
  const { alwaysAssumes }: Rewrite = REWRITES[name];
  return !alwaysAssumes;
}
