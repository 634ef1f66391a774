import type { Severity } from '../format/severity';
import { RULES } from '../rules';
import { hasTemplate } from '../sql/lexer';
import { textOf, type Range } from '../sql/range';
import type { Script } from '../sql/script';

export interface Finding extends Range {
  rule: string;
  severity: Severity;
  message: string;
}

/** In the order of the text. */
export function findingsOf(script: Script): Finding[] {
  return script.units
    .flatMap((unit): Finding[] => {
      const { problem } = unit;
      if (!problem)
        return RULES.flatMap((rule) =>
          rule.check(unit, script).map((report) => ({ ...report, rule: rule.name, severity: rule.severity })),
        );
      const isTemplated = hasTemplate(textOf(script.text, unit.statement));
      const cause = isTemplated ? 'its template hides part of its SQL' : 'it does not read as GoogleSQL';
      // Only a hint: BigQuery's grammar grows, and its own dry run is the judge of syntax.
      return [
        {
          ...problem,
          rule: 'unread-statement',
          severity: 'hint',
          message: `Not checked, as ${cause}. ${problem.message}.`,
        },
      ];
    })
    .sort((first, second) => first.start - second.start);
}
