import * as z from 'zod';
import { jobAsJson, referenceOf, rewriteOf, savedJobsAt } from '../commands/plan';
import {
  DATE_PROBLEM,
  DEFAULT_DAYS,
  endOf,
  MOST_DAYS,
  periodsListed,
  periodsOf,
  spanOf,
  startOf,
  type Periods,
} from '../commands/periods';
import { requireFolders, workloadAsJson } from '../commands/workload';
import { rankedBy, sumOf, withoutKeys } from '../format/collections';
import { InputError } from '../format/input-error';
import type { JobReference } from '../format/job-id';
import { totalOfJobs } from '../format/job-total';
import type { JobReport } from '../jobs/report';
import type { SavedJobs } from '../service/plans';
import type { WorkloadReport } from '../workload/report';
import { limitOf, localPath, localPaths, PATH, TABLES } from './inputs';
import { fitted, firstCharacters } from './sizes';
import { AS_ARGUMENTS, type Call, type Tools } from './tools';

/** Enough to recognize a query in a list. */
const SQL_IN_A_LIST = 300;
/** Enough to rewrite most queries. */
const MOST_SQL = 12_000;

const HOW_TO_FETCH =
  'This server is offline, so it cannot fetch a job. Save it with `bq show --format=json -j JOB_ID > job.json`, or ask the user to start the server as `bqopt mcp --online`.';

const JSON_TEXT = z.string().optional().describe('The content of a job file as text, instead of a path.');
const PROJECT = z.string().optional();

function dateOf(parse: (text: string) => number | undefined, description: string): z.ZodType<number | undefined> {
  return z
    .string()
    .refine((text) => parse(text) !== undefined, DATE_PROBLEM)
    .transform(parse)
    .optional()
    .describe(description);
}

export function addJobTools(tools: Tools): void {
  const { online } = tools.flags;
  const ifOnline = (sentence: string): string => (online ? ` ${sentence}` : '');
  const onlineOnly = (sentence: string): string => (online ? sentence : 'Only for a server that was started with --online.');

  tools.add('explain_job', {
    title: 'Explain why a BigQuery job was slow',
    description: `Reads the query plan of a past job, and says why it was slow, expensive or failed: spills, skew, joins that multiply rows, waiting for slots. Give the output of \`bq show --format=json -j JOB_ID\`, or rows of INFORMATION_SCHEMA.JOBS.${ifOnline('It also fetches a job by its id or link, which is free.')} Each finding has a \`nextStep\` and a \`line\` in the job's SQL. If a finding has \`rewrite\`, pass those arguments to the rewrite tool with that SQL. Jobs and stages come most expensive first. For many jobs, use workload.`,
    mayGoOnline: true,
    input: {
      jobs: z
        .array(PATH)
        .optional()
        .describe(
          `Files or folders of saved jobs.${ifOnline('Or job ids such as project:US.job_id, or links from the console.')}`,
        ),
      json: JSON_TEXT,
      project: PROJECT.describe(
        onlineOnly("The project of a job id that does not name its project. By default, the server's --project."),
      ),
      tables: TABLES,
      limit: limitOf('jobs', 3),
    },
    async run({ jobs = [], json, project = tools.flags.project, limit }, { optimizer, say, signal, connect }) {
      const [references, files, problems]: [JobReference[], string[], string[]] = [[], [], []];
      for (const name of jobs) {
        const reference = referenceOf(name, project);
        if (reference && online) references.push(reference);
        else if (!referenceOf(name, 'any')) files.push(name);
        else problems.push(`There is no file ${name}. ${online ? 'If it is a job id, give its `project`.' : HOW_TO_FETCH}`);
      }
      if (references[0]) connect(references[0].project);
      const saved = savedJobsOf(files, json, problems);
      if (saved.length + references.length === 0 && problems.length > 0) throw new InputError(problems.join('\n'));
      problems.forEach(say);
      if (saved.length + references.length === 0) throw new InputError("Give a job's file in `jobs`, or its JSON in `json`.");
      const reports = await optimizer.jobs.explain(saved, references, signal);
      return {
        ...(reports.length > 1 && { count: reports.length, total: totalOfJobs(reports) }),
        ...fitted({ jobs: reports.map(jobForAgent) }, limit, { mostText: MOST_SQL }),
      };
    },
  });

  tools.add('workload', {
    title: 'Find the queries that cost most',
    description: `Reads many jobs, and says where the money goes: the most expensive queries, their SQL files, their findings, and what a fix would save. Use it first when the task is to reduce a bill. Start with \`fixFirst\`, and call rewrite with its \`file\` and \`line\`. Give an export of INFORMATION_SCHEMA.JOBS as JSON or CSV: \`bqopt workload --print-query\` prints the SQL for it.${ifOnline("With no file, it lists a project's jobs, which is free.")} Money is in US dollars, and times are milliseconds since 1970.`,
    mayGoOnline: true,
    input: {
      jobs: z.array(PATH).optional().describe('Files or folders of exported jobs, job lists or audit logs.'),
      json: JSON_TEXT,
      sqlFolders: z.array(PATH).optional().describe("The folders of the queries' SQL files, or a dbt or Dataform project."),
      from: dateOf(startOf, 'The first day, such as 2026-06-01, or a time (UTC).'),
      to: dateOf(endOf, 'The last day, or a time.'),
      compareFrom: dateOf(startOf, 'The first day of an earlier period to compare with.'),
      compareTo: dateOf(endOf, 'The last day of that period. By default, the day before `from`.'),
      project: PROJECT.describe(
        onlineOnly("The project whose jobs to list, instead of reading files. By default, the server's --project."),
      ),
      days: z
        .int()
        .min(1)
        .max(MOST_DAYS)
        .optional()
        .describe(onlineOnly(`How many days to list. By default, ${DEFAULT_DAYS}.`)),
      tables: TABLES,
      limit: limitOf('queries, fixes, models, users and tables', 5),
      key: z.string().optional().describe('Returns only the query with this `key`, with more of its SQL.'),
    },
    async run({ jobs = [], json, sqlFolders = [], project, days, limit, key, ...dates }, call) {
      const { optimizer, say, signal } = call;
      const periods = periodsOf(dates, AS_ARGUMENTS);
      const folders = sqlFolders.map(localPath);
      requireFolders(folders);
      const problems: string[] = [];
      const saved = savedJobsOf(jobs, json, problems);
      if (saved.length === 0 && problems.length > 0) throw new InputError(problems.join('\n'));
      problems.forEach(say);
      if (saved.length === 0 && !online)
        throw new InputError(
          'Give a file of jobs in `jobs`. `bqopt workload --print-query` prints the SQL that exports them. This server is offline: to list jobs, the user must start it as `bqopt mcp --online`.',
        );
      if (saved.length > 0 && (project ?? days) !== undefined)
        throw new InputError('`project` and `days` list jobs from BigQuery. With files, use `from` and `to`.');
      const history = await optimizer.workloads.read(saved, { signal, onProblem: say });
      const read = saved.length > 0 ? periods : await listInto(history.add, call, project, days, periods);
      const report = await optimizer.workloads.report(history, { folders, ...read, signal });
      report.notes.forEach(say);
      return key === undefined ? workloadForAgent(report, limit) : queryOf(report, key);
    },
  });
}

function savedJobsOf(files: string[], json: string | undefined, problems: string[]): SavedJobs[] {
  const saved = localPaths(files, (problem) => problems.push(problem)).map(savedJobsAt);
  return json === undefined ? saved : [...saved, { name: '`json`', text: json }];
}

async function listInto(
  sink: Parameters<Call['optimizer']['jobs']['list']>[1],
  { optimizer, connect, signal }: Call,
  project: string | undefined,
  days: number | undefined,
  periods: Periods,
): Promise<Periods & { notes: string[] }> {
  const span = spanOf(days, periods, AS_ARGUMENTS);
  connect(project);
  return periodsListed(await optimizer.jobs.list(span, sink, { signal }), span, periods);
}

/** Includes the SQL that the line numbers refer to. Lists are sorted by cost, because only their first items are returned. */
function jobForAgent(report: JobReport): object {
  const { findings, stages, statements, ...figures } = jobAsJson(report);
  return {
    ...figures,
    sql: report.sql,
    findings: report.findings.map((finding, index) => ({
      ...withoutKeys(findings[index] ?? {}, 'rewriteCommand'),
      rewrite: rewriteOf(finding),
      // The finding's line then counts from the start of this statement of the script.
      ...(finding.child !== undefined && { statement: report.children[finding.child]?.sql }),
    })),
    stages: rankedBy(stages, ({ slotMs }) => slotMs),
    statements: rankedBy(statements, ({ runs }) => sumOf(runs.map(({ slotMs }) => slotMs))).map((statement) => ({
      ...statement,
      runs: statement.runs.map((run) => withoutKeys(run, 'stages')),
    })),
  };
}

/** Leaves out the chart. The report's notes are returned with the notes of the call. */
function workloadForAgent(report: WorkloadReport, limit: number): object {
  const groups = report.groups.map((group) => ({ ...group, sql: group.sql && firstCharacters(group.sql, SQL_IN_A_LIST) }));
  const notListed = report.otherGroups && { groups: report.otherGroups.groups };
  return fitted(withoutKeys(workloadAsJson({ ...report, groups }), 'timeline', 'otherGroups', 'notes'), limit, {
    mostText: MOST_SQL,
    notListed,
  });
}

function queryOf(report: WorkloadReport, key: string): object {
  const groups = report.groups.filter((group) => group.key === key);
  if (groups.length === 0) throw new InputError(`No query has the key ${key}. Call without \`key\` to see the keys.`);
  return fitted({ groups: workloadAsJson({ ...report, groups }).groups }, 1, { mostText: MOST_SQL });
}
