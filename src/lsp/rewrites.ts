import type { TextDocument } from 'vscode-languageserver-textdocument';
import type { EditorRewrite, RewritePlace } from '../protocol/requests';
import type { RewriteOffer } from '../service/rewrites';
import { reasonsOf } from './action-parts';
import { placeOf, type Documents } from './documents';

export function rewritesAt(
  { document, file, range }: ReturnType<Documents['at']>,
  { name, types, isSkewed }: RewritePlace,
): { offers: EditorRewrite[]; reasons: string[] } {
  const { offers, refusals } = file.rewrites({ range, name, types, isSkewed, withSplit: true });
  return { offers: offers.map((offer) => ({ ...editorRewriteOf(document, offer), types })), reasons: reasonsOf(refusals) };
}

export function editorRewriteOf(document: TextDocument, offer: RewriteOffer): EditorRewrite {
  const { name, title, assumes, benefit, offset, edit, newFile, question } = offer;
  const outline = { name, title, assumes, benefit, site: placeOf(document, offset) };
  return edit ? { ...outline, place: placeOf(document, edit), text: edit.text, newFile } : { ...outline, question };
}
