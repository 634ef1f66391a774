import { existsSync } from 'node:fs';
import path from 'node:path';
import { InvalidArgumentError } from 'commander';
import { connectionOf } from '../commands/setup';
import { DAY_MS } from '../format/dates';
import { formatBytes, formatShare } from '../format/figures';
import { InputError } from '../format/input-error';
import type { Spend, WorkloadReport } from '../workload/report';
import { standalonePage } from './html';
import { optimizerFor } from './inputs';
import { print, toJson } from './output';
import { savedJobsAt } from './plan';
import { withProgress } from './progress';
import { asksForBigQuery, loadFromBigQuery, printJobsQuery, type OnlineFlags, type Periods } from './workload-online';
import { workloadAsText } from './workload-text';

const GROUPS_AS_TEXT = 10;
const GROUPS_AS_JSON = 10_000;
/** Past so many groups a list is a small part of them at any length, and memory is short. */
const [MANY_GROUPS, LISTED_OF_MANY] = [100_000, 1000];

export interface WorkloadFlags extends OnlineFlags {
  format: 'text' | 'json' | 'html';
  sql?: string[];
  from?: number;
  to?: number;
  compareFrom?: number;
  compareTo?: number;
  top?: number;
}

/** A report is no check, so its findings do not fail it. */
export async function workloadCommand(files: string[], flags: WorkloadFlags): Promise<void> {
  const { format, sql: folders = [], top } = flags;
  const periods = periodsOf(flags);
  if (flags.printQuery) {
    printJobsQuery(flags, periods);
    return;
  }
  const isOnline = asksForBigQuery(flags);
  if (files.length === 0 && !isOnline)
    throw new InputError(
      'Name a file of jobs, or a project with --project. `bqopt workload --print-query` gives the query that exports them.',
    );
  if (files.length > 0 && isOnline)
    throw new InputError('--project, --days and --summarize read jobs from BigQuery. With files, use --from and --to.');
  const missing = folders.find((folder) => !existsSync(folder));
  if (missing !== undefined) throw new InputError(`Cannot read ${missing}: no such file or directory.`);
  // Left to itself, V8 lets the heap grow to four times what is in use before it collects.
  (await import('node:v8')).setFlagsFromString('--heap-growing-percent=30');
  const optimizer = await optimizerFor(flags);
  const report = await withProgress(async (progress) => {
    const { signal, show, say } = progress;
    const notes: string[] = [];
    const history = await optimizer.workloads.read(files.map(savedJobsAt), {
      signal,
      onProblem: (message) => {
        say(message);
        notes.push(format === 'html' ? withoutFolders(message, files) : message);
      },
      onProgress: (read, total) =>
        show(`Reading jobs: ${total ? `${formatShare(read / total)} of ${formatBytes(total)}` : formatBytes(read)}`),
    });
    const loaded = isOnline ? await loadFromBigQuery(optimizer, flags, periods, history.add, progress) : { ...periods, notes };
    const inJson = history.ledger.grouping.size > MANY_GROUPS ? LISTED_OF_MANY : GROUPS_AS_JSON;
    const maxGroups = format === 'text' ? undefined : (top ?? (format === 'json' ? inJson : undefined));
    return optimizer.workloads.report(history, { folders, ...loaded, maxGroups, onStep: show, signal });
  });
  if (!report) return;
  if (format === 'json') print(toJson(asJson(report)));
  else if (format === 'text') print(workloadAsText(report, top ?? GROUPS_AS_TEXT, flags));
  else {
    const source = isOnline ? connectionOf(flags).project : files.map((file) => path.basename(savedJobsAt(file).name)).join(', ');
    print(await standalonePage({ kind: 'workload', report: withShortPaths(report, folders), source }));
  }
}

/** A day, or a time, in UTC unless it names a zone. */
export function parseStart(text: string): number {
  const [, day = '', time = '00:00', zone = 'Z'] = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const ms = Date.parse(`${day}T${time}${zone}`);
  // The 31st of a shorter month parses too.
  if (Number.isNaN(ms) || !new Date(day).toISOString().startsWith(day))
    throw new InvalidArgumentError('Give a day such as 2026-06-01, or a time such as 2026-06-01T09:30.');
  return ms;
}

/** A day counts whole. */
export function parseEnd(text: string): number {
  return parseStart(text) + (text.includes(':') ? 0 : DAY_MS);
}

function periodsOf({ from, to, compareFrom, compareTo = from }: WorkloadFlags): Periods {
  if ((from ?? -Infinity) >= (to ?? Infinity)) throw new InputError('--to is before --from.');
  const period = { startMs: from, endMs: to };
  if (compareFrom === undefined && compareTo === from) return { period };
  if (from === undefined || compareFrom === undefined || compareTo === undefined)
    throw new InputError('To compare two periods, give both --from and --compare-from.');
  if (compareFrom >= compareTo || compareTo > from)
    throw new InputError('The period to compare with must start and end before --from.');
  return { period, before: { startMs: compareFrom, endMs: compareTo } };
}

/** With the documented keys even where they are unknown, and without what only the page draws. */
function asJson(report: WorkloadReport): object {
  const figuresOf = ({ bytesBilled, slotMs, dollars }: Spend): Spend => ({ bytesBilled, slotMs, dollars });
  const without = (value: object, name: string): object =>
    Object.fromEntries(Object.entries(value).filter(([key]) => key !== name));
  const { totals, groups, ...rest } = report;
  return {
    totals: { ...totals, ...figuresOf(totals) },
    groups: groups.map((group) => {
      const { sql, file, line, worstRun } = group;
      return {
        ...without(group, 'trend'),
        ...figuresOf(group),
        sql,
        file,
        line,
        worstRun: worstRun && without(worstRun, 'plan'),
      };
    }),
    ...rest,
  };
}

/** The page is sent to others, who have no need of the folders above the project. */
function withShortPaths(report: WorkloadReport, folders: string[]): WorkloadReport {
  const short = (file: string): string => {
    const folder = folders.find((each) => !path.relative(each, file).startsWith('..')) ?? file;
    return (path.isAbsolute(folder) ? path.relative(path.dirname(folder), file) : file).replaceAll(path.sep, '/');
  };
  return {
    ...report,
    groups: report.groups.map((group) => ({
      ...group,
      file: group.file && short(group.file),
      possibleFiles: group.possibleFiles?.map(short),
    })),
    fixFirst: report.fixFirst.map((finding) => ({ ...finding, file: finding.file && short(finding.file) })),
  };
}

function withoutFolders(message: string, files: string[]): string {
  return files.reduce(
    (text, file) => (path.isAbsolute(file) ? text.replaceAll(path.dirname(file) + path.sep, '') : text),
    message,
  );
}
