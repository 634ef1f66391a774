import type { Script } from '../../semantics/script';
import { edited, replacing } from '../../syntax/edit';
import { isGeneratedName, unusedPrefix } from '../../syntax/generated';
import { variablesIn } from '../dry-run/inliner';
import { withNumberedColumns } from '../set-up';
import type { SplitLoop } from './loop';

/** The query of the first chunk at a size. */
export function chunkSql({ text }: Script, { insert, chunk, names }: SplitLoop, size: number): string {
  const values = new Map([
    [names.start, '0'],
    [names.size, String(size)],
  ]);
  const edits = variablesIn(chunk, insert).flatMap(({ name }) =>
    values.has(name.key) ? replacing(name, values.get(name.key) ?? '') : [],
  );
  return edited(text, edits, chunk);
}

/** Returns a statement that writes one chunk to a temporary table instead of the destination. */
export function trialSql(script: Script, loop: SplitLoop, size: number, columnCount = 0): string {
  const head = `CREATE OR REPLACE TEMP TABLE ${unusedPrefix(script.text)}trial AS\n`;
  const chunk = chunkSql(script, loop, size);
  const { statement } = loop.insert;
  const hasNames = statement.kind === 'insert' && isGeneratedName(statement.target.parts.at(-1) ?? '');
  return head + (hasNames ? chunk : withNumberedColumns(chunk, columnCount));
}
