import { contains, textOf } from '../../../syntax/range';
import type { SplitPlan } from '../plan';
import { bucketCount, dropTables, loopNames } from './buckets';
import { replacing, type Edit } from '../../../syntax/edit';
import { writeDestinationCheck, writePublishing } from './publish';
import { writeStaging } from './staging';

const HEADER_WIDTH = 80;

/** The edit that puts the script in the statement's place. `summary` becomes its header. */
export function writeScript(plan: SplitPlan, summary: string[]): Edit {
  const { writer, clock, finish, chunkSize } = plan;
  const { semantics } = plan.block;
  const { sql } = writer;
  const names = loopNames(plan);
  const staging = writeStaging(plan, names);
  const declarations = [
    `${sql`DECLARE ${names.size} INT64 DEFAULT ${chunkSize};`} -- Buckets in a chunk, out of ${bucketCount(plan)}. Lower it if a chunk spills.`,
    sql`DECLARE ${names.start} INT64 DEFAULT 0;`,
    ...(clock.variable ? [sql`DECLARE ${clock.variable} TIMESTAMP DEFAULT CURRENT_TIMESTAMP();`] : []),
  ];
  const body = [
    declarations.join('\n'),
    ...writeDestinationCheck(plan),
    ...staging.statements,
    ...writePublishing({ plan, names, chunk: finish.writeChunk(staging.loopEdits), cleanUp: dropTables(plan, staging.tables) }),
  ].join('\n\n');

  // Some comments stood between parts that the script takes apart.
  const { text, comments } = semantics.script;
  const strays = comments
    .filter((comment) => contains(semantics.node, comment))
    .map((comment) => textOf(text, comment))
    .filter((comment) => !body.includes(comment));
  const hasSemicolon = text[semantics.tokenAt(semantics.node.end).start] === ';';
  // The block lets DECLARE stand anywhere in a file.
  const block = sql`BEGIN\n${writer.indent(body)}\nEND${hasSemicolon ? '' : ';'}`;
  return replacing(semantics.node, writer.finish([...summary.flatMap(commentLines), ...strays, block].join('\n')));
}

function commentLines(sentence: string): string[] {
  const lines = ['--'];
  for (const word of sentence.split(/\s+/)) {
    const line = lines.pop() ?? '';
    lines.push(...(line.length + word.length < HEADER_WIDTH || line === '--' ? [`${line} ${word}`] : [line, `--   ${word}`]));
  }
  return lines;
}
