import { TextDocument } from 'vscode-languageserver-textdocument';

/** Gives the line and column, both from 1, of offsets in a text. Columns count UTF-16 units. */
export function positionCounter(text: string): (offset: number) => { line: number; column: number } {
  const document = TextDocument.create('', 'sql', 0, text);
  return (offset) => {
    const { line, character } = document.positionAt(offset);
    return { line: line + 1, column: character + 1 };
  };
}

/** The line end that a text uses, by its first. */
export function lineEndOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}
