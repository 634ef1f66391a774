import type { IncrementalRun } from '../../semantics/models/own-model';
import { readScript } from '../../semantics/script';
import type { Semantics } from '../../semantics/semantics';
import { type Edit } from '../../syntax/edit';
import { contains, type Range } from '../../syntax/range';
import { incrementalRunText } from '../../syntax/template/incremental';
import { asLiteral } from '../../syntax/template/lists';
import { declaredBeforehand, sqlxBlock } from '../../syntax/template/model';
import type { Writer } from '../../syntax/writer';
import { addingFirstOperation, addingPreOperation } from '../pre-operations';
import { refuse } from '../refusal';
import { writerFor, type Proposal } from '../rewrite';
import { declaring } from '../variables';
import { editsUsing, type Value } from './values';

/** Dataform runs `pre_operations` and the query as one script, so the query can use a variable that is declared there. */
export function inDataform(semantics: Semantics, run: IncrementalRun, values: Value[], column: string): Proposal {
  const [writer, runWriter] = [writerFor(semantics), writerFor(run.semantics)];
  const declarations: string[] = [];
  const edits = values.flatMap((value) => {
    const part = value.place;
    const [first, last] = [part.start, part.end - 1].map((start) =>
      run.branches.find((branch) => contains(branch, { start, end: start + 1 })),
    );
    if (first !== last || (!first && value.parts.some((each) => run.branches.some((branch) => contains(branch, each)))))
      refuse('template', 'Only part of the subquery is inside a `when(…)`, so the subquery cannot be moved.');
    return editsUsing(run.semantics, first ? runWriter : writer, value, column, (expression, hint) => {
      const name = writer.name(hint);
      const declaration = `${declaring(writer, name, expression)};`;
      declarations.push(first ? `\${when(incremental(), ${asLiteral(declaration)})}` : declaration);
      return name;
    }).map((edit) => (first ? { ...edit, text: asLiteral(edit.text).slice(1, -1) } : edit));
  });
  const { edit, assumes } = addingOperations(semantics, writer, declarations.join('\n'), values);
  return { title: "Declare the subquery's value in pre_operations", edits: [edit, ...edits], assumes, editsTemplates: true };
}

/** A `DECLARE` must come before every other kind of statement. */
function addingOperations(
  semantics: Semantics,
  writer: Writer,
  operations: string,
  values: Value[],
): { edit: Edit; assumes: string[] } {
  const { script } = semantics;
  const block = sqlxBlock(script, 'pre_operations');
  const last = { edit: addingPreOperation(script, writer, operations), assumes: [] };
  if (!block) return last;
  const body: Range = { start: script.text.indexOf('{', block.start) + 1, end: block.end - 1 };
  const existing = incrementalRunText(semantics.textOf(body)).text.replace(/^\s*---\s*$/gm, ';');
  if (readScript(existing).statements.every(({ kind }) => kind === 'declare')) return last;
  const declared = declaredBeforehand(script);
  const usesVariable = values
    .flatMap(({ parts }) => parts.flatMap((part) => semantics.textOf(part).toLowerCase().split(/\W+/)))
    .some((word) => declared.includes(word));
  if (usesVariable || /\b(INSERT|UPDATE|DELETE|MERGE|TRUNCATE|CREATE|CALL|EXECUTE)\b/i.test(existing))
    refuse(
      'statement-kind',
      'The subquery may depend on `pre_operations`, and a `DECLARE` must come first. Declare a variable there, and `SET` it at the end.',
    );
  return {
    edit: addingFirstOperation(script, writer, block, operations),
    assumes: ['The other `pre_operations` do not change what the subquery reads. The subquery now runs before them.'],
  };
}
