import { groupedBy, rankedBy, sumOf } from '../../format/collections';
import { formatBytes, formatShare, listedUpTo } from '../../format/figures';
import { SEVERITIES, type Severity } from '../../format/severity';
import { overlaps } from '../../syntax/range';
import { movesRows } from '../graph';
import type { Stage } from '../job';
import { placeAt, type Plan, type PlanFinding, type RuleFinding } from './finding';
import { stagesOfFinding, operationOf } from './rule-stages';
import { severityInRun } from './rule-severity';

/** The limit for each rule. Without it, repeated branches of a `UNION` would hide the other findings. */
const MOST_REPORTED = 2;
const MOST_LINES = 8;

interface RatedFinding {
  found: RuleFinding;
  stages: Stage[];
  severity: Severity;
}

/** Returns the plan's own findings, followed by the rules' findings that do not repeat them. */
export function withRuleFindings(plan: Plan, own: PlanFinding[], inSql: RuleFinding[]): PlanFinding[] {
  const blamed = new Set(
    own.flatMap(({ severity, rule, culprit, stages }) =>
      severity === 'info' || rule === 'slot-contention' ? [] : (culprit ?? stages.slice(0, 1)),
    ),
  );
  const merged = [...own];
  const weighed = inSql.flatMap((found): RatedFinding[] => {
    const stages = stagesOfFinding(plan, found);
    const same = merged.find((finding) => saysTheSame(plan, finding, found, stages));
    if (same) {
      if (!same.rewrite && !same.fix && same.place && overlaps(same.place, found))
        merged[merged.indexOf(same)] = { ...same, fix: found.fix() };
      return [];
    }
    const severity = severityInRun(plan.graph, found, stages, blamed);
    return severity ? [{ found, stages, severity }] : [];
  });
  const ranked = rankedBy(weighed, ({ stages }) => sumOf(stages.map(({ slotMs }) => slotMs))).sort(
    (first, second) => SEVERITIES.indexOf(first.severity) - SEVERITIES.indexOf(second.severity),
  );
  const fromRules = [...groupedBy(ranked, ({ found }) => found.rule).values()].flatMap((alike) => {
    const [first, second] = alike;
    const shown = alike.slice(0, first && second && areDuplicates(first, second) ? 1 : MOST_REPORTED);
    return shown.map((each) => asPlanFinding(plan, each, each === shown.at(-1) ? alike.slice(shown.length) : []));
  });
  return [...merged, ...fromRules];
}

function areDuplicates(first: RatedFinding, second: RatedFinding): boolean {
  // Two scans of one table have one fix.
  const isSameWork = first.stages[0] === second.stages[0] || operationOf(first.found.rule) === 'scan';
  return first.found.message === second.found.message && isSameWork;
}

function saysTheSame({ graph }: Plan, finding: PlanFinding, found: RuleFinding, stages: Stage[]): boolean {
  const { rule, place } = finding;
  if (found.rule === 'select-star') return rule === found.rule;
  if (found.rule === 'large-sort' || found.rule === 'whole-table-window')
    return place !== undefined && place.kind === operationOf(found.rule) && overlaps(place, found);
  if (found.rule !== 'expensive-join' && found.rule !== 'rejected-join') return false;
  // BigQuery rejected an outer join for having no equality.
  if (rule === 'job-failure' && finding.rewrite)
    return /^(LEFT|RIGHT|FULL)/i.test(graph.script.text.slice(found.start, found.end));
  const isSameJoin = finding.stages.some((stage) => stages.includes(stage));
  return rule === 'join-fan-out' ? isSameJoin : rule === found.rule && (stages.length === 0 || isSameJoin);
}

function asPlanFinding(plan: Plan, { found, stages, severity }: RatedFinding, unlisted: RatedFinding[]): PlanFinding {
  const placeOf = (each: RuleFinding): NonNullable<PlanFinding['place']> =>
    placeAt(plan, operationOf(each.rule) ?? 'output', each);
  const culprit = stages.find((stage) => !movesRows(stage));
  const share = culprit && plan.graph.shareOf([culprit]);
  const { bytesProcessed } = plan.graph.job;
  const cost =
    operationOf(found.rule) === 'scan' && bytesProcessed
      ? `, and the job reads ${formatBytes(bytesProcessed)} in total`
      : share
        ? `, which took ${formatShare(share)} of slot time`
        : '';
  const lines = [...new Set(unlisted.map((each) => placeOf(each.found).line))].sort((first, second) => first - second);
  const { harm, advice } = partsOf(found.message);
  const fix = found.fix();
  const sentences = [
    harm,
    culprit &&
      `This SQL runs ${stages.filter((stage) => !movesRows(stage)).length > 1 ? 'in several stages, such as' : 'in'} ${culprit.name}${cost}.`,
    lines.length > 0 &&
      `The same problem is on ${lines.length > 1 ? 'lines' : 'line'} ${listedUpTo(MOST_LINES, lines.map(String))}.`,
  ];
  return {
    rule: found.rule,
    severity,
    title: found.title,
    message: sentences.filter(Boolean).join(' '),
    nextStep: fix
      ? withRewrite(advice, fix.title)
      : advice.replace(/Take the quick fix (“.*?”).*?`\./, 'Make this change by hand: $1.'),
    stages,
    culprit,
    place: placeOf(found),
    fix,
    isFromRule: true,
  };
}

/**
 * Splits a rule's message into the problem and the advice. The advice is its last sentence, with any follow-up such as a
 * saving.
 */
function partsOf(message: string): { harm: string; advice: string } {
  const sentences = message.match(/(?:`[^`]*`|[^])+?(?:\.(?= [A-Z`])|$)/g) ?? [];
  const start = Math.max(
    1,
    sentences.findLastIndex((sentence) => !/^ (That|Or|Otherwise)\b/.test(sentence)),
  );
  return {
    harm: sentences.slice(0, start).join(''),
    advice: sentences.slice(start).join('').trim() || 'Change the SQL on that line.',
  };
}

/** Names the rewrite instead of a quick fix, because a plan has no quick fixes. */
function withRewrite(advice: string, title: string): string {
  const pointer = /(Take the|Look for a) quick fix.*?`\./;
  return pointer.test(advice)
    ? advice.replace(pointer, `Try the rewrite “${title}”.`)
    : `${advice} A rewrite can do this for you: “${title}”.`;
}
