import type { Severity } from '../format/severity';
import { RULES } from '../rules';
import { Subject, type FanOuts } from '../rules/analysis/subject';
import { DEFAULT_RULE_SETTINGS, type RuleSettings } from '../rules/config';
import type { Report, Rule } from '../rules/rule';
import { silencer } from '../rules/silence';
import { hasTemplate } from '../sql/lexer';
import { textOf } from '../sql/range';
import { givesNoRows } from '../sql/scope/size';
import type { Script, Unit } from '../sql/script';

export interface Finding extends Report {
  rule: string;
  severity: Severity;
}

/** In the order of the text. */
export function findingsOf(script: Script, settings = DEFAULT_RULE_SETTINGS, fanOuts?: FanOuts): Finding[] {
  const rules = RULES.filter(({ name, appliesTo }) => {
    const level = settings.levels[name];
    return level !== 'off' && (appliesTo === 'dashboards' ? settings.isDashboard : level !== undefined || !appliesTo);
  });
  const findings = script.units.flatMap((unit) =>
    unit.problem ? unread(script, unit) : checked(new Subject(script, unit, { model: settings.model, fanOuts }), rules),
  );
  return asConfigured(script, findings, settings);
}

export function checked(subject: Subject, rules: Rule[]): Finding[] {
  const findings = rules.flatMap((rule) =>
    rule.check(subject).map((report) => ({ ...report, rule: rule.name, severity: rule.severity })),
  );
  const distinct = new Map(findings.map((finding) => [`${finding.rule} ${finding.start} ${finding.message}`, finding]));
  return [...distinct.values()].filter(
    (finding) => !subject.isUnused(finding) && !givesNoRows(subject.script, subject.resolution, finding),
  );
}

/** With the project's severities, and without what it or a comment silences. */
export function asConfigured(script: Script, findings: Finding[], { levels }: RuleSettings): Finding[] {
  const isSilenced = silencer(script);
  return findings
    .flatMap((finding) => {
      const severity = levels[finding.rule] ?? (finding.isGuess ? 'off' : finding.severity);
      return severity === 'off' || isSilenced(finding.rule, finding.start) ? [] : { ...finding, severity };
    })
    .sort((first, second) => first.start - second.start);
}

/** Only a hint: BigQuery's grammar grows, and its own dry run is the judge of syntax. */
function unread({ text }: Script, { statement, problem }: Unit): Finding[] {
  const cause = hasTemplate(textOf(text, statement)) ? 'its template hides part of its SQL' : 'it does not read as GoogleSQL';
  return problem
    ? [{ ...problem, rule: 'unread-statement', severity: 'hint', message: `Not checked, as ${cause}. ${problem.message}.` }]
    : [];
}
