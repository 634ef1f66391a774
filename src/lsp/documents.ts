import { TextDocuments, type Range as EditorRange } from 'vscode-languageserver/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { NO_TABLES, type Catalog } from '../catalog/metadata';
import { InputError } from '../format/input-error';
import type { DocumentPlace } from '../protocol/requests';
import type { Range } from '../syntax/range';
import { prepareForEdits, rereadScript } from '../semantics/reread';
import { readScript, type Script } from '../semantics/script';
import { catalogIn, NO_PROJECT, type ProjectContext } from '../project/projects';

/** A range in a document, with the document as it was read. */
export interface DocumentRange {
  document: TextDocument;
  script: Script;
  range: Range;
}

/** The open documents, each read at most once a version. */
export class Documents extends TextDocuments<TextDocument> {
  /** Absent until they have been read. */
  readonly projectContexts = new WeakMap<TextDocument, ProjectContext>();
  private tables: Catalog = NO_TABLES;
  private scripts = new WeakMap<TextDocument, { version: number; script: Script }>();

  constructor() {
    super(TextDocument);
  }

  get catalog(): Catalog {
    return this.tables;
  }

  set catalog(catalog: Catalog) {
    this.tables = catalog;
    this.scripts = new WeakMap();
  }

  catalogOf(document: TextDocument): Catalog {
    return catalogIn(this.projectContexts.get(document) ?? NO_PROJECT, this.tables);
  }

  useSurroundings(document: TextDocument, projectContext: ProjectContext): void {
    this.projectContexts.set(document, projectContext);
    this.scripts.delete(document);
  }

  /** The next edit takes this script apart, so work that waits on something needs one of its own. */
  scriptOf(document: TextDocument): Script {
    const cached = this.scripts.get(document);
    if (cached?.version === document.version) return cached.script;
    const [text, catalog] = [document.getText(), this.catalogOf(document)];
    const script = cached ? rereadScript(cached.script, text, catalog) : readScript(text, catalog);
    this.scripts.set(document, { version: document.version, script });
    setImmediate(prepareForEdits, script);
    return script;
  }

  require(uri: string): TextDocument {
    const document = this.get(uri);
    if (!document) throw new InputError('This is not a SQL document. Set its language to SQL.');
    return document;
  }

  /** Throws an `InputError` if the text is no longer what the place was taken from. */
  unchangedAt({ uri, version }: DocumentPlace): TextDocument {
    const document = this.require(uri);
    if (document.version !== version) throw new InputError('The text changed in the meantime. Try again.');
    return document;
  }

  /** The same, with a script of its own, for which the whole text is read. */
  at(place: DocumentPlace): DocumentRange {
    const document = this.unchangedAt(place);
    return {
      document,
      script: readScript(document.getText(), this.catalogOf(document)),
      range: offsetsOf(document, place.range),
    };
  }
}

export function offsetsOf(document: TextDocument, { start, end }: EditorRange): Range {
  return { start: document.offsetAt(start), end: document.offsetAt(end) };
}

export function positionsOf(document: TextDocument, { start, end }: Range): EditorRange {
  return { start: document.positionAt(start), end: document.positionAt(end) };
}

export function placeOf(document: TextDocument, range: Range): DocumentPlace {
  return { uri: document.uri, version: document.version, range: positionsOf(document, range) };
}
