import { counted } from '../../../format/figures';
import { replacing, type Edit } from '../../../syntax/edit';
import { contains, textOf } from '../../../syntax/range';
import { comment } from '../../../syntax/writer';
import type { SplitPlan } from '../plan';
import { bucketCount, dropTables, loopNames } from './buckets';
import { writeKeyChecks } from './key-checks';
import { writePublishing } from './publish';
import { writeStaging } from './staging';
import { withTransaction } from './steps';
import { throughWorkTable, usesWorkTable, writeDestinationCheck, writeOutputCheck } from './work-table';

/** The edit that puts the script in the statement's place. `summary` becomes its header. */
export function writeScript(plan: SplitPlan, summary: string[]): Edit {
  const { writer, clock, finish, chunkSize, snapshot, destination } = plan;
  const { semantics } = plan.block;
  const { sql } = writer;
  const names = loopNames(plan);
  const staging = writeStaging(plan, names);
  const declarations = [
    `${sql`DECLARE ${names.size} INT64 DEFAULT ${chunkSize};`} -- ${describeChunkSize(plan)}`,
    sql`DECLARE ${names.start} INT64 DEFAULT 0;`,
    ...(staging.declarations ?? []),
    ...(clock.variable
      ? [sql`DECLARE ${clock.variable} TIMESTAMP${snapshot.reach ? '' : sql` DEFAULT CURRENT_TIMESTAMP()`};`]
      : []),
  ];
  const cleanUp = { text: dropTables(plan, staging.tables) };
  const work = withTransaction(plan, [
    ...staging.statements.map((text) => ({ text, isInTransaction: snapshot.reach !== undefined })),
    ...staging.bucketing.map((text) => ({ text })),
    ...writePublishing({ plan, names, chunk: finish.writeChunk(staging.loopEdits), beforeChunk: staging.beforeChunk, cleanUp }),
  ]);
  const body = [
    declarations.join('\n'),
    ...staging.checks,
    ...writeKeyChecks(plan),
    ...writeDestinationCheck(plan),
    ...writeOutputCheck(plan),
    ...(destination && usesWorkTable(plan) ? throughWorkTable(plan, destination, work) : [work]),
  ].join('\n\n');

  // Keep the comments that were between parts that the script separates.
  const { text, comments } = semantics.script;
  const strays = comments
    .filter((each) => contains(semantics.node, each))
    .map((each) => textOf(text, each))
    .filter((each) => !body.includes(each));
  const hasSemicolon = text[semantics.tokenAt(semantics.node.end).start] === ';';
  // Inside a block, DECLARE is allowed anywhere in a file.
  const block = sql`BEGIN\n${writer.indent(body)}\nEND${hasSemicolon ? '' : ';'}`;
  return replacing(
    semantics.node,
    writer.finish([...summary.map((sentence) => comment(sentence, '  ')), ...strays, block].join('\n')),
  );
}

/** The user chose a number of chunks, so the variable is explained in those terms. */
function describeChunkSize(plan: SplitPlan): string {
  const { chunks, chunkSize } = plan;
  const half = Math.floor(chunkSize / 2);
  const advice =
    half > 0 ? ` If one spills, lower it: ${half} gives ${counted(Math.ceil(bucketCount(plan) / half), 'chunk')}.` : '';
  return `Gives ${counted(chunks, 'chunk')}.${advice}`;
}
