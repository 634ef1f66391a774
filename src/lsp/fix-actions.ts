import { CodeActionKind, type CodeAction, type CodeActionParams } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { APPLY_EDIT_COMMAND, REVIEW_COMMAND } from '../protocol/requests';
import { silencingEdit } from '../rules/silence';
import type { Finding } from '../service/findings';
import { fixOf, withSafeFixes } from '../service/fixes';
import { merged, narrowed, type Edit } from '../syntax/edit';
import { overlaps } from '../syntax/range';
import { DIAGNOSTIC_SOURCE } from './diagnostics';
import { offsetsOf, placeOf } from './documents';
import type { Session } from './session';

export const FIX_ALL_KIND = `${CodeActionKind.SourceFixAll}.bqopt`;

/** An edit as a command, since the client drops the version from an action's own edit. */
export function editAction(document: TextDocument, title: string, edit: Edit, review?: string): CodeAction {
  const command = review === undefined ? APPLY_EDIT_COMMAND : REVIEW_COMMAND;
  return {
    title,
    kind: CodeActionKind.QuickFix,
    command: { title, command, arguments: [placeOf(document, edit), edit.text, review ?? []].flat() },
  };
}

/** For the findings at a place: their fixes, and the comments that silence them. */
export function fixActions(
  { documents }: Session,
  document: TextDocument,
  { range, context }: CodeActionParams,
  findings: Finding[],
): { fixes: CodeAction[]; silences: CodeAction[] } {
  const script = documents.scriptOf(document);
  const here = findings.filter((finding) => overlaps(finding, offsetsOf(document, range)));
  const diagnosticsOf = ({ rule, message }: Finding): CodeAction['diagnostics'] =>
    context.diagnostics.filter((mark) => mark.source === DIAGNOSTIC_SOURCE && mark.code === rule && mark.message === message);
  const fixes = here.flatMap((finding) => {
    const fix = fixOf(script, finding);
    if (!fix) return [];
    const isSafe = fix.review === undefined;
    const action = editAction(
      document,
      isSafe ? fix.title : `${fix.title} (review)…`,
      merged(script.text, fix.edits),
      fix.review,
    );
    return { ...action, isPreferred: isSafe, diagnostics: diagnosticsOf(finding) };
  });
  const silences = [...new Map(here.map((finding) => [finding.rule, finding])).values()].flatMap((finding) =>
    [finding.start, undefined].flatMap((offset) => {
      const edit = silencingEdit(script, finding.rule, offset);
      const title = `Ignore ${finding.rule} ${offset === undefined ? 'in this file' : 'on this line'}`;
      return edit ? { ...editAction(document, title, edit), diagnostics: diagnosticsOf(finding) } : [];
    }),
  );
  return { fixes, silences };
}

export function fixAllAction(session: Session, document: TextDocument): CodeAction[] {
  const { text, count } = withSafeFixes(
    document.getText(),
    session.documents.catalogOf(document),
    session.oursAround(document)?.settings,
  );
  return count === 0
    ? []
    : [{ ...editAction(document, 'Apply all safe BigQuery fixes', narrowed(document.getText(), text)), kind: FIX_ALL_KIND }];
}
