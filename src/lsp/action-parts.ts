import { CodeActionKind, type Diagnostic } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { withQuotes } from '../format/plain-text';
import type { Finding } from '../service/findings';
import type { RewriteOffer, RewriteRefusal } from '../service/rewrites';
import { DIAGNOSTIC_SOURCE, messageOf } from './diagnostics';

/** What the code actions of the extension and those of other editors have in common. */

export const FIX_ALL_KIND = `${CodeActionKind.SourceFixAll}.bqopt`;
export const ACTION_KINDS = [CodeActionKind.QuickFix, CodeActionKind.RefactorRewrite, FIX_ALL_KIND];
export const FIX_ALL_TITLE = 'Apply all safe BigQuery fixes';

export function turnOffTitle(rule: string): string {
  return `Turn off ${rule} for this project`;
}

/** Returns the editor's diagnostics that show any of these findings. */
export function diagnosticsShowing(diagnostics: Diagnostic[], findings: Finding[]): Diagnostic[] {
  return diagnostics.filter(
    ({ source, code, message }) =>
      source === DIAGNOSTIC_SOURCE && findings.some((finding) => code === finding.rule && message === messageOf(finding)),
  );
}

/** Returns the offer's title. It names the line if the same rewrite is also offered elsewhere. */
export function titleAmong(offers: RewriteOffer[], { name, title, offset }: RewriteOffer, document: TextDocument): string {
  const hasTwin = offers.some((other) => other.name === name && other.offset !== offset);
  return hasTwin ? `${title} on line ${document.positionAt(offset).line + 1}` : title;
}

/** Whether it is the first offer for one of its findings. */
export function isBestAmong(offers: RewriteOffer[], offer: RewriteOffer): boolean {
  return offer.findings.some((finding) => offers.find((other) => other.findings.includes(finding)) === offer);
}

/** Returns each reason once, because several rewrites may refuse the same SQL. The split has an action for its own reason. */
export function reasonsOf(refusals: RewriteRefusal[]): string[] {
  return [...new Set(refusals.filter(({ name }) => name !== 'split').map(({ message }) => withQuotes(message)))];
}
