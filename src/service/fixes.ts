import type { Catalog } from '../catalog/metadata';
import { memoized } from '../format/collections';
import type { RuleSettings } from '../project/config';
import { REWRITES } from '../rewrites';
import { fittedIn } from '../rewrites/fitting';
import { attempt, Refusal } from '../rewrites/refusal';
import type { Proposal, Rewrite } from '../rewrites/rewrite';
import { RULES } from '../rules';
import { readScript, type Script, type Unit } from '../semantics/script';
import { Semantics, type FileContext } from '../semantics/semantics';
import { edited, type Edit } from '../syntax/edit';
import { contains, overlaps } from '../syntax/range';
import { findingsOf, type Finding } from './findings';

/** One fix can uncover another, or lie inside it. */
const MOST_PASSES = 10;

/** A finding's first rewrite that applies. */
export function fixOf(script: Script, finding: Finding): Proposal | undefined {
  const reading = finding.reading ?? script;
  const unit = reading.units.findLast(({ statement }) => contains(statement, finding));
  const names = RULES.find(({ name }) => name === finding.rule)?.rewrites ?? [];
  for (const rewrite of names.map((name): Rewrite => REWRITES[name])) {
    if (!unit || rewrite.asksUser) continue;
    const { semantics, sitesOf } = statementsIn(reading)(unit)(finding.context ?? {});
    const site = sitesOf(rewrite).find(({ start }) => start === finding.start);
    const fix = site && attempt(() => fittedIn(reading, rewrite.write(semantics, rewrite.plan(semantics, site))));
    if (fix && !(fix instanceof Refusal)) return fix;
  }
  return undefined;
}

/** The findings of one statement share its analysis. */
const statementsIn = memoized((script: Script) =>
  memoized((unit: Unit) =>
    memoized((context: FileContext) => {
      const semantics = new Semantics(script, unit, context);
      return { semantics, sitesOf: memoized((rewrite: Rewrite) => rewrite.sites(semantics)) };
    }),
  ),
);

/** The text with every safe fix applied. */
export function withSafeFixes(original: string, catalog: Catalog, settings?: RuleSettings): { text: string; count: number } {
  let [text, count] = [original, 0];
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const script = readScript(text, catalog);
    const chosen: Edit[] = [];
    for (const finding of findingsOf(script, settings)) {
      const fix = fixOf(script, finding);
      const clashes = (edit: Edit): boolean => chosen.some((other) => overlaps(other, edit));
      if (!fix || fix.assumes.length > 0 || fix.edits.some(clashes)) continue;
      chosen.push(...fix.edits);
      count++;
    }
    if (chosen.length === 0) break;
    text = edited(text, chosen);
  }
  return { text, count };
}
