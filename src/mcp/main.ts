import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { version } from '../../package.json';
import type { Say } from '../commands/caller';
import { addJobTools } from './job-tools';
import { addRewriteTools } from './rewrite-tools';
import { addSqlTools } from './sql-tools';
import { Tools, type ServerFlags } from './tools';

export type { ServerFlags };

/** The transport closes on a larger message. Its default limit, 10 MB, is less than the JSON of some jobs. */
const MOST_MESSAGE_BYTES = 256 * 1024 ** 2;

/** Serves the Model Context Protocol on standard input and output, until the client closes its end. */
export async function serve(flags: ServerFlags, say: Say): Promise<void> {
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MOST_MESSAGE_BYTES });
  serveStdio(() => serverFor(flags), { transport, onerror: ({ message }) => say(message) });
  await once(process.stdin, 'end');
}

function serverFor(flags: ServerFlags): McpServer {
  const server = new McpServer({ name: 'bqopt', title: 'BigQuery Optimizer', version }, { instructions: instructionsFor(flags) });
  const tools = new Tools(server, flags);
  addSqlTools(tools);
  addRewriteTools(tools);
  addJobTools(tools);
  return server;
}

function instructionsFor({ online }: ServerFlags): string {
  return `bqopt finds what makes BigQuery SQL slow or expensive, and rewrites it so that the result stays the same. It reads plain SQL, dbt models and Dataform SQLX.

- After you write or change BigQuery SQL, call lint. To fix a finding, call rewrite with its line before you try to fix it by hand. safe_fixes makes all the small fixes of a file at once.
- For a query that was slow or failed, call explain_job. If a join spills and has no rewrite, call split_join.
- To reduce a bill, call workload first. It ranks the queries by cost and names their files.

No tool writes a file or spends money. Apply the returned SQL or diff yourself. A rewrite keeps the result only if everything in its "assumes" list is true, so check that list or show it to the user. Never guess a column's type.

${
  online
    ? 'This server can make free calls to BigQuery: estimate dry-runs SQL, explain_job fetches a job, and workload lists jobs. The other tools send nothing.'
    : 'This server is offline and sends nothing. For dry runs and for fetching jobs, the user must start it as `bqopt mcp --online`.'
}

Files are read again on every call. Relative paths start at ${process.cwd()}. Lines start at 1, null means unknown, and "leftOut" counts what was cut from a long result.`;
}
