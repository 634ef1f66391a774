import type { CallToolResult, McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Say, Spelling } from '../commands/caller';
import { connectionOf, newOptimizer, type CommonFlags } from '../commands/setup';
import type { Connection } from '../format/connection';
import { InputError } from '../format/input-error';
import type { ParameterValues } from '../format/parameter-values';
import type { Optimizer } from '../service/optimizer';
import { localPath } from './inputs';
import { jsonOf, shortened } from './sizes';

export interface ServerFlags extends CommonFlags, Partial<Connection> {
  online?: boolean;
}

export const AS_ARGUMENTS: Spelling = {
  option: (name, value) => `\`${name}${value === undefined ? '' : `: ${JSON.stringify(value)}`}\``,
  howToAnswer({ columns, choices }) {
    const types = JSON.stringify(Object.fromEntries(columns.map((column) => [column, 'TYPE'])));
    return `Look it up in the table's schema, and call again with \`types: ${types}\`, where TYPE may be ${choices.join(', ')}. Or give table metadata in \`tables\`.`;
  },
};

/** What a tool has for one call. */
export interface Call {
  /** A new one for each call, so that edits to files, `bqopt.json` and table metadata are seen. */
  optimizer: Optimizer;
  /** Adds a sentence to the result's `notes`. */
  say: Say;
  signal: AbortSignal;
  /** The only way to BigQuery. It throws unless the server was started with `--online`. */
  connect: (project?: string) => void;
}

interface Tool<Shape extends z.ZodRawShape> {
  title: string;
  description: string;
  input: Shape;
  /** Whether it may call BigQuery on a server that is online. */
  mayGoOnline?: boolean;
  run: (input: z.output<z.ZodObject<Shape>>, call: Call) => Promise<object>;
}

/** The arguments that set up a call's optimizer, in the tools that have them. */
interface Setup {
  tables?: string;
  parameters?: ParameterValues;
}

/** Gives every tool the same annotations, set-up and form of result. */
export class Tools {
  constructor(
    private readonly server: McpServer,
    readonly flags: ServerFlags,
  ) {}

  add<Shape extends z.ZodRawShape>(name: string, { title, description, input, mayGoOnline, run }: Tool<Shape>): void {
    const annotations = {
      readOnlyHint: true,
      destructiveHint: false,
      idempotentHint: true,
      openWorldHint: mayGoOnline === true && this.flags.online === true,
    };
    // Reject unknown arguments, so that a misspelled name is not silently ignored.
    const inputSchema: z.ZodType = z.strictObject(input);
    this.server.registerTool(name, { title, description, inputSchema, annotations }, (given, { mcpReq }) =>
      this.answer(given as Setup, mcpReq.signal, (call) => run(given as z.output<z.ZodObject<Shape>>, call)),
    );
  }

  /** The library turns whatever this throws into a tool error with the same message. */
  private async answer(setup: Setup, signal: AbortSignal, run: (call: Call) => Promise<object>): Promise<CallToolResult> {
    const { tables = this.flags.tables, parameters = {} } = setup;
    const notes = new Set<string>();
    const say: Say = (message) => notes.add(message);
    const values = Object.entries(parameters).map(([name, value]) => [name.replace(/^@/, '').toLowerCase(), value] as const);
    const optimizer = await newOptimizer({ ...this.flags, tables: tables && localPath(tables) }, say, Object.fromEntries(values));
    signal.throwIfAborted();
    signal.addEventListener('abort', () => void optimizer.disconnect());
    const connect = (project = this.flags.project): void => {
      if (!this.flags.online) throw new InputError('This server is offline. The user must start it as `bqopt mcp --online`.');
      signal.throwIfAborted();
      optimizer.connect(connectionOf({ ...this.flags, project }));
    };
    const result = await run({ optimizer, say, signal, connect }).finally(() => optimizer.disconnect());
    const text = jsonOf({ ...result, ...(notes.size > 0 && { notes: shortened([...notes]) }) });
    return { content: [{ type: 'text', text }], structuredContent: JSON.parse(text) as Record<string, unknown> };
  }
}
