import { ownModelOf } from '../semantics/models/own-model';
import type { Script } from '../semantics/script';
import type { Semantics } from '../semantics/semantics';
import { inserting, type Edit } from '../syntax/edit';
import { textOf, type Range } from '../syntax/range';
import { sqlxBlock } from '../syntax/template/model';
import type { Writer } from '../syntax/writer';

/** Dataform runs a table's `pre_operations` and its query as one script, so the query sees their temporary tables. */
export function takesPreOperations({ script }: Semantics): boolean {
  const model = ownModelOf(script);
  return model?.tool === 'dataform' && /^(table|incremental)$/.test(model.config.materialized ?? '');
}

/** Adds statements before those of a `pre_operations` block. The dashes would make a comment of SQL that follows on their line. */
export function addingFirstOperation({ text }: Script, writer: Writer, block: Range, statements: string): Edit {
  const start = text.indexOf('{', block.start) + 1;
  const isLineEnd = /^[ \t]*[\r\n]/.test(text.slice(start, block.end));
  return inserting(start, `\n${writer.indent(`${statements}\n---`)}${isLineEnd ? '' : '\n '}`);
}

/** Adds statements after those that a SQLX model has. */
export function addingPreOperation(script: Script, writer: Writer, statements: string): Edit {
  const block = sqlxBlock(script, 'pre_operations');
  if (!block) {
    const { end = 0 } = sqlxBlock(script, 'config') ?? {};
    return inserting(end, `\n\npre_operations {\n${writer.indent(statements)}\n}`);
  }
  const end = block.start + textOf(script.text, block).slice(0, -1).trimEnd().length;
  // A line of three dashes separates two operations.
  return inserting(end, `\n${writer.indent(`---\n${statements}`)}`);
}
