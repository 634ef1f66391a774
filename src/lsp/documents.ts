import { fileURLToPath } from 'node:url';
import { TextDocuments, type Range as EditorRange } from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { InputError } from '../format/input-error';
import type { DocumentPlace } from '../protocol/requests';
import type { Optimizer } from '../service/optimizer';
import type { SqlFile } from '../service/sql-file';
import type { Range } from '../syntax/range';

/** The editor's document, which counts in lines, and the optimizer's file, which counts in offsets. */
export interface OpenFile {
  document: TextDocument;
  file: SqlFile;
}

/** Keeps the optimizer's open files the same as the editor's. */
export class Documents extends TextDocuments<TextDocument> {
  /** By URI. */
  readonly open = new Map<string, OpenFile>();

  constructor(optimizer: Optimizer) {
    super(TextDocument);
    this.onDidOpen(({ document }) => {
      this.open.set(document.uri, { document, file: optimizer.open(document.getText(), pathOf(document)) });
    });
    this.onDidChangeContent(({ document }) => this.require(document.uri).file.update(document.getText()));
    this.onDidClose(({ document: { uri } }) => {
      optimizer.close(this.require(uri).file);
      this.open.delete(uri);
    });
  }

  require(uri: string): OpenFile {
    const found = this.open.get(uri);
    if (!found) throw new InputError('This is not a SQL document. Set its language to SQL.');
    return found;
  }

  /** Throws an `InputError` if the document has changed since the place was taken. */
  at({ uri, version, range }: DocumentPlace): OpenFile & { range: Range } {
    const { document, file } = this.require(uri);
    if (document.version !== version) throw new InputError('The text changed in the meantime. Try again.');
    return { document, file, range: offsetsOf(document, range) };
  }
}

/** Returns undefined if the URI names no file on this machine, or is badly encoded. Its document is then checked like an unsaved one. */
export function pathOf({ uri }: { uri: string }): string | undefined {
  try {
    return fileURLToPath(uri);
  } catch {
    return undefined;
  }
}

export function offsetsOf(document: TextDocument, { start, end }: EditorRange): Range {
  return { start: document.offsetAt(start), end: document.offsetAt(end) };
}

/** An offset alone is an empty range. */
export function positionsOf(document: TextDocument, place: Range | number): EditorRange {
  const { start, end } = typeof place === 'number' ? { start: place, end: place } : place;
  return { start: document.positionAt(start), end: document.positionAt(end) };
}

export function placeOf(document: TextDocument, place: Range | number): DocumentPlace {
  return { uri: document.uri, version: document.version, range: positionsOf(document, place) };
}
