import type { Input } from '../../../semantics/scope/model';
import { labelOf } from '../../../semantics/statement-index';
import { replacing, type Edit } from '../../../syntax/edit';
import { quoteName } from '../../../syntax/quoting';
import { restoredValue } from '../arrays/guards';
import type { SplitPlan } from '../plan';
import { stageOfInput } from '../stage/stages';
import { partitionClause, type LoopNames } from './buckets';

/** The part of a partitioned table that a chunk reads in an input's place. */
export interface Part {
  table: string;
  /** The script's own columns. */
  hidden: string[];
  where: string;
}

/** The SQL that puts staged rows into buckets, if staging itself cannot. */
export interface Bucketing {
  declarations?: string[];
  statements: string[];
  parts: Map<Input, Part>;
  /** Further edits to the query of a chunk. */
  loopEdits?: Edit[];
  /** Runs in the loop, before each chunk. */
  beforeChunk?: string;
}

/** Edits that make the user's expressions over an input read its staged table instead, with no alias. */
export function editsOverStage({ block, staging, writer, clock }: SplitPlan, input: Input): Edit[] {
  const { guards, pseudoColumns } = stageOfInput(staging, input);
  const columns = block.certainUsesOf(input);
  return [
    ...clock.edits,
    ...columns.map(({ path, name }) => {
      const guard = guards.find(({ column }) => column.toLowerCase() === name.key);
      const text = guard ? restoredValue(writer, guard) : (pseudoColumns.get(name.key) ?? quoteName(name.value));
      return replacing({ start: path.start, end: name.end }, text);
    }),
  ];
}

export function partitionedCopy(plan: SplitPlan, names: LoopNames, input: Input, query: string): { table: string; text: string } {
  const table = plan.writer.name(`${labelOf(input) ?? 'input'}_buckets`);
  return { table, text: plan.writer.sql`CREATE OR REPLACE TEMP TABLE ${table}\n${partitionClause(plan, names)} AS\n${query};` };
}
