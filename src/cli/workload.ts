import path from 'node:path';
import { periodsOf, type Dates } from '../commands/periods';
import { savedJobsAt } from '../commands/plan';
import { connectionOf } from '../commands/setup';
import { requireFolders, workloadAsJson } from '../commands/workload';
import { formatBytes, formatShare } from '../format/figures';
import { InputError } from '../format/input-error';
import type { WorkloadReport } from '../workload/report';
import { standalonePage } from './html';
import { optimizerFor } from './inputs';
import { EXIT, print, toJson } from './output';
import { withProgress } from './progress';
import { AS_FLAGS } from './spelling';
import { asksForBigQuery, loadFromBigQuery, printJobsQuery, type OnlineFlags } from './workload-online';
import { workloadAsText } from './workload-text';

const GROUPS_AS_TEXT = 10;
const GROUPS_AS_JSON = 10_000;
/** With more than `MANY_GROUPS` groups, memory is short and no list could be complete, so fewer are listed. */
const [MANY_GROUPS, LISTED_OF_MANY] = [100_000, 1000];

export interface WorkloadFlags extends OnlineFlags, Dates {
  format: 'text' | 'json' | 'html';
  sql?: string[];
  top?: number;
}

/** A report is not a check, so its findings do not change the exit status. */
export async function workloadCommand(files: string[], flags: WorkloadFlags): Promise<void> {
  const { format, sql: folders = [], top } = flags;
  const periods = periodsOf(flags, AS_FLAGS);
  if (flags.printQuery) {
    printJobsQuery(flags, periods);
    return;
  }
  const isOnline = asksForBigQuery(flags);
  if (files.length === 0 && !isOnline)
    throw new InputError(
      'Name a file of jobs, or a project with --project. `bqopt workload --print-query` prints the query that exports them.',
    );
  if (files.length > 0 && isOnline)
    throw new InputError('--project, --days and --summarize read jobs from BigQuery. With files, use --from and --to.');
  requireFolders(folders);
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
      onMissing: () => (process.exitCode = EXIT.failure),
      onProgress: (read, total) =>
        show(`Reading jobs: ${total ? `${formatShare(read / total)} of ${formatBytes(total)}` : formatBytes(read)}`),
    });
    const loaded = isOnline ? await loadFromBigQuery(optimizer, flags, periods, history.add, progress) : { ...periods, notes };
    const inJson = history.ledger.grouping.size > MANY_GROUPS ? LISTED_OF_MANY : GROUPS_AS_JSON;
    const maxGroups = format === 'text' ? undefined : (top ?? (format === 'json' ? inJson : undefined));
    return optimizer.workloads.report(history, { folders, ...loaded, maxGroups, onStep: show, signal });
  });
  if (!report) return;
  if (format === 'json') print(toJson(workloadAsJson(report)));
  else if (format === 'text') print(workloadAsText(report, top ?? GROUPS_AS_TEXT, flags));
  else {
    const source = isOnline ? connectionOf(flags).project : files.map((file) => path.basename(savedJobsAt(file).name)).join(', ');
    print(await standalonePage({ kind: 'workload', report: withShortPaths(report, folders), source }));
  }
}

/** The page may be shared, so it leaves out the folders above the project. */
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
