import { MarkupKind, type ClientCapabilities } from 'vscode-languageserver/node';

/** The optional parts of the protocol that an editor has. */
export interface EditorSupport {
  versionedEdits: boolean;
  creatingFiles: boolean;
  changeAnnotations: boolean;
  resolvingEdits: boolean;
  applyingEdits: boolean;
  disabledActions: boolean;
  diagnosticLinks: boolean;
  hoverFormat: MarkupKind;
  askingForSettings: boolean;
  watchingFiles: boolean;
  workspaceFolders: boolean;
}

export function supportOf({ workspace, textDocument }: ClientCapabilities): EditorSupport {
  const [edits, actions] = [workspace?.workspaceEdit, textDocument?.codeAction];
  const creatingFiles = edits?.resourceOperations?.includes('create') ?? false;
  return {
    // Files are created only in `documentChanges`, which Neovim applies without saying so.
    versionedEdits: creatingFiles || edits?.documentChanges === true,
    creatingFiles,
    changeAnnotations: Boolean(edits?.changeAnnotationSupport),
    resolvingEdits: Boolean(actions?.dataSupport && actions.resolveSupport?.properties.includes('edit')),
    applyingEdits: Boolean(workspace?.applyEdit),
    disabledActions: Boolean(actions?.disabledSupport),
    diagnosticLinks: Boolean(textDocument?.publishDiagnostics?.codeDescriptionSupport),
    hoverFormat: textDocument?.hover?.contentFormat?.includes(MarkupKind.Markdown) ? MarkupKind.Markdown : MarkupKind.PlainText,
    askingForSettings: Boolean(workspace?.configuration),
    watchingFiles: Boolean(workspace?.didChangeWatchedFiles?.dynamicRegistration),
    workspaceFolders: Boolean(workspace?.workspaceFolders),
  };
}
