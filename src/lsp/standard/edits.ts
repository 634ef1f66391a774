import { existsSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { WorkspaceEdit } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { InputError } from '../../format/input-error';
import { withQuotes } from '../../format/plain-text';
import type { NewFile } from '../../protocol/requests';
import type { Edit } from '../../syntax/edit';
import { pathOf, positionsOf } from '../documents';
import type { EditorSupport } from './support';

const REVIEW_ANNOTATION = 'review';
const START = { line: 0, character: 0 };

/** What a code action does to its document. */
export interface Change {
  edit: Edit;
  newFile?: NewFile;
  /** What the user should read before the change is applied. */
  review?: { label: string; description: string };
}

/** Returns the change for the document's current version, in the safest form that the editor supports. */
export function workspaceEditOf(
  document: TextDocument,
  { edit, newFile, review }: Change,
  support: EditorSupport,
): WorkspaceEdit {
  const { uri, version } = document;
  const textEdit = { range: positionsOf(document, edit), newText: edit.text };
  if (!support.versionedEdits) return { changes: { [uri]: [textEdit] } };

  const annotation =
    review && support.changeAnnotations
      ? { label: withQuotes(review.label), description: withQuotes(review.description) }
      : undefined;
  const annotated = annotation && { annotationId: REVIEW_ANNOTATION };
  const creating = ({ name, text }: NewFile): NonNullable<WorkspaceEdit['documentChanges']> => {
    const file = path.join(path.dirname(pathOf(document) ?? ''), name);
    // Some editors empty a file that they are asked to create.
    if (existsSync(file)) throw new InputError(`${name} already exists, so nothing was changed.`);
    const created = pathToFileURL(file).href;
    return [
      { kind: 'create', uri: created, ...annotated },
      {
        textDocument: { uri: created, version: null },
        edits: [{ range: { start: START, end: START }, newText: text, ...annotated }],
      },
    ];
  };
  return {
    // The new file comes first, so that the document stays as it is if the file cannot be made.
    documentChanges: [
      ...(newFile ? creating(newFile) : []),
      { textDocument: { uri, version }, edits: [{ ...textEdit, ...annotated }] },
    ],
    changeAnnotations: annotation && { [REVIEW_ANNOTATION]: { ...annotation, needsConfirmation: true } },
  };
}
