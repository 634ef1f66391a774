import { SEVERITIES } from '../../format/severity';
import { rankedBy, sumOf } from '../../format/collections';
import type { Job } from '../job';
import { costlyStage } from './costly-stage';
import { deepPlan } from './deep-plan';
import { expensiveJoin } from './expensive-join';
import { failure } from './failure';
import { fanOut } from './fan-out';
import type { Check, Plan, PlanFinding, RuleFinding, SqlChecker } from './finding';
import { withRuleFindings } from './in-sql';
import { insights, resourceWarning } from './insights';
import { largeOutput } from './large-output';
import { lateFilter } from './late-filter';
import { longQueue } from './long-queue';
import { pipelinedRepartition } from './pipelined-repartition';
import { selectStarInJob } from './select-star';
import { singleWorker } from './single-worker';
import { skew } from './skew';
import { slotContention } from './slot-contention';
import { spill } from './spill';
import { cancelled, unfinishedStages } from './stopped';

/** If slot time is equal or unknown, findings keep this order, which puts causes before their symptoms. */
const CHECKS: Check[] = [
  failure,
  cancelled,
  pipelinedRepartition,
  fanOut,
  expensiveJoin,
  skew,
  spill,
  singleWorker,
  lateFilter,
  largeOutput,
  selectStarInJob,
  insights,
  resourceWarning,
  deepPlan,
  longQueue,
  slotContention,
];

export function planFindings(plan: Plan, checkSql: SqlChecker): PlanFinding[] {
  const chunkSize = /\bbqopt\d*_chunk_size\b/i.exec(plan.graph.job.sql ?? '')?.[0];
  const own = CHECKS.flatMap((check) => check(plan)).map((finding) =>
    finding.split && chunkSize
      ? {
          ...finding,
          split: undefined,
          rewrite: undefined,
          nextStep: `This job is one chunk of a split join. Lower \`${chunkSize}\` to make the chunks smaller.`,
        }
      : finding,
  );
  const findings = withRuleFindings(plan, own, inSqlOf(plan.graph.job, checkSql));
  const explained = new Set(
    findings.flatMap(({ severity, rule, stages }) =>
      severity === 'info' || severity === 'hint' || rule === 'slot-contention' ? [] : stages,
    ),
  );
  findings.push(...costlyStage(plan).filter(({ stages }) => !stages.some((stage) => explained.has(stage))));
  // A failed job may report no slot time. Findings about the stage where it failed then come first.
  const [stopped] = plan.graph.hasLostCounters ? unfinishedStages(plan.graph) : [];
  const ordered = rankedBy(findings, ({ stages }) => Number(stopped !== undefined && stages[0] === stopped));
  return ranked(ordered, ({ stages }) => sumOf(stages.map(({ slotMs }) => slotMs)));
}

/** Child jobs check their own statements, so a script keeps only the findings that span several statements. */
function inSqlOf({ sql, isSqlCut, isCacheHit, children }: Job, checkSql: SqlChecker): RuleFinding[] {
  if (sql === undefined || isSqlCut || isCacheHit) return [];
  return checkSql(sql).filter(({ isAcrossStatements }) => children.length === 0 || isAcrossStatements);
}

/** Sorts by severity, then by slot time. Slot contention is last, because more slots cost money and avoiding work does not. */
export function ranked<Finding extends Pick<PlanFinding, 'rule' | 'severity'>>(
  findings: Finding[],
  slotMsOf: (finding: Finding) => number | undefined,
): Finding[] {
  const tier = ({ rule, severity }: Finding): number =>
    rule === 'slot-contention' ? SEVERITIES.length : SEVERITIES.indexOf(severity);
  return findings.toSorted((first, second) => tier(first) - tier(second) || (slotMsOf(second) ?? 0) - (slotMsOf(first) ?? 0));
}
