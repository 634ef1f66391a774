import { existsSync } from 'node:fs';
import { jobReferenceOf, type JobReference } from '../format/job-id';
import type { SqlPlace } from '../jobs/places/place';
import type { JobReport, ReportedFinding } from '../jobs/report';
import type { SavedJobs } from '../service/plans';

interface Timed {
  slotMs?: number;
}

/** The fields that other code reads. The manual lists them all. */
interface JobJson extends Record<string, unknown> {
  findings: object[];
  stages: Timed[];
  statements: { runs: Timed[] }[];
}

/** A name is a job id only if no file has that name and a project is known, so that a mistyped path is never sent to BigQuery. */
export function referenceOf(name: string, defaultProject: string | undefined): JobReference | undefined {
  const reference =
    existsSync(name) || name === '-' || /\.((nd)?jsonl?|[ct]sv|gz)$/i.test(name) ? undefined : jobReferenceOf(name);
  const project = reference?.project ?? defaultProject;
  return reference && project ? { ...reference, project } : undefined;
}

export function savedJobsAt(path: string): SavedJobs {
  return { name: path === '-' ? 'Standard input' : path, path };
}

export function jobAsJson(report: JobReport): JobJson {
  const { id, type, state, statementType, isDryRun, isCacheHit, notice, totals, acceleration, children } = report;
  const findings = report.findings.map((finding) => {
    const { rule, severity, title, message, nextStep, stages, slotMs, split, query, child } = finding;
    const owner = child === undefined ? report : children[child];
    const nameOf = (stageId: number | undefined): string | undefined => owner?.stages.find((stage) => stage.id === stageId)?.name;
    return {
      rule,
      severity,
      title,
      message,
      nextStep,
      stages: stages.map(nameOf),
      stage: nameOf(finding.culprit),
      share: finding.share || undefined,
      line: finding.place?.line,
      slotMs,
      splitStage: nameOf(split),
      rewriteCommand: rewriteCommandOf(finding),
      query,
    };
  });
  const statements = report.statements.map(({ line, text, runs }) => ({
    line,
    text,
    runs: runs.map((run) => ({
      id: children[run]?.id,
      ...children[run]?.totals,
      stages: children[run] && stagesAsJson(children[run]),
    })),
  }));
  const stages = stagesAsJson(report);
  return { id, type, state, statementType, isDryRun, isCacheHit, notice, ...totals, findings, stages, acceleration, statements };
}

function stagesAsJson({ stages }: JobReport): Timed[] {
  const linesOf = (places: SqlPlace[] = []): object[] => places.map(({ kind, line, endLine }) => ({ kind, line, endLine }));
  return stages.map(({ name, slotMs, sql, candidates }) => ({
    name,
    slotMs,
    sql: linesOf(sql),
    candidates: linesOf(candidates),
  }));
}

/**
 * Returns the options of `bqopt rewrite` that fix a finding. A child job has no `line`, because its lines do not match the
 * file's.
 */
export function rewriteOf({ rewrite, child }: ReportedFinding): { line?: number; use?: string } | undefined {
  if (!rewrite) return undefined;
  const { line, best, isSkewed } = rewrite;
  const use = best?.name ?? (isSkewed ? 'hot-keys' : undefined);
  return { ...(line && child === undefined && { line }), ...(use && { use }) };
}

export function rewriteCommandOf(finding: ReportedFinding): string | undefined {
  const options = rewriteOf(finding);
  if (!options) return undefined;
  const { line, use } = options;
  return `bqopt rewrite FILE${line ? ` --line ${line}` : ''} ${use ? `--use ${use}` : '--list'}`;
}
