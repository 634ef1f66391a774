import { CodeActionKind, type CodeAction, type CodeActionParams } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { SPLIT_COMMAND } from '../protocol/requests';
import { expensiveJoin } from '../rules/joins/expensive-join';
import { adviceFor, SPILL_RULE, type LastRun } from '../service/last-run';
import { splitOfferAt } from '../service/splits';
import { Refusal } from '../rewrites/refusal';
import { DIAGNOSTIC_SOURCE } from './diagnostics';
import { offsetsOf, placeOf, type DocumentRange } from './documents';
import type { Session } from './session';
import { splitTargetAt } from './splits';

const SPLIT_TITLE = 'Split join into a range-partitioned script';
const EXPLAIN_TITLE = 'Explain why this join cannot run in chunks';

/** Quick fixes on a marked join, and refactorings on any other.  */
export function splitActions(
  session: Session,
  document: TextDocument,
  { range, context }: CodeActionParams,
  lastRuns: LastRun[],
): CodeAction[] {
  const { documents } = session;
  const script = documents.scriptOf(document);
  const offer = splitOfferAt(script, offsetsOf(document, range));
  if (!offer) return [];
  const { model } = documents.projectContexts.get(document) ?? {};
  const atJoin = { start: offer.offset, end: offer.offset };
  if (model?.tool === 'dbt') offer.refusal = refusalOfModel(session, { document, script, range: atJoin });

  const diagnostics = context.diagnostics.filter(
    ({ source, code }) => source === DIAGNOSTIC_SOURCE && (code === expensiveJoin.name || code === SPILL_RULE),
  );
  const wantsFixes = context.only?.includes(CodeActionKind.QuickFix) ?? true;
  const common =
    diagnostics.length > 0 && wantsFixes
      ? { kind: CodeActionKind.QuickFix, diagnostics }
      : { kind: CodeActionKind.RefactorRewrite };
  const place = placeOf(document, atJoin);
  const command = { title: SPLIT_TITLE, command: SPLIT_COMMAND, arguments: [place] };
  const chunks = adviceFor(lastRuns, offer.offset)?.chunks;
  const title = chunks ? `Split join into ${chunks} chunks, sized from its last run` : SPLIT_TITLE;
  if (!offer.refusal) return [{ ...common, title, command }];

  // VS Code greys out a disabled action without its reason, and leaves it out of the quick fixes altogether.
  const disabled = { ...common, title: `${SPLIT_TITLE}: ${offer.refusal}`, disabled: { reason: offer.refusal } };
  return [disabled, ...('diagnostics' in common ? [{ ...common, title: EXPLAIN_TITLE, command }] : [])];
}

/** A dbt model's join is split in its compiled SQL, so that decides. */
function refusalOfModel(session: Session, selection: DocumentRange): string | undefined {
  try {
    const { script, range } = splitTargetAt(session, selection);
    return range && splitOfferAt(script, range)?.refusal;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}
