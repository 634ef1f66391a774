import { unitsIn, type Unit } from '../semantics/script';
import { hidesNothing, type Semantics } from '../semantics/semantics';
import { replacing, type Edit } from '../syntax/edit';
import type { Range } from '../syntax/range';
import type { Statement } from '../syntax/tree';
import type { Writer } from '../syntax/writer';
import { tagsIn } from './joins/templates';
import { refuse } from './refusal';
import { refuseUnendedNeighbour, variableAboutPrevious } from './split/analysis/neighbours';

/** What goes around a statement, each without its `;`. */
export interface Block {
  before?: string;
  declarations: string[];
  /** Edits to the statement's own text. */
  edits: Edit[];
  after?: string;
}

/** Refuses a statement that cannot have variables declared just before it. */
export function refuseWithoutBlock(semantics: Semantics): void {
  const { node } = semantics;
  if (node.kind === 'create-function')
    refuse('function-body', 'A function cannot declare a variable. Pass the value to it as an argument.');
  if (node.kind === 'compound')
    refuse('statement-kind', `No variable can be declared in the condition of \`${node.form}\`. Store the query's result first.`);
  if (semantics.all('parameter').some(({ name }) => name === undefined))
    refuse('positional-parameter', 'A positional parameter (`?`) cannot be moved. Use a named one, such as `@day`.');
  refuseUnendedNeighbour(semantics);
  const gaps = [
    { start: semantics.tokenAt(node.start, -1).end, end: node.start },
    { start: node.end, end: semantics.nextTokenStart(node.end) },
  ];
  if (gaps.flatMap((gap) => tagsIn(semantics, gap)).some((tag) => !hidesNothing(tag) && !/^\{\{-?\s*config\b/.test(tag)))
    refuse('template', 'A template may add text to this statement, so it is unknown where the statement begins or ends.');
  const variable = variableAboutPrevious(semantics, node);
  if (variable)
    refuse(
      'system-variable',
      `${semantics.quote(variable)} would describe a statement that the rewrite adds, not the one that it describes now.`,
    );
}

/**
 * Puts a statement in a block, which is allowed wherever a statement is. Its variables end with the block, so it can run
 * again in a loop or a session.
 */
export function inBlock(semantics: Semantics, writer: Writer, { before, declarations, edits, after }: Block): Edit {
  const { sql } = writer;
  const last = lastOfBlock(semantics);
  const range: Range = { start: semantics.node.start, end: last.end };
  const block = sql`BEGIN\n${writer.indent([...declarations, `\n${writer.copy(range, edits)};`].join(';\n'))}\nEND`;
  // A script's result is that of its last statement.
  const statements = [before ?? [], block, last.kind === 'query-statement' ? [] : (after ?? [])].flat();
  return replacing(range, writer.finish(statements.join(';\n\n')));
}

/** The block includes the following statements that read `@@row_count`, so that no added statement runs just before them. */
function lastOfBlock(semantics: Semantics): Statement {
  const { script, unit } = semantics;
  const parent = unit.ancestors.at(-1);
  const siblings = parent?.bodies.find(({ statements }) => statements.includes(unit.statement))?.statements ?? script.statements;
  const asks = ({ statement }: Unit): boolean => variableAboutPrevious(semantics, statement) !== undefined;
  let last = unit.statement;
  for (const next of siblings.slice(siblings.indexOf(last) + 1)) {
    if (!unitsIn(script, next).some(asks)) return last;
    last = next;
  }
  // After the end of a branch or a loop iteration, the next statement can be anywhere in the enclosing statement.
  const around = unitsIn(script, { start: unit.ancestors[0]?.start ?? last.end, end: script.text.length });
  if (around.some((other) => (other.statement.start < unit.statement.start || other.statement.start >= last.end) && asks(other)))
    refuse(
      'system-variable',
      '`@@row_count` or a job id may be read just after this block. Store it in a variable inside the block first.',
    );
  return last;
}
