import { CodeActionKind, type CodeAction, type CodeActionParams } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { APPLY_EDIT_COMMAND, REVIEW_COMMAND, SPLIT_COMMAND } from '../protocol/requests';
import type { Remedy } from '../service/sql-file';
import type { Edit } from '../syntax/edit';
import { answer } from './answers';
import { DIAGNOSTIC_SOURCE } from './diagnostics';
import { offsetsOf, placeOf, type OpenFile } from './documents';

export const FIX_ALL_KIND = `${CodeActionKind.SourceFixAll}.bqopt`;
const SPLIT_TITLE = 'Split join into a range-partitioned script';
const EXPLAIN_TITLE = 'Explain why this join cannot run in chunks';

export async function codeActionsOf(open: OpenFile, params: CodeActionParams): Promise<CodeAction[]> {
  const { document, file } = open;
  const { only, diagnostics } = params.context;
  if (only?.some((kind) => FIX_ALL_KIND.startsWith(kind))) {
    const all = await answer(() => fixAllActions(open));
    return all.problem === undefined ? all.result : [];
  }
  const actionOf = ({ title, edit, assumes, finding }: Remedy): CodeAction => ({
    ...editAction(document, assumes.length > 0 ? `${title} (review)…` : title, edit, assumes),
    diagnostics: diagnostics.filter(
      ({ source, code, message }) => source === DIAGNOSTIC_SOURCE && code === finding.rule && message === finding.message,
    ),
  });
  const { fixes, silences } = file.remediesAt(offsetsOf(document, params.range));
  return [
    ...fixes.map((fix) => ({ ...actionOf(fix), isPreferred: fix.assumes.length === 0 })),
    ...splitActions(open, params),
    ...silences.map(actionOf),
  ];
}

function fixAllActions({ document, file }: OpenFile): CodeAction[] {
  const fixed = file.safeFixes();
  return fixed ? [{ ...editAction(document, 'Apply all safe BigQuery fixes', fixed.edit, []), kind: FIX_ALL_KIND }] : [];
}

/** An edit as a command, since the client drops the version from an action's own edit. */
function editAction(document: TextDocument, title: string, edit: Edit, assumes: string[]): CodeAction {
  const given = [placeOf(document, edit), edit.text];
  const command =
    assumes.length > 0
      ? { title, command: REVIEW_COMMAND, arguments: [...given, assumes.join(' ')] }
      : { title, command: APPLY_EDIT_COMMAND, arguments: given };
  return { title, kind: CodeActionKind.QuickFix, command };
}

/** Quick fixes on a marked join, and refactorings on any other. */
function splitActions({ document, file }: OpenFile, { range, context }: CodeActionParams): CodeAction[] {
  const offer = file.splits.offerAt(offsetsOf(document, range));
  if (!offer) return [];
  const diagnostics = context.diagnostics.filter(
    ({ source, code }) => source === DIAGNOSTIC_SOURCE && offer.fixes.includes(String(code)),
  );
  const wantsFixes = context.only?.includes(CodeActionKind.QuickFix) ?? true;
  const common =
    diagnostics.length > 0 && wantsFixes
      ? { kind: CodeActionKind.QuickFix, diagnostics }
      : { kind: CodeActionKind.RefactorRewrite };
  const command = { title: SPLIT_TITLE, command: SPLIT_COMMAND, arguments: [placeOf(document, offer.offset)] };
  const title = offer.advice ? `Split join into ${offer.advice.chunks} chunks, sized from its last run` : SPLIT_TITLE;
  if (!offer.refusal) return [{ ...common, title, command }];

  // VS Code greys out a disabled action without its reason, and leaves it out of the quick fixes altogether.
  const disabled = { ...common, title: `${SPLIT_TITLE}: ${offer.refusal}`, disabled: { reason: offer.refusal } };
  return [disabled, ...('diagnostics' in common ? [{ ...common, title: EXPLAIN_TITLE, command }] : [])];
}
