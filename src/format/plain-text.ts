import { truncated } from './figures';

/** Messages put code between backticks. This puts it between quotation marks, for places that would show the backticks. */
export function withQuotes(message: string): string {
  return message.replace(/`([^`]*)`/g, '“$1”');
}

/** For a notification or a prompt, where `[text](command:…)` would become a link. Messages quote the user's SQL and job files. */
export function plainText(message: string): string {
  return withQuotes(message).replaceAll('](', '] (');
}

/** Removes control characters and marks that reverse text. A job file may contain them, and a terminal would obey them. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, ' ');
}

/**
 * Like `printable`, but keeps the text on one line, so that a name or message from the input cannot pass for a line of output.
 * It also breaks up a leading `::`, which GitHub Actions would run as a command.
 */
export function printableLine(text: string): string {
  return printable(text.replace(/\r\n|[\n\t\u2028\u2029]/g, ' ')).replace(/^( *):(?=:)/, '$1: ');
}

/** `JSON.stringify` escapes only some of what a terminal would obey. The value stays the same. */
export function printableJson(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Paragraphs of lines, with an empty line between them. Empty ones are left out. */
export function printableSections(sections: string[][]): string {
  return sections
    .filter(({ length }) => length > 0)
    .map(printableLines)
    .join('\n');
}

/** Each item becomes exactly one line. */
export function printableLines(lines: string[]): string {
  return lines.map((line) => `${printableLine(line)}\n`).join('');
}

/** For a hover, which renders Markdown. */
export function markdownText(text: string): string {
  return text.replace(/\s+/g, ' ').replace(/[!-/:-@[-`{-~]/g, '\\$&');
}

/** A hover for an editor that shows no Markdown. */
export function withoutMarkdown(markdown: string): string {
  return markdown.replace(/\\(.)|\*\*|^\| :--.*\n/gm, '$1');
}

/** For a lens, a tree or the status bar, where `$(name)` would become an icon, and a mark of direction would reverse the figures after it. */
export function labelText(text: string, length = 120): string {
  const line = text
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ')
    .replaceAll('`', '')
    .replaceAll('$(', '$ (');
  return truncated(line, length);
}
