// Shortens the list of findings that a user reads. Fixes and rewrites use the full list.
import { groupedBy } from '../format/collections';
import { counted } from '../format/figures';
import type { RuleSettings } from '../project/config';
import { MAJOR_REWRITE_NAMES } from '../rewrites/attempts';
import { RULES } from '../rules';
import type { Script } from '../semantics/script';
import { firstFrom } from '../syntax/range';
import type { Finding } from './findings';
import { rewritesFor } from './fixes';

/**
 * Leaves out the hints that gain next to nothing or that another finding of their statement explains, and shows equal hints
 * of a statement once. A rule that the project names keeps all its hints.
 */
export function withFewerHints(script: Script, findings: Finding[], { levels }: RuleSettings): Finding[] {
  // Each reading of a template has statements of its own.
  const statementOf = ({ reading: { units } = script, start }: Finding): unknown =>
    units[firstFrom(units, start, ({ statement }) => statement.end)];
  return [...groupedBy(findings, statementOf).values()]
    .flatMap((ofStatement) => {
      const rules = new Set(ofStatement.map(({ rule }) => rule));
      const isOptional = ({ rule, severity }: Finding): boolean => severity === 'hint' && levels[rule] === undefined;
      const isExplained = ({ rule }: Finding): boolean => rules.has(RULES.find(({ name }) => name === rule)?.explainedBy ?? '');
      const kept = ofStatement.filter(
        (finding) => !isOptional(finding) || !(finding.isNegligible === true || isExplained(finding)),
      );
      // Each major rewrite is reviewed by itself, so it keeps its own hint.
      const keyOf = (finding: Finding): unknown =>
        isOptional(finding) && !rewritesFor(finding).some((name) => MAJOR_REWRITE_NAMES.includes(name))
          ? `${finding.rule} ${finding.message}`
          : finding;
      return [...groupedBy(kept, keyOf).values()].flatMap(firstWithCount);
    })
    .sort((first, second) => first.start - second.start);
}

function firstWithCount([first, ...others]: Finding[]): Finding | [] {
  if (!first || others.length === 0) return first ?? [];
  return { ...first, message: `${first.message} The same applies to ${counted(others.length, 'more place')} in this statement.` };
}
