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
  Number.isInteger(count) && count >= 1 ? undefined : 'Give a whole number, 1 or more.',
);
const parseDays = numberParser((days) =>
  Number.isInteger(days) && days >= 1 && days <= MOST_DAYS
    ? undefined
    : `Give a whole number from 1 to ${MOST_DAYS}. BigQuery keeps no older jobs.`,
);
const collect = (text: string, earlier: string[] = []): string[] => [...earlier, text];
const format = (...choices: string[]): Option =>
  new Option('--format <format>', 'output format').choices(['text', ...choices]).default('text');
const tables = new Option(
  '--tables <path>',
  `table metadata: a file or a folder (default: ${PULLED_TABLES_FOLDER}, if it exists)`,
);
const projectOfDatasets = new Option('--project <id>', 'for datasets named without one');
const queryLine = new Option('--line <n>', "a line of the query (default: the file's last query)").argParser(parseLine);
const pricePerTiB = new Option('--price-per-tib <usd>', 'on-demand price').argParser(parsePrice).default(DEFAULT_PRICES.perTiB);
const pricePerSlotHour = new Option('--price-per-slot-hour <usd>', 'price on a reservation')
  .argParser(parsePrice)
  .default(DEFAULT_PRICES.perSlotHour);

function parseSize(text: string): number {
  const bytes = parseBytes(text);
  if (bytes === undefined) throw new InvalidArgumentError('Give a size such as 500GiB, 2TB or 1048576.');
  return bytes;
}

function withConnection(command: Command): Command {
  return withLogin(
    command.option('--project <id>', 'the project that runs the jobs').option('--location <name>', 'such as US or europe-west2'),
  );
}

function withLogin(command: Command): Command {
  return command
    .option('--key-file <path>', "a service account's key (default: Application Default Credentials)")
    .option('--endpoint <url>', 'a private endpoint, or an emulator on this machine');
}

const program = new Command('bqopt')
  .description('Finds what makes BigQuery queries slow or expensive, and rewrites them with the same result.')
  .addHelpText('after', '\nExit status: 0 clean, 1 findings or a refusal, 2 failure. A path of - is standard input.')
  .version(version)
  .configureOutput({ writeOut: print })
  .exitOverride();

program
  .command('lint')
  .description('check SQL files')
  .argument('<paths...>', 'files and folders')
  .addOption(format('json', 'sarif', 'github', 'markdown'))
  .addOption(tables)
  .addOption(new Option('--min-severity <level>', 'leave out findings below this').choices(SEVERITIES).default('hint'))
  .option('--unchecked', 'list the statements that could not be read, and the tables that lack metadata')
  .action(lintCommand);
program
  .command('fix')
  .description('print the safe fixes as a diff, or apply them')
  .argument('<paths...>', 'files and folders')
  .option('--write', 'change the files')
  .addOption(tables)
  .action(fixCommand);
program
  .command('rewrite')
  .description('print a file with one join, filter or repeated read rewritten to do less work')
  .argument('<file>')
  .option('--line <n>', 'a line on or around it (default: the first place that has a rewrite)', parseLine)
  .option('--use <name>', 'the rewrite, as --list names it (default: the best that assumes nothing)')
  .option('--type <column=type>', 'the type of a column that has no table metadata (repeatable)', collect)
  .option('--create', 'write the new model that the rewrite needs, beside the file (default: show it on standard error)')
  .option('--list', 'list the rewrites that apply')
  .addOption(format('json'))
  .addOption(tables)
  .action(rewriteCommand);
program
  .command('split')
  .description('print a file with one join rewritten as a range-partitioned script')
  .argument('<file>')
  .option('--line <n>', 'the line of the join (default: the first join that can be split)', parseLine)
  .option('--into <table>', "a new table for a query's result", parseTable)
  .option('--chunks <n>', 'how many chunks to run', numberParser(chunksProblem), DEFAULT_CHUNKS)
  .addOption(
    new Option('--strategy <strategy>', 'how to cut the join (default: by key or by range where the types allow)').choices([
      'rows',
      'key',
      'range',
    ]),
  )
  .option('--bucket <alias>', 'the input to cut by rows or by range (default: the largest that can be)')
  .option('--type <column=type>', 'for a split by range, the type of a column that has no table metadata (repeatable)', collect)
  .addOption(format('json'))
  .addOption(tables)
  .addOption(pricePerTiB)
  .action(splitCommand);
program
  .command('check-query')
  .description('print SQL that confirms that two tables hold the same rows')
  .argument('<first>', 'a table', parseTable)
  .argument('<second>', 'another', parseTable)
  .addOption(tables)
  .action(checkCommand);
program
  .command('readiness')
  .description('say how well BI Engine would serve a query')
  .argument('<file>')
  .addOption(queryLine)
  .addOption(format('json'))
  .addOption(tables)
  .action(readinessCommand);
program
  .command('materialize')
  .description("print a materialized view's DDL for a query, or what forbids one")
  .argument('<file>')
  .requiredOption('--into <view>', "the view's name", parseTable)
  .addOption(queryLine)
  .addOption(tables)
  .action(materializeCommand);
const tablesCommand = program.command('tables').description('get the table metadata that many rules need');
withLogin(tablesCommand.command('pull'))
  .description('save the metadata of all tables in some datasets, which is free')
  .argument('<datasets...>', 'each as dataset or project.dataset')
  .option('--tables <dir>', 'the folder to save it in', PULLED_TABLES_FOLDER)
  .addOption(projectOfDatasets)
  .action(pullCommand);
tablesCommand
  .command('query')
  .description('print SQL on INFORMATION_SCHEMA whose saved result --tables reads')
  .argument('[datasets...]', 'each as dataset or project.dataset (default: all in a location)')
  .addOption(projectOfDatasets)
  .option('--location <name>', 'without datasets, such as EU or europe-west2', 'US')
  .action(tablesQueryCommand);
withConnection(program.command('estimate'))
  .description('dry-run SQL files on BigQuery, which is free')
  .argument('<paths...>', 'files and folders')
  .option('--dataset <name>', 'for tables named without one')
  .option('--parameter <name=value>', 'a query parameter (repeatable)', collect)
  .option('--max-bytes <size>', 'fail if a file may read more, such as 500GiB', parseSize)
  .option('--allow-unknown', 'with --max-bytes, pass a file whose size is known only in part')
  .addOption(format('json', 'markdown'))
  .addOption(pricePerTiB)
  .action(estimateCommand);
withConnection(program.command('plan'))
  .description('say why a job was slow')
  .argument('<jobs...>', "a job's JSON, a list of jobs, a script's with its children, or a job's id or link")
  .addOption(format('json', 'html'))
  .addOption(pricePerTiB)
  .addOption(pricePerSlotHour)
  .action(planCommand);
program
  .command('compare')
  .description('set two runs side by side')
  .argument('<before>', "a job's JSON")
  .argument('<after>', "another's")
  .addOption(format('json', 'html'))
  .addOption(pricePerTiB)
  .addOption(pricePerSlotHour)
  .action(compareCommand);
withConnection(program.command('mcp').option('--online', 'allow free calls to BigQuery: dry runs, and reading jobs'))
  .description('serve a coding agent over the Model Context Protocol, on standard input and output')
  .option('--dataset <name>', 'for tables named without one')
  .addOption(tables)
  .addOption(pricePerTiB)
  .addOption(pricePerSlotHour)
  .action(mcpCommand);
withLogin(program.command('workload'))
  .description('say which queries cost most, where they are, and what to fix first')
  .argument('[jobs...]', 'exports of INFORMATION_SCHEMA.JOBS, lists of jobs or audit logs: files and folders')
  .option('--sql <dir>', "a folder of the queries' SQL files, or a dbt or Dataform project (repeatable)", collect)
  .option('--from <date>', 'the first day, such as 2026-06-01, or a time (UTC)', parseStart)
  .option('--to <date>', 'the last day, or a time', parseEnd)
  .option('--compare-from <date>', 'the first day of the period to compare with', parseStart)
  .option('--compare-to <date>', 'its last day (default: the day before --from)', parseEnd)
  .option('--project <id>', "read all users' jobs from this project, in place of files, which is free")
  .option('--days <n>', `how many days to read from it (default: ${DEFAULT_DAYS})`, parseDays)
  .option('--print-query', 'print the SQL that exports the jobs, and send nothing')
  .option('--summarize', 'for a project too large to list: sum its jobs with a billed query')
  .option('--max-bytes <size>', 'the most that --summarize may bill. Without it, only the estimate is shown', parseSize)
  .option('--location <name>', 'for --print-query and --summarize, such as EU or europe-west2 (default: US)')
  .option('--top <n>', 'how many queries to list (default: 10 as text)', parseCount)
  .addOption(format('json', 'html'))
  .addOption(tables)
  .addOption(pricePerTiB)
  .addOption(pricePerSlotHour)
  .action(workloadCommand);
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
