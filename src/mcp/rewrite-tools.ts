import * as z from 'zod';
import { diffOf } from '../commands/diff';
import { rangeOfLine } from '../commands/files';
import { benefitOf, listRewrites, offerAsJson, rewriteOnce, splitRefusalText, type Note } from '../commands/rewrite';
import { DEFAULT_CHUNKS, MAX_CHUNKS } from '../format/chunks';
import { InputError } from '../format/input-error';
import { positionCounter } from '../format/lines';
import { tablePath, tablePathProblem } from '../format/table-path';
import type { SplitOptions } from '../rewrites/split/options';
import type { SqlFile } from '../service/sql-file';
import type { Range } from '../syntax/range';
import { fileOf, limitOf, NO_PATH, ONE_FILE, TABLES } from './inputs';
import { fitted, MOST_CHARACTERS } from './sizes';
import { AS_ARGUMENTS, type Tools } from './tools';

const MOST_NOTES = 10;
/** More lines than this hardly fit in a result. */
const MOST_CHANGED_LINES = 2500;

const LINE = z.int().min(1).optional();
const TYPES = z
  .record(z.string(), z.string())
  .optional()
  .describe(
    'The types of columns that have no table metadata, such as {"e.ts": "TIMESTAMP"}. Pass them when a result asks for them.',
  );
const OUTPUT = z
  .enum(['sql', 'diff'])
  .optional()
  .describe('Whether to return the whole new text or a unified diff. By default, text for `sql` and a diff for `path`.');

interface Input {
  path?: string;
  sql?: string;
  line?: number;
  output?: 'sql' | 'diff';
}

export function addRewriteTools(tools: Tools): void {
  tools.add('rewrite', {
    title: 'Rewrite a query to do less work',
    description:
      'Rewrites one join, filter or repeated read so that BigQuery does less work for the same result. Use it for a finding of lint, explain_job or workload. It changes no file: apply the returned `sql` or `diff` yourself, create `newFile` if there is one, and call again for the next place. The result is the same only if everything in `assumes` is true. If `rewritten` is false, `reasons` says why, and which argument would help.',
    input: {
      ...ONE_FILE,
      tables: TABLES,
      line: LINE.describe('A line of the place to rewrite. By default, the first place that has a rewrite.'),
      use: z.string().optional().describe('A name from list_rewrites. By default, the best rewrite that assumes nothing.'),
      types: TYPES,
      output: OUTPUT,
    },
    async run({ use, types, ...input }, { optimizer }) {
      const file = await fileOf(optimizer, input);
      if (use === 'split') return splitOf(file, input, { types });
      const outcome = rewriteOnce(file, { range: rangeIn(file, input), use, types }, AS_ARGUMENTS);
      if ('reasons' in outcome) return notRewritten(file, [...outcome.reasons, ...(outcome.split ? [outcome.split] : [])]);
      const { chosen, text, others } = outcome;
      const { name, title, offset, assumes, newFile } = chosen;
      const { line } = positionCounter(file.text)(offset);
      return {
        ...{ rewritten: true, name, title, line, assumes, why: benefitOf(chosen) },
        ...changeTo(text, file, input, `bqopt rewrite FILE --line ${line} --use ${name}`),
        ...(newFile && { newFile: { ...newFile, note: 'The new SQL needs this file. Create it in the same folder.' } }),
        ...(others.length > 0 && fitted({ otherRewrites: notesAsJson(file, others) }, MOST_NOTES)),
      };
    },
  });

  tools.add('list_rewrites', {
    title: 'List the rewrites that apply',
    description:
      'Lists the rewrites and fixes that apply to a file or a text, in the order of the text and best first at each place, with what each assumes. Use it to choose among several, then call rewrite with its `line`, and its `name` as `use`. A rewrite with `needsType` needs `types`, and a rewrite with `whyNoGain` would gain nothing.',
    input: {
      ...ONE_FILE,
      tables: TABLES,
      line: LINE.describe('Lists only the rewrites at this line.'),
      types: TYPES,
      limit: limitOf('rewrites', 30),
    },
    async run({ types, limit, ...input }, { optimizer }) {
      const file = await fileOf(optimizer, input);
      const { offers, reasons } = listRewrites(file, { range: rangeIn(file, input), types }, AS_ARGUMENTS);
      const positionOf = positionCounter(file.text);
      const rewrites = offers.map((offer) => offerAsJson(offer, (offset) => positionOf(offset).line));
      return fitted({ rewrites, ...(reasons.length > 0 && { reasons: notesAsJson(file, reasons) }) }, limit);
    },
  });

  tools.add('safe_fixes', {
    title: 'Make all the safe fixes of a file',
    description:
      'Makes all the small fixes that are proven to keep the result, at once, for one file or text. They need no review. It changes no file: apply the returned `sql` or `diff` yourself. Larger changes, such as those to joins, come from rewrite.',
    input: { ...ONE_FILE, tables: TABLES, output: OUTPUT },
    async run(input, { optimizer }) {
      const file = await fileOf(optimizer, input);
      if (file.otherDialect) throw new InputError(file.otherDialect);
      const fixed = file.safeFixes();
      return fixed ? { fixes: fixed.count, ...changeTo(fixed.text, file, input, 'bqopt fix FILE') } : { fixes: 0 };
    },
  });

  tools.add('split_join', {
    title: 'Split a join into a script that runs in chunks',
    description:
      'Turns a statement with one very large join into a script that runs the join in chunks, with the same result. Use it only when the join spills to disk or runs out of resources, and rewrite has nothing for it. The script can bill more bytes than the query did, so show `price` and `cautions` to the user. It changes no file and runs nothing.',
    input: {
      ...ONE_FILE,
      tables: TABLES,
      line: LINE.describe('The line of the join. By default, the first join that can be split.'),
      into: z.string().optional().describe("A new table for a query's result, as dataset.table or project.dataset.table."),
      chunks: z.int().min(1).max(MAX_CHUNKS).default(DEFAULT_CHUNKS).describe('How many chunks to run.'),
      strategy: z
        .enum(['rows', 'key', 'range'])
        .optional()
        .describe('How to divide the join into chunks. By default, the best strategy that the column types allow.'),
      bucket: z.string().optional().describe('The alias of the input to divide by rows or by range. By default, the largest.'),
      types: TYPES,
      output: OUTPUT,
    },
    async run({ into, chunks, strategy, bucket, types, ...input }, { optimizer }) {
      const destination = into === undefined ? undefined : tablePath(into);
      if (into !== undefined && !destination) throw new InputError(tablePathProblem(into));
      return splitOf(await fileOf(optimizer, input), input, { destination, chunks, strategy, bucket, types });
    },
  });
}

async function splitOf(file: SqlFile, input: Input, options: SplitOptions): Promise<object> {
  const split = await file.splits.write(options, rangeIn(file, input));
  if ('refusal' in split) return notRewritten(file, [[split.refusal.offset, splitRefusalText(split.refusal, AS_ARGUMENTS)]]);
  const { work, price, notes, figures } = split.summary;
  const command = 'bqopt split FILE';
  return {
    ...{ rewritten: true, name: 'split', ...figures, work, price, cautions: notes },
    ...(split.edit
      ? changeTo(split.text, file, input, command)
      : {
          script: whole(split.text, command),
          note: 'This model cannot contain a script. Save the script as a new file, and leave the model as it is.',
        }),
  };
}

function rangeIn(file: SqlFile, { path = 'The SQL', line }: Input): Range | undefined {
  return rangeOfLine(path, file.text, line);
}

function notRewritten(file: SqlFile, reasons: Note[]): object {
  return fitted({ rewritten: false, reasons: notesAsJson(file, reasons) }, MOST_NOTES);
}

function notesAsJson(file: SqlFile, notes: Note[]): object[] {
  const positionOf = positionCounter(file.text);
  return notes.map(([offset, message]) => ({ line: offset === undefined ? undefined : positionOf(offset).line, message }));
}

/** Returns the new text or a diff. A text that is too long is returned as a diff. */
function changeTo(text: string, file: SqlFile, { path = NO_PATH, sql, output }: Input, command: string): object {
  const wantsText = output === undefined ? sql !== undefined : output === 'sql';
  if (wantsText && text.length <= MOST_CHARACTERS) return { sql: text };
  const diff = whole(diffOf(path, file, text, MOST_CHANGED_LINES), command);
  return { diff, ...(wantsText && { note: 'The whole text is too long to return, so this is a diff.' }) };
}

/** Throws if the text is too long. SQL is never cut short, because part of a query may still run and return other rows. */
function whole(text: string | undefined, command: string): string {
  if (text !== undefined && text.length <= MOST_CHARACTERS) return text;
  throw new InputError(
    `The change is too long to return. Run \`${command}\` in a shell with the same options, and send its output to a new file.`,
  );
}
