import { existsSync } from 'node:fs';
import { connectionOf, type CommonFlags } from '../commands/setup';
import type { Connection } from '../format/connection';
import { counted } from '../format/figures';
import { jobReferenceOf, type JobReference } from '../format/job-id';
import { totalOfJobs } from '../format/job-total';
import { printableLine } from '../format/plain-text';
import type { SqlPlace } from '../jobs/places/place';
import type { JobReport } from '../jobs/report';
import type { SavedJobs } from '../service/plans';
import { standalonePage } from './html';
import { optimizerFor } from './inputs';
import { EXIT, print, toJson } from './output';
import { reportAsText, rewriteCommandOf } from './plan-text';

export interface PlanFlags extends CommonFlags {
  format: 'text' | 'json' | 'html';
}

export async function planCommand(names: string[], flags: PlanFlags & Partial<Connection>): Promise<void> {
  const optimizer = await optimizerFor(flags);
  const references = names.flatMap((name) => referenceOf(name, flags.project) ?? []);
  if (references[0]) optimizer.connect(connectionOf({ ...flags, project: references[0].project }));
  const jobs = await optimizer.explain(names.filter((name) => !referenceOf(name, flags.project)).map(savedJobsAt), references);
  const [only, another] = jobs;
  if (flags.format === 'html') print(await standalonePage({ kind: 'jobs', jobs }));
  else if (flags.format === 'json') print(toJson(only && !another ? reportAsJson(only) : jobs.map(reportAsJson)));
  else print([...(another ? [headingOf(jobs)] : []), ...jobs.map(reportAsText)].join('\n'));
  if (flags.format !== 'text' && only?.notice && !another) console.error(printableLine(only.notice));
  process.exitCode = jobs.some(({ findings }) => findings.length > 0) ? EXIT.findings : EXIT.clean;
}

function headingOf(jobs: JobReport[]): string {
  return `${counted(jobs.length, 'job')}, the most expensive first. ${totalOfJobs(jobs)}\n`;
}

/** A name is a job's only where no file has it and a project is at hand, so that a mistyped path never goes online. */
function referenceOf(name: string, defaultProject: string | undefined): JobReference | undefined {
  const reference =
    existsSync(name) || name === '-' || /\.((nd)?jsonl?|[ct]sv|gz)$/i.test(name) ? undefined : jobReferenceOf(name);
  const project = reference?.project ?? defaultProject;
  return reference && project ? { ...reference, project } : undefined;
}

export function savedJobsAt(path: string): SavedJobs {
  return { name: path === '-' ? 'Standard input' : path, path };
}

function reportAsJson(report: JobReport): object {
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

function stagesAsJson({ stages }: JobReport): object[] {
  const linesOf = (places: SqlPlace[] = []): object[] => places.map(({ kind, line, endLine }) => ({ kind, line, endLine }));
  return stages.map(({ name, slotMs, sql, candidates }) => ({
    name,
    slotMs,
    sql: linesOf(sql),
    candidates: linesOf(candidates),
  }));
}
