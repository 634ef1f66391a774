import type { LanguageClient } from 'vscode-languageclient/node';
import { describeSafeFixes } from '../format/safe-fixes';
import { safeFixesRequest } from '../protocol/requests';
import { resultOf, withStatusBarProgress } from './client';
import { applyAt, placeOfCursor } from './documents';
import { inform } from './messages';

/** Applies the safe fixes of the active file as one undo step, and says which they were. */
export async function applySafeFixes(client: LanguageClient): Promise<void> {
  const place = placeOfCursor();
  const fixes = place && resultOf(await withStatusBarProgress('Finding safe fixes', client.sendRequest(safeFixesRequest, place)));
  if (!fixes) return;
  const { edit, titles, hasOtherFindings } = fixes;
  if (!edit || (await applyAt({ ...place, range: edit.range }, edit.newText)))
    inform(describeSafeFixes(titles, hasOtherFindings));
}
