import { lineEndOf } from '../../../format/lines';
import { edited, merged, replacing, type Edit } from '../../../syntax/edit';
import { contains, textOf } from '../../../syntax/range';
import { readScript, tokensIn, type Script } from '../../../semantics/script';
import { sqlxBlock } from '../../../syntax/template/model';
import type { SplitPlan } from '../plan';
import { refuse } from '../../refusal';

/**
 * In a SQLX table, all but the script's last query goes into `pre_operations`, and that query becomes the body.
 * Dataform runs both as one script, in which a temporary table outlives its block.
 */
export function intoPreOperations(script: Script, { writer, clock }: SplitPlan, edit: Edit): Edit {
  const written = readScript(edit.text);
  const [block] = written.statements;
  const [last, before] = (block?.kind === 'compound' ? (block.bodies[0]?.statements ?? []) : []).toReversed();
  if (!block || !last || !before)
    refuse(
      'template',
      'The generated script for this model could not be parsed, so it is not offered. Split the compiled SQL instead.',
    );
  if (tokensIn(written, last).some((token) => textOf(edit.text, token) === clock.variable))
    refuse(
      'template',
      'The rest of this query uses the current time, which could differ from the time that `pre_operations` uses. Declare the time as a variable in `pre_operations`, and use that variable.',
    );

  const lineEnd = lineEndOf(script.text);
  const tail = { start: before.end, end: edit.text.length };
  const comments = written.comments
    .filter((comment) => contains(tail, comment) && !contains(last, comment))
    .map((comment) => `${textOf(edit.text, comment)}\n`);
  const operations = writer.indent(edited(edit.text, [replacing(tail, writer.sql`;\nEND`)]));
  const margin = /[ \t]*$/.exec(edit.text.slice(0, last.start))?.[0] ?? '';
  const body = comments.join('') + writer.outdent(textOf(edit.text, last), margin);
  const existing = sqlxBlock(script, 'pre_operations');
  // A line of three dashes separates two operations.
  const edits = existing
    ? [
        replacing(
          { start: existing.end - 1, end: existing.end - 1 },
          `${script.text[existing.end - 2] === '\n' ? '' : '\n'}---\n${operations}\n`,
        ),
        replacing(edit, body),
      ]
    : [replacing(edit, `pre_operations {\n${operations}\n}\n\n${body}`)];
  return merged(
    script.text,
    edits.map((each) => ({ ...each, text: each.text.replace(/(?<!\r)\n/g, lineEnd) })),
  );
}
