import { CodeActionKind, type CodeAction, type CodeActionParams } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { SPLIT_COMMAND } from '../protocol/requests';
import { WITHIN_TITLE } from '../rules/joins/distance-comparison';
import { expensiveJoin } from '../rules/joins/expensive-join';
import { adviceFor, SPILL_RULE, type LastRun } from '../service/last-run';
import { splitOfferAt } from '../service/splits';
import { DIAGNOSTIC_SOURCE } from './diagnostics';
import { offsetsOf, placeOf } from './documents';
import { editAction } from './fix-actions';
import type { Session } from './session';

const SPLIT_TITLE = 'Split join into a range-partitioned script';
const EXPLAIN_TITLE = 'Explain why this join cannot run in chunks';

/** Quick fixes on a marked join, and refactorings on any other.  */
export function splitActions(
  { documents }: Session,
  document: TextDocument,
  { range, context }: CodeActionParams,
  lastRuns: LastRun[],
): CodeAction[] {
  const offer = splitOfferAt(documents.scriptOf(document), offsetsOf(document, range));
  if (!offer) return [];

  const diagnostics = context.diagnostics.filter(
    ({ source, code }) => source === DIAGNOSTIC_SOURCE && (code === expensiveJoin.name || code === SPILL_RULE),
  );
  const wantsFixes = context.only?.includes(CodeActionKind.QuickFix) ?? true;
  const common =
    diagnostics.length > 0 && wantsFixes
      ? { kind: CodeActionKind.QuickFix, diagnostics }
      : { kind: CodeActionKind.RefactorRewrite };
  const cures = offer.cures.map((edit): CodeAction => ({
    ...editAction(document, WITHIN_TITLE, edit),
    ...common,
    isPreferred: true,
  }));
  const place = placeOf(document, { start: offer.offset, end: offer.offset });
  const command = { title: SPLIT_TITLE, command: SPLIT_COMMAND, arguments: [place] };
  const chunks = adviceFor(lastRuns, offer.offset)?.chunks;
  const title = chunks ? `Split join into ${chunks} chunks, sized from its last run` : SPLIT_TITLE;
  if (!offer.refusal) return [...cures, { ...common, title, command }];

  // VS Code greys out a disabled action without its reason, and leaves it out of the quick fixes altogether.
  const disabled = { ...common, title: `${SPLIT_TITLE}: ${offer.refusal}`, disabled: { reason: offer.refusal } };
  return [...cures, disabled, ...('diagnostics' in common ? [{ ...common, title: EXPLAIN_TITLE, command }] : [])];
}
