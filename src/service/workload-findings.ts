import { SPLIT_TITLE } from '../format/chunks';
import { lazily, rankedBy } from '../format/collections';
import { GIB } from '../format/figures';
import { positionCounter } from '../format/lines';
import type { Prices } from '../format/prices';
import type { Severity } from '../format/severity';
import { carrierOf } from '../jobs/places/carry';
import type { JobReport, ReportedFinding } from '../jobs/report';
import type { RuleSettings } from '../project/config';
import type { RewriteName } from '../rewrites';
import { JOIN_REWRITE_NAMES, MAJOR_REWRITE_NAMES, sitesFrom } from '../rewrites/attempts';
import { RULES } from '../rules';
import { expensiveJoin } from '../rules/joins/expensive-join';
import { readScript, type Script } from '../semantics/script';
import { semanticsOf, type Semantics } from '../semantics/semantics';
import { edited } from '../syntax/edit';
import { contains, type Range } from '../syntax/range';
import type { GroupFinding, QueryGroup } from '../workload/report';
import { byUsefulness } from '../workload/sources/fix-first';
import { bytesReadBy, savingOf, type Reads } from '../workload/sources/savings';
import { findingsOf, guessesOf, NEED_A_SIZE, type Finding } from './findings';
import { analysisAt, rewritesFor } from './fixes';
import { outcomesOf, type RewriteOffer } from './rewrites';
import { messageWithSaving } from './savings';
import { splitOfferAt } from './splits';

/** A run that bills or computes this much reads a large table, even if there is no metadata to show it. */
const LARGE_RUN = { bytes: 10 * GIB, slotMs: 10 * 60_000 };
/** A query that costs less than this gets only hints, unless it is slow. */
const FEW_DOLLARS = 1;
const MANY_DOLLARS = 10;
/** These findings say nothing about the query. The report has its own section on queues. */
const OF_ONE_RUN = ['long-queue', 'cancelled'];
/** The rewrites of each finding are tried, which is slow in a long query. */
const MOST_FINDINGS = 30;

/** The SQL that is checked for a group: a file, or a job's own text. */
export class CheckedSql {
  private readonly findings = lazily(() => findingsOf(this.script, this.settings, undefined, this.prices.perTiB));
  private readonly guesses = lazily(() => guessesOf(this.script, this.settings, NEED_A_SIZE, this.prices.perTiB));
  private readonly positionOf: ReturnType<typeof positionCounter>;

  constructor(
    readonly script: Script,
    private readonly settings: RuleSettings,
    private readonly prices: Prices,
  ) {
    this.positionOf = positionCounter(script.text);
  }

  /** Returns the findings in some statements, by default all, and the findings of the worst run's plan. */
  findingsOf(
    group: QueryGroup,
    plan: JobReport | undefined,
    statements: Range[] = [{ start: 0, end: this.script.text.length }],
  ): GroupFinding[] {
    const own = [...this.findings(), ...(isLarge(group) && group.tables.length === 1 ? this.guesses() : [])]
      .filter((finding) => finding.rule !== 'unread-statement' && statements.some((statement) => contains(statement, finding)))
      .map((finding) => ({ finding, severity: this.severityOf(finding, group) }));
    const inSql = [...own.filter(({ severity }) => severity !== 'hint'), ...own.filter(({ severity }) => severity === 'hint')]
      .slice(0, MOST_FINDINGS)
      .map(({ finding, severity }) => this.ofRule(finding, severity, group));
    const inPlan = (plan?.findings ?? [])
      .filter(({ rule, isFromRule }) => !isFromRule && !OF_ONE_RUN.includes(rule) && this.settings.levels[rule] !== 'off')
      .filter((finding) => !inSql.some(({ rule }) => rule === finding.rule || rule === ruleRepeatedBy(finding)))
      .flatMap((finding) => (plan ? this.ofPlan(finding, plan, statements) : []));
    return [...inSql, ...inPlan]
      .map((finding) => (isCheap(group) && finding.severity !== 'error' ? { ...finding, severity: 'hint' as const } : finding))
      .sort(byUsefulness);
  }

  private isUnasked({ rule, isGuess }: Finding): boolean {
    return isGuess === true && this.settings.levels[rule] === undefined;
  }

  /** A finding is a hint if nothing shows that its data is large. The bill can show that, and then raises the severity. */
  private severityOf(finding: Finding, group: QueryGroup): Severity {
    const { rule, severity, savedBytes } = finding;
    const isKnownSmall = savedBytes !== undefined && savedBytes.bytes < GIB;
    const isProvenLarge = isLarge(group) && (group.dollars ?? Infinity) >= MANY_DOLLARS && !isKnownSmall;
    const level = this.settings.levels[rule] ?? RULES.find(({ name }) => name === rule)?.severity;
    if (finding.lacksSize && isLarge(group) && level !== 'off') return level ?? severity;
    return severity === 'hint' && level !== 'hint' && isProvenLarge ? 'info' : severity;
  }

  private ofRule(finding: Finding, severity: Severity, { onDemand }: QueryGroup): GroupFinding {
    const { rule, message, start, savedBytes } = finding;
    const semantics = analysisAt(this.script, finding);
    // `bqopt rewrite` takes a minor fix only for a finding that it shows too.
    const names = rewritesFor(finding).filter((name) => !this.isUnasked(finding) || MAJOR_REWRITE_NAMES.includes(name));
    const offers = semantics ? offersAt(semantics, start, names, false) : [];
    const saving =
      savedBytes && onDemand && savingOf(savedBytes, semantics && this.readsWith(offers[0], semantics), onDemand, this.prices);
    // Drop the saving that was estimated from metadata, because `saving` uses what the runs really billed.
    const length = message.length - messageWithSaving({ ...finding, message: '' }, this.prices.perTiB).length;
    return {
      rule,
      title: RULES.find(({ name }) => name === rule)?.title,
      severity,
      message: message.slice(0, length),
      line: this.positionOf(start).line,
      rewrites: [...offers.map(named), ...(rule === expensiveJoin.name ? this.splitAt(start) : [])],
      saving,
    };
  }

  private ofPlan(finding: ReportedFinding, { sql = '', stages }: JobReport, statements: Range[]): GroupFinding {
    const { rule, title, severity, message, nextStep, rewrite, split, culprit, place } = finding;
    const { script } = this;
    const units = script.units.filter(
      ({ statement, problem }) =>
        !problem && statement.kind !== 'compound' && statements.some((each) => contains(each, statement)),
    );
    const [unit] = rankedBy(units, ({ statement }) => statement.end - statement.start);
    const offset = unit && place && carrierOf(sql, script, unit)(place)?.start;
    const found = { rule, title, severity, message: `In its worst run: ${message} ${nextStep}`, rewrites: [] };
    if (!unit || offset === undefined) return found;
    const { line } = this.positionOf(offset);
    const suspects = rewrite?.places ?? stages.find(({ id }) => id === (split ?? culprit))?.suspects;
    if (suspects?.length !== 1) return { ...found, line };
    const offers = rewrite ? offersAt(semanticsOf(script, unit), offset, JOIN_REWRITE_NAMES, rewrite.isSkewed) : [];
    const rewrites = [...offers.map(named), ...(split === undefined ? [] : this.splitAt(offset))];
    return { ...found, line, rewrites };
  }

  /** A model is left out, because its split also needs the compiled SQL. The editor offers that split. */
  private splitAt(offset: number): GroupFinding['rewrites'] {
    const offer = this.settings.model ? undefined : splitOfferAt(this.script, { start: offset, end: offset });
    return offer && !offer.refusal ? [{ name: 'split', title: SPLIT_TITLE, assumes: [] }] : [];
  }

  /** Returns the bytes read before and after a rewrite, or undefined if the rewrite adds statements. */
  private readsWith(offer: RewriteOffer | undefined, semantics: Semantics): Reads | undefined {
    if (!offer?.edit) return undefined;
    const { script, unit } = semantics;
    const after = readScript(edited(script.text, [offer.edit]), script.catalog);
    const same = after.units.length === script.units.length ? after.units[script.units.indexOf(unit)] : undefined;
    return same && !same.problem ? { before: bytesReadBy(semantics), after: bytesReadBy(semanticsOf(after, same)) } : undefined;
  }
}

/** Returns the offers best first, without those that would gain nothing. */
function offersAt(semantics: Semantics, offset: number, names: RewriteName[], isSkewed = false): RewriteOffer[] {
  const { offers } = outcomesOf(new Map(sitesFrom(semantics, offset, names, isSkewed).map((site) => [site, []])), undefined);
  return offers.filter(({ benefit }) => !benefit?.whyNoGain);
}

function ruleRepeatedBy({ rule, place }: ReportedFinding): string | undefined {
  return rule === 'single-worker' && place ? (place.kind === 'sort' ? 'large-sort' : 'whole-table-window') : undefined;
}

function named({ name, title, assumes }: RewriteOffer): GroupFinding['rewrites'][number] {
  return { name, title, assumes };
}

function isLarge({ bytesBilled = 0, slotMs = 0, runs }: QueryGroup): boolean {
  return bytesBilled / runs >= LARGE_RUN.bytes || slotMs / runs >= LARGE_RUN.slotMs;
}

function isCheap(group: QueryGroup): boolean {
  return (group.dollars ?? Infinity) < FEW_DOLLARS && !isLarge(group);
}
