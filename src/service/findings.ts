import { memoized } from '../format/collections';
import { DEFAULT_PRICES } from '../format/prices';
import type { ModelConfig } from '../catalog/metadata';
import { configInSource } from '../semantics/models/source-config';
import { RULES } from '../rules';
import { Semantics, semanticsOf, type FileContext, type FanOuts } from '../semantics/semantics';
import { DEFAULT_RULE_SETTINGS, type RuleSettings } from '../project/config';
import { creatorsOf, MOST_STEPS } from '../rules/analysis/builders';
import type { Report, Rule } from '../rules/rule';
import { mayHaveDirectives, silencer, unknownRules } from '../rules/silence';
import { hasTemplate } from '../syntax/lexer';
import { textOf } from '../syntax/range';
import { placedOf } from '../semantics/hints';
import { givesNoRows } from '../semantics/sizes';
import { type Script, type Unit } from '../semantics/script';
import { isModel } from '../syntax/template/model';
import type { CreateTable, TableName } from '../syntax/tree';
import { messageWithSaving, weightOf, type Weight } from './savings';

export interface Finding extends Omit<Report, 'work'>, Weight {
  rule: string;
  /** The reading of a template that it comes from, where that is not the first. */
  reading?: Script;
  /** What its rule knew of the file, which its fix must know too. */
  context?: FileContext;
}

/** What a statement's findings were, and what they rested on. */
interface Check {
  key: string;
  start: number;
  creators: [TableName, CreateTable | undefined][];
  /** The rules that must look again after any edit. */
  crossStatementRules: Rule[];
  settled: Finding[];
}

/** In characters. A shorter statement is analysed again in about a millisecond. */
const LONG_STATEMENT = 1000;

const lastChecks = new WeakMap<Unit, Check>();

const activeRules = memoized((levels: RuleSettings['levels']) => {
  const active = (isDashboard: boolean): { rules: Rule[]; names: string } => {
    const rules = RULES.filter(({ name, appliesTo }) => {
      const level = levels[name];
      return level !== 'off' && (appliesTo === 'dashboards' ? isDashboard : level !== undefined || !appliesTo);
    });
    return { rules, names: rules.map(({ name }) => name).join() };
  };
  return { inDashboards: active(true), elsewhere: active(false) };
});

/** In the order of the text. */
export function findingsOf(
  script: Script,
  settings = DEFAULT_RULE_SETTINGS,
  fanOuts?: FanOuts,
  pricePerTiB = DEFAULT_PRICES.perTiB,
): Finding[] {
  const { rules, names } = activeRules(settings.levels)[settings.isDashboard ? 'inDashboards' : 'elsewhere'];
  const context = { model: modelKindOf(script, settings.model), fanOuts };
  const key = names + JSON.stringify([context.model, [...(fanOuts ?? [])]]);
  const findingsIn = (reading: Script): Finding[] =>
    reading.units
      .flatMap((unit) => (unit.problem ? [] : checkedOnce(reading, unit, context, rules, key)))
      .concat(unknownRules(reading));
  const own = [...script.units.flatMap((unit) => unread(script, unit)), ...findingsIn(script)];
  // Of the other branches, only what lies in them is new. A comment in them silences it, and may itself name no rule.
  const inOthers = script.otherReadings
    .filter(({ isConstant }) => !isConstant || mayHaveDirectives(script))
    .flatMap(({ script: reading, isNew }) =>
      asConfigured(reading, findingsIn(reading).filter(isNew), settings).map((finding) => ({ ...finding, reading })),
    );
  return [...asConfigured(script, own, settings), ...inOthers]
    .map((finding) => ({ ...finding, message: messageWithSaving(finding, pricePerTiB) }))
    .sort((first, second) => first.start - second.start);
}

/** These rules are silent for want of a size, which jobs can give. */
export const NEED_A_SIZE = [
  'large-sort',
  'whole-table-window',
  'skipped-cluster-column',
  'windowable-self-join',
  'expensive-join',
];

/** What some rules would report too, if the project named them. */
export function guessesOf(script: Script, settings: RuleSettings, rules: string[], pricePerTiB: number): Finding[] {
  const levels = { ...Object.fromEntries(rules.map((rule) => [rule, 'info' as const])), ...settings.levels };
  return findingsOf(script, { ...settings, levels }, undefined, pricePerTiB).filter(
    ({ rule, isGuess }) => isGuess && settings.levels[rule] === undefined,
  );
}

/** A template can be told for a model by its own text too. */
export function modelKindOf(script: Script, known: ModelConfig | undefined): FileContext['model'] {
  if (!known && !isModel(script)) return undefined;
  const materialized = (script.isTemplate ? configInSource(script.text, script).materialized : undefined) ?? known?.materialized;
  if (materialized === 'view' || materialized === 'ephemeral') return 'view';
  return materialized === 'incremental' || /\bis_incremental\(/.test(script.text) ? 'incremental' : 'whole';
}

/** A statement that an edit left alone keeps its findings, moved along with it. */
function checkedOnce(script: Script, unit: Unit, context: FileContext, rules: Rule[], key: string): Finding[] {
  const check = (some: Rule[]): Finding[] => {
    const proven = some.length > 0 && analysisFor(script, unit, context);
    return proven ? checked(placedOf(proven)?.semantics ?? proven, some) : [];
  };
  const last = lastChecks.get(unit);
  const { start } = unit.statement;
  if (last?.key !== key || last.creators.some(([name, creator]) => script.creatorOf(name) !== creator)) {
    const crossStatementRules = rules.filter((rule) => rule.looksAround?.(unit));
    const findings = check(rules);
    // A finding's severity also rests on what those tables were made from.
    const creators = creatorsOf(script, unit, findings.length > 0 ? MOST_STEPS + 1 : 1);
    // A message that quotes the text would hold on to the whole of this version of the script.
    const settled = findings
      .filter(({ rule }) => !crossStatementRules.some(({ name }) => name === rule))
      .map((finding) => ({ ...finding, message: structuredClone(finding.message) }));
    if (unit.statement.kind !== 'compound') lastChecks.set(unit, { key, start, creators, crossStatementRules, settled });
    return findings;
  }
  const shift = start - last.start;
  const moved = last.settled.map((old) => ({ ...old, start: old.start + shift, end: old.end + shift }));
  return [...moved, ...check(last.crossStatementRules)];
}

/** Fixes share the rules' analysis of a long statement. Keeping those of thousands of short ones would only fill the memory. */
export function analysisFor(script: Script, unit: Unit, context: FileContext): Semantics {
  const isShared = unit.statement.end - unit.statement.start > LONG_STATEMENT && !context.fanOuts?.size;
  return isShared ? semanticsOf(script, unit, context.model) : new Semantics(script, unit, context);
}

export function checked(semantics: Semantics, rules: Rule[]): Finding[] {
  const findings: Finding[] = [];
  for (const rule of rules)
    // A finding is plain data, which does not hold on to the statement's inputs.
    for (const { work, ...report } of rule.check(semantics))
      findings.push({
        ...report,
        rule: rule.name,
        ...weightOf(semantics, rule, { ...report, work }),
        context: semantics.context,
      });
  if (findings.length === 0) return [];
  const distinct = new Map(findings.map((finding) => [`${finding.rule} ${finding.start} ${finding.message}`, finding]));
  return [...distinct.values()].filter(
    (finding) => !semantics.isUnused(finding) && !givesNoRows(semantics.script, semantics.resolution, finding),
  );
}

/** With the project's severities, and without what it or a comment silences. */
export function asConfigured(script: Script, findings: Finding[], { levels }: RuleSettings): Finding[] {
  const isSilenced = silencer(script);
  return findings
    .flatMap((finding) => {
      const severity = levels[finding.rule] ?? (finding.isGuess ? 'off' : finding.severity);
      if (severity === 'off' || isSilenced(finding.rule, finding.start)) return [];
      return levels[finding.rule] ? { ...finding, severity, lacksSize: undefined, sizeNote: undefined } : finding;
    })
    .sort((first, second) => first.start - second.start || first.rule.localeCompare(second.rule));
}

/** Only a hint: BigQuery's grammar grows, and its own dry run is the judge of syntax. */
function unread({ text }: Script, { statement, problem }: Unit): Finding[] {
  if (!problem) return [];
  const cause = hasTemplate(textOf(text, statement)) ? 'its template hides part of its SQL' : 'it does not read as GoogleSQL';
  return [{ ...problem, rule: 'unread-statement', severity: 'hint', message: `Not checked, as ${cause}. ${problem.message}.` }];
}
