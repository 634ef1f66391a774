import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { version } from '../../package.json';
import { DATE_PROBLEM, DEFAULT_DAYS, endOf, MOST_DAYS, startOf } from '../commands/periods';
import { parseBytes } from '../format/figures';
import { InputError } from '../format/input-error';
import { DEFAULT_PRICES } from '../format/prices';
import { PULLED_TABLES_FOLDER } from '../format/table-files';
import { tablePath, tablePathProblem } from '../format/table-path';
import { chunksProblem, DEFAULT_CHUNKS } from '../format/chunks';
import { SEVERITIES } from '../format/severity';
import { compareCommand } from './compare';
import { materializeCommand, readinessCommand } from './dashboard';
import { estimateCommand } from './estimate';
import { fixCommand } from './fix';
import { lintCommand } from './lint';
import { lspCommand } from './lsp';
import { mcpCommand } from './mcp';
import { complain, endOnWriteError, EXIT, print } from './output';
import { planCommand } from './plan';
import { rewriteCommand } from './rewrite';
import { checkCommand, splitCommand } from './split';
import { pullCommand, tablesQueryCommand } from './tables';
import { workloadCommand } from './workload';

function numberParser(problemOf: (value: number) => string | undefined): (text: string) => number {
  return (text) => {
    const problem = problemOf(text.trim() === '' ? NaN : Number(text));
    if (problem) throw new InvalidArgumentError(problem);
    return Number(text);
  };
}

function parseTable(text: string): string {
  const path = tablePath(text);
  if (!path) throw new InvalidArgumentError(tablePathProblem(text) ?? '');
  return path;
}

function dateParser(timeOf: (text: string) => number | undefined): (text: string) => number {
  return (text) => {
    const time = timeOf(text);
    if (time === undefined) throw new InvalidArgumentError(DATE_PROBLEM);
    return time;
  };
}

const [parseStart, parseEnd] = [dateParser(startOf), dateParser(endOf)];
const parsePrice = numberParser((price) =>
  Number.isFinite(price) && price >= 0 ? undefined : 'A price is a number of dollars, 0 or more.',
);
const parseLine = numberParser((line) => (Number.isInteger(line) && line >= 1 ? undefined : 'Lines are counted from 1.'));
const parseCount = numberParser((count) =>
  Number.isInteger(count) && count >= 1 ? undefined : 'Use a whole number, 1 or more.',
);
const parseDays = numberParser((days) =>
  Number.isInteger(days) && days >= 1 && days <= MOST_DAYS
    ? undefined
    : `Use a whole number from 1 to ${MOST_DAYS}. BigQuery does not keep older jobs.`,
);
const collect = (text: string, earlier: string[] = []): string[] => [...earlier, text];
const format = (...choices: string[]): Option =>
  new Option('--format <format>', 'output format').choices(['text', ...choices]).default('text');
const tables = new Option(
  '--tables <path>',
  `a file or folder of table metadata (default: ${PULLED_TABLES_FOLDER}, if it exists)`,
);
const projectOfDatasets = new Option('--project <id>', 'the project of datasets that are named without one');
const queryLine = new Option('--line <n>', "a line of the query (default: the file's last query)").argParser(parseLine);
const pricePerTiB = new Option('--price-per-tib <usd>', 'the on-demand price of one TiB, in US dollars')
  .argParser(parsePrice)
  .default(DEFAULT_PRICES.perTiB);
const pricePerSlotHour = new Option('--price-per-slot-hour <usd>', 'the price of one slot-hour on a reservation, in US dollars')
  .argParser(parsePrice)
  .default(DEFAULT_PRICES.perSlotHour);

function parseSize(text: string): number {
  const bytes = parseBytes(text);
  if (bytes === undefined) throw new InvalidArgumentError('Use a size such as 500GiB, 2TB or 1048576.');
  return bytes;
}

function withConnection(command: Command): Command {
  return withLogin(
    command
      .option('--project <id>', 'the project that runs the jobs')
      .option('--location <name>', 'the location of the jobs, such as US or europe-west2'),
  );
}

function withLogin(command: Command): Command {
  return command
    .option('--key-file <path>', "a service account's key file (default: Application Default Credentials)")
    .option('--endpoint <url>', 'the URL of a private endpoint, or of an emulator on this machine');
}

const program = new Command('bqopt')
  .description('Finds what makes BigQuery queries slow or expensive, and rewrites them with the same result.')
  .addHelpText(
    'after',
    `
Examples:
  bqopt lint sql/            find slow and expensive SQL
  bqopt rewrite query.sql    print a faster version of a query
  bqopt plan job.json        find out why a job was slow
  bqopt workload jobs.json   find the most expensive queries

Run bqopt COMMAND --help for its options.
Use - as a path to read standard input.
Exit status: 0 success, 1 findings or a refused rewrite, 2 failure.`,
  )
  .version(version)
  // With its arguments, the list of commands is too wide for a terminal.
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .configureOutput({ writeOut: print })
  .exitOverride();

program
  .command('lint')
  .description('find slow and expensive patterns in SQL files')
  .argument('<paths...>', 'SQL files, or folders to search for them')
  .addOption(format('json', 'sarif', 'github', 'markdown'))
  .addOption(tables)
  .addOption(
    new Option('--min-severity <level>', 'hide findings that are less severe than this').choices(SEVERITIES).default('hint'),
  )
  .option('--unchecked', 'list the statements that were not checked, and the tables that have no metadata')
  .action(lintCommand);
program
  .command('fix')
  .description('print the fixes that cannot change a result as a diff, or apply them')
  .argument('<paths...>', 'SQL files, or folders to search for them')
  .option('--write', 'apply the fixes to the files')
  .addOption(tables)
  .action(fixCommand);
program
  .command('rewrite')
  .description('print a file with one join, filter or repeated read rewritten to do less work')
  .argument('<file>', 'a SQL file, which is not changed')
  .option('--line <n>', 'a line of the SQL to rewrite (default: the first place that has a rewrite)', parseLine)
  .option('--use <name>', 'the name of a rewrite from --list (default: the best one that needs no assumption)')
  .option('--type <column=type>', 'the type of a column that has no table metadata (repeatable)', collect)
  .option('--create', 'write the new model that the rewrite needs, next to the file (default: show it on standard error)')
  .option('--list', 'list the rewrites that apply')
  .addOption(format('json'))
  .addOption(tables)
  .action(rewriteCommand);
program
  .command('split')
  .description('print a file with one join rewritten as a script that runs it in chunks')
  .argument('<file>', 'a SQL file, which is not changed')
  .option('--line <n>', 'the line of the join (default: the first join that can be split)', parseLine)
  .option('--into <table>', "a new table for a query's result", parseTable)
  .option('--chunks <n>', 'how many chunks to run', numberParser(chunksProblem), DEFAULT_CHUNKS)
  .addOption(
    new Option(
      '--strategy <strategy>',
      'how to divide the join into chunks (default: by key or by range where the types allow)',
    ).choices(['rows', 'key', 'range']),
  )
  .option('--bucket <alias>', 'the input to divide by rows or by range (default: the largest one that can be divided)')
  .option('--type <column=type>', 'for a split by range, the type of a column that has no table metadata (repeatable)', collect)
  .addOption(format('json'))
  .addOption(tables)
  .addOption(pricePerTiB)
  .action(splitCommand);
program
  .command('check-query')
  .description('print a query that checks whether two tables contain the same rows')
  .argument('<first>', 'the first table, as dataset.table or project.dataset.table', parseTable)
  .argument('<second>', 'the table to compare it with', parseTable)
  .addOption(tables)
  .action(checkCommand);
program
  .command('readiness')
  .description('check whether BI Engine can accelerate a query')
  .argument('<file>', 'a SQL file, which is not changed')
  .addOption(queryLine)
  .addOption(format('json'))
  .addOption(tables)
  .action(readinessCommand);
program
  .command('materialize')
  .description('print the DDL of a materialized view for a query, or why the query cannot be one')
  .argument('<file>', 'a SQL file, which is not changed')
  .requiredOption('--into <view>', "the view's name, as dataset.view or project.dataset.view", parseTable)
  .addOption(queryLine)
  .addOption(tables)
  .action(materializeCommand);
const tablesCommand = program.command('tables').description('get the table metadata that many rules need');
withLogin(tablesCommand.command('pull'))
  .description('download the metadata of all tables in some datasets (free)')
  .argument('<datasets...>', 'each as dataset or project.dataset')
  .option('--tables <dir>', 'the folder to save it in', PULLED_TABLES_FOLDER)
  .addOption(projectOfDatasets)
  .action(pullCommand);
tablesCommand
  .command('query')
  .description('print a query that exports table metadata from INFORMATION_SCHEMA, for --tables')
  .argument('[datasets...]', 'each as dataset or project.dataset (default: all in a location)')
  .addOption(projectOfDatasets)
  .option('--location <name>', 'the location to export if no dataset is named, such as EU or europe-west2', 'US')
  .action(tablesQueryCommand);
withConnection(program.command('estimate'))
  .description('estimate the bytes and cost of SQL files with dry runs on BigQuery (free)')
  .argument('<paths...>', 'SQL files, or folders to search for them')
  .option('--dataset <name>', 'the default dataset, for tables that are named without one')
  .option('--parameter <name=value>', 'a query parameter (repeatable)', collect)
  .option('--max-bytes <size>', 'fail if a file may read more than this, such as 500GiB', parseSize)
  .option('--allow-unknown', 'with --max-bytes, accept a file whose size is not fully known')
  .addOption(format('json', 'markdown'))
  .addOption(pricePerTiB)
  .action(estimateCommand);
withConnection(program.command('plan'))
  .description('explain why a job was slow or expensive, from its query plan')
  .argument('<jobs...>', "a JSON file with one or more jobs, or a job's id or console link")
  .addOption(format('json', 'html'))
  .addOption(pricePerTiB)
  .addOption(pricePerSlotHour)
  .action(planCommand);
program
  .command('compare')
  .description('compare the time, bytes and cost of two jobs')
  .argument('<before>', 'the JSON file of the job before a change')
  .argument('<after>', 'the JSON file of the job after the change')
  .addOption(format('json', 'html'))
  .addOption(pricePerTiB)
  .addOption(pricePerSlotHour)
  .action(compareCommand);
withLogin(program.command('workload'))
  .description('find the most expensive queries in a job history, and what to fix first')
  .argument('[jobs...]', 'files or folders with exports of INFORMATION_SCHEMA.JOBS, lists of jobs or audit logs')
  .option('--sql <dir>', "a folder of the queries' SQL files, or a dbt or Dataform project (repeatable)", collect)
  .option('--from <date>', 'the first day, such as 2026-06-01, or a time (UTC)', parseStart)
  .option('--to <date>', 'the last day, or a time', parseEnd)
  .option('--compare-from <date>', 'the first day of the period to compare with', parseStart)
  .option('--compare-to <date>', 'the last day of that period (default: the day before --from)', parseEnd)
  .option('--project <id>', "read all users' jobs from this project instead of from files (free)")
  .option('--days <n>', `how many days of jobs to read from the project (default: ${DEFAULT_DAYS})`, parseDays)
  .option('--print-query', 'print the query that exports the jobs, without running it')
  .option('--summarize', 'for a project too large to list: sum its jobs with a billed query')
  .option('--max-bytes <size>', 'the most that --summarize may bill. Without it, only the estimate is shown', parseSize)
  .option('--location <name>', 'the location for --print-query and --summarize, such as EU or europe-west2 (default: US)')
  .option('--top <n>', 'how many queries to list (default: 10 in the text format)', parseCount)
  .addOption(format('json', 'html'))
  .addOption(tables)
  .addOption(pricePerTiB)
  .addOption(pricePerSlotHour)
  .action(workloadCommand);
withConnection(program.command('mcp').option('--online', 'allow free calls to BigQuery: dry runs, and reading jobs'))
  .description('serve a coding agent over the Model Context Protocol, on standard input and output')
  .option('--dataset <name>', 'the default dataset, for tables that are named without one')
  .addOption(tables)
  .addOption(pricePerTiB)
  .addOption(pricePerSlotHour)
  .action(mcpCommand);
program
  .command('lsp')
  .description('run a language server, for findings and fixes in any editor')
  .option('--stdio', 'talk to the editor on standard input and output (the default)')
  // Some editors add it, and the protocol's library reads it.
  .addOption(new Option('--clientProcessId <id>').hideHelp())
  .addOption(tables)
  .addOption(pricePerTiB)
  .action(lspCommand);

process.stdout.on('error', endOnWriteError);
program
  .parseAsync()
  .catch((error: unknown) => {
    const isExplained = error instanceof CommanderError;
    if (!isExplained) complain(error instanceof InputError ? error.message : `internal error: ${String(error)}`);
    process.exitCode = isExplained && error.exitCode === 0 ? EXIT.clean : EXIT.failure;
  })
  // A call that ran out of time leaves its socket open, which would keep the process alive.
  .finally(() => process.stderr.write('', () => process.stdout.write('', () => process.exit())));
