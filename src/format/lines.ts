import { TextDocument } from 'vscode-languageserver-textdocument';

/** Returns a function from an offset to its line and column, both from 1. Columns count UTF-16 units. */
export function positionCounter(text: string): (offset: number) => { line: number; column: number } {
  const document = TextDocument.create('', 'sql', 0, text);
  return (offset) => {
    const { line, character } = document.positionAt(offset);
    return { line: line + 1, column: character + 1 };
  };
}

/** Returns the first line ending in a text. */
export function lineEndOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}
