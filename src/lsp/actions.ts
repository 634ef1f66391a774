import { CodeActionKind, type CodeAction, type CodeActionParams } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { SPLIT_TITLE } from '../format/chunks';
import { withQuotes } from '../format/plain-text';
import {
  APPLY_EDIT_COMMAND,
  REVIEW_COMMAND,
  REWRITE_COMMAND,
  SPLIT_COMMAND,
  TURN_OFF_COMMAND,
  type RuleToTurnOff,
} from '../protocol/requests';
import type { RewriteOffer } from '../service/rewrites';
import type { Edit } from '../syntax/edit';
import {
  diagnosticsShowing,
  FIX_ALL_KIND,
  FIX_ALL_TITLE,
  isBestAmong,
  reasonsOf,
  titleAmong,
  turnOffTitle,
} from './action-parts';
import { answer } from './answers';
import { DIAGNOSTIC_SOURCE } from './diagnostics';
import { offsetsOf, placeOf, type OpenFile } from './documents';
import { editorRewriteOf } from './rewrites';

const EXPLAIN_TITLE = 'Explain why this join cannot run in chunks';

export async function codeActionsOf(open: OpenFile, params: CodeActionParams): Promise<CodeAction[]> {
  const { document, file } = open;
  const { only, diagnostics } = params.context;
  if (only?.some((kind) => FIX_ALL_KIND.startsWith(kind))) {
    const all = await answer(() => fixAllActions(open));
    return all.problem === undefined ? all.result : [];
  }
  const range = offsetsOf(document, params.range);
  const { offers, refusals } = file.rewrites({ range, isAtCursor: true });
  const wantsFixes = only?.includes(CodeActionKind.QuickFix) ?? true;
  const rewrites = offers.map((offer): CodeAction => {
    const { findings } = offer;
    const action = rewriteAction(document, offer, titleAmong(offers, offer, document));
    if (findings.length === 0 || (!wantsFixes && offer.isMajor)) return { ...action, kind: CodeActionKind.RefactorRewrite };
    // One key applies a preferred fix, so the fix must either keep the result or open a preview.
    const isPreferred = isBestAmong(offers, offer) && (offer.isMajor || offer.assumes.length === 0);
    return { ...action, diagnostics: diagnosticsShowing(diagnostics, findings), isPreferred };
  });
  // VS Code greys out a disabled action without its reason, and leaves it out of the quick fixes altogether.
  const disabled = reasonsOf(refusals).map((reason) => ({
    title: `Cannot rewrite: ${reason}`,
    kind: CodeActionKind.RefactorRewrite,
    disabled: { reason },
  }));
  const silences = file.silencesAt(range);
  const ignoring = silences.map(({ title, edit, finding }) => ({
    ...editAction(document, title, edit),
    diagnostics: diagnosticsShowing(diagnostics, [finding]),
  }));
  const turningOff = [...new Set(silences.map(({ finding }) => finding))].map((finding) => ({
    ...turnOffAction({ rule: finding.rule, uri: document.uri, configFile: file.configFile }),
    diagnostics: diagnosticsShowing(diagnostics, [finding]),
  }));
  return [...rewrites, ...splitActions(open, params, wantsFixes), ...disabled, ...ignoring, ...turningOff];
}

function turnOffAction(target: RuleToTurnOff): CodeAction {
  const title = turnOffTitle(target.rule);
  return { title, kind: CodeActionKind.QuickFix, command: { title, command: TURN_OFF_COMMAND, arguments: [target] } };
}

/** Only a small fix that keeps the result is applied without a preview. */
function rewriteAction(document: TextDocument, offer: RewriteOffer, label: string): CodeAction {
  const { name, edit, assumes, isMajor } = offer;
  if (edit && !isMajor && assumes.length === 0) return editAction(document, label, edit);
  const title = `${label}${assumes.length > 0 ? ' (review)' : ''}…`;
  const rewrite = editorRewriteOf(document, offer);
  const command = edit
    ? { title, command: REVIEW_COMMAND, arguments: [rewrite] }
    : { title, command: REWRITE_COMMAND, arguments: [{ ...rewrite.site, name }] };
  return { title, kind: CodeActionKind.QuickFix, command };
}

function fixAllActions({ document, file }: OpenFile): CodeAction[] {
  const fixed = file.safeFixes();
  return fixed ? [{ ...editAction(document, FIX_ALL_TITLE, fixed.edit), kind: FIX_ALL_KIND }] : [];
}

/** Wraps the edit in a command, because VS Code's client drops the document version from an action's own edit. */
function editAction(document: TextDocument, title: string, edit: Edit): CodeAction {
  const command = { title, command: APPLY_EDIT_COMMAND, arguments: [placeOf(document, edit), edit.text] };
  return { title, kind: CodeActionKind.QuickFix, command };
}

/** The split is a quick fix on a join that has a finding, and a refactoring on any other join. */
function splitActions({ document, file }: OpenFile, { range, context }: CodeActionParams, wantsFixes: boolean): CodeAction[] {
  const offer = file.splits.offerAt(offsetsOf(document, range), { isAtCursor: true });
  if (!offer) return [];
  const diagnostics = context.diagnostics.filter(
    ({ source, code }) => source === DIAGNOSTIC_SOURCE && offer.fixes.includes(String(code)),
  );
  const common =
    diagnostics.length > 0 && wantsFixes
      ? { kind: CodeActionKind.QuickFix, diagnostics }
      : { kind: CodeActionKind.RefactorRewrite };
  const command = { title: SPLIT_TITLE, command: SPLIT_COMMAND, arguments: [placeOf(document, offer.offset)] };
  const title = offer.advice ? `Split join into ${offer.advice.chunks} chunks, sized from its last run` : SPLIT_TITLE;
  if (!offer.refusal) return [{ ...common, title, command }];

  const reason = withQuotes(offer.refusal);
  const disabled = { ...common, title: `${SPLIT_TITLE}: ${reason}`, disabled: { reason } };
  return [disabled, ...('diagnostics' in common ? [{ ...common, title: EXPLAIN_TITLE, command }] : [])];
}
