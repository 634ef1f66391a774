import * as vscode from 'vscode';
import type { DocumentPlace, NewFile } from '../protocol/requests';
import { warn } from './messages';

export const PREVIEW_SCHEME_PREFIX = 'bqopt-';
export const TEXT_CHANGED = 'The file has changed since this fix was prepared, so nothing was applied. Try again.';

export function rangeOf({ start, end }: DocumentPlace['range']): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export function documentAt({ uri }: DocumentPlace): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri);
}

/** Replaces a range, and creates `newFile` in the same folder, as one undo step. It does nothing if the document has changed. */
export async function applyAt(place: DocumentPlace, text: string, newFile?: NewFile): Promise<boolean> {
  const document = documentAt(place);
  const edit = new vscode.WorkspaceEdit();
  if (newFile) {
    const uri = vscode.Uri.joinPath(vscode.Uri.parse(place.uri), '..', newFile.name);
    if (await vscode.workspace.fs.stat(uri).then(Boolean, () => false)) {
      warn(`${newFile.name} already exists, so nothing was applied. Try again.`);
      return false;
    }
    // The file is created first, so that the document stays unchanged if that fails.
    edit.createFile(uri, { contents: Buffer.from(newFile.text) });
  }
  if (document) edit.replace(document.uri, rangeOf(place.range), text);
  const isCurrent = document?.version === place.version;
  const isApplied = isCurrent && (await vscode.workspace.applyEdit(edit));
  if (!isApplied) warn(isCurrent && newFile ? `${newFile.name} cannot be created, so nothing was applied.` : TEXT_CHANGED);
  return isApplied;
}

/** Shows a document in the column that already shows it, or else in `column`. The default column hides no panel. */
export function reveal(
  document: vscode.TextDocument,
  selection?: vscode.Range,
  column = columnWithoutPanel(),
): Thenable<vscode.TextEditor> {
  const visible = vscode.window.visibleTextEditors.find((editor) => editor.document === document);
  return vscode.window.showTextDocument(document, {
    viewColumn: visible?.viewColumn ?? column,
    selection,
    preview: false,
  });
}

/** This is not always the first column: a plan that was opened in an empty window is there. */
function columnWithoutPanel(): vscode.ViewColumn {
  const free = vscode.window.tabGroups.all.filter(({ activeTab }) => !(activeTab?.input instanceof vscode.TabInputWebview));
  const [first] = free.sort((one, other) => one.viewColumn - other.viewColumn);
  return first?.viewColumn ?? vscode.ViewColumn.Beside;
}

/** Prefers an existing column next to the active one, because a third column would leave too little room for a diff. */
export function columnBeside(): vscode.ViewColumn {
  const { all, activeTabGroup } = vscode.window.tabGroups;
  const { viewColumn: active } = activeTabGroup;
  const columns = all.map(({ viewColumn }) => viewColumn).sort((first, second) => second - first);
  return (columns[0] === active ? columns[1] : undefined) ?? vscode.ViewColumn.Beside;
}

/** `line` starts at 1. A report or a message can be older than its file, so this tells the user if the file is gone. */
export async function showLine(uri: string, line: number): Promise<vscode.TextEditor | undefined> {
  const file = vscode.Uri.parse(uri);
  const document = await findDocument(file);
  if (document) return reveal(document, new vscode.Range(line - 1, 0, line - 1, 0));
  warn(`Cannot open ${file.fsPath}. It may have been moved or deleted.`);
  return undefined;
}

/** Loads a document without showing it. Returns nothing if it no longer exists. */
export async function findDocument(uri: vscode.Uri): Promise<vscode.TextDocument | undefined> {
  const find = (): vscode.TextDocument | undefined =>
    vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
  if (!find()) await loadOpenFiles();
  // Opening an untitled file that was closed would create an empty one.
  if (uri.scheme === 'untitled') return find();
  return find() ?? vscode.workspace.openTextDocument(uri).then(undefined, () => undefined);
}

/** Returns nothing, and tells the user why, if no file is active. */
export function placeOfCursor(): DocumentPlace | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || editor.document.uri.scheme.startsWith(PREVIEW_SCHEME_PREFIX)) {
    warn(editor ? 'This is a preview. Apply or discard it first.' : 'Open a SQL file first.');
    return undefined;
  }
  return placeOf(editor.document, editor.selection);
}

export function placeOf({ uri, version }: vscode.TextDocument, { start, end }: vscode.Range): DocumentPlace {
  const plain = ({ line, character }: vscode.Position): DocumentPlace['range']['start'] => ({ line, character });
  return { uri: uri.toString(), version, range: { start: plain(start), end: plain(end) } };
}

/** Opens SQL in an untitled editor. One that has this text already is reused, because each new one asks to be saved. */
export async function openSql(content: string): Promise<vscode.TextEditor> {
  const copy =
    vscode.workspace.textDocuments.find((document) => document.isUntitled && document.getText() === content) ??
    (await vscode.workspace.openTextDocument({ language: 'sql', content }));
  return reveal(copy);
}

/** After a reload, VS Code loads a tab's file only when the tab is shown. Until then the server does not know that file. */
export async function loadOpenFiles(): Promise<void> {
  const inputs = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs).map(({ input }) => input);
  await Promise.allSettled(
    inputs.filter((input) => input instanceof vscode.TabInputText).map(async ({ uri }) => vscode.workspace.openTextDocument(uri)),
  );
}
