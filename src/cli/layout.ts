import { truncated } from '../format/figures';

export const WIDTH = 100;

/** Puts a text on one line, and cuts it to `length`. */
export function shortened(text: string, length: number): string {
  return truncated(text.replace(/\s+/g, ' ').trim(), length);
}

/** A paragraph, indented, with a bullet if one is given. */
export function wrapped(text: string, indent: number, bullet = ''): string[] {
  const room = WIDTH - indent - bullet.length;
  const lines = shortened(text, Infinity).match(new RegExp(String.raw`\S.{0,${room - 1}}(?= |$)|\S+`, 'g')) ?? [];
  return lines.map((line, index) => ' '.repeat(indent) + (index === 0 ? bullet : ' '.repeat(bullet.length)) + line);
}

/** Figures aligned to the right, and then a text that is cut to fit. */
export function columns(rows: string[][]): string[] {
  const widths = rows.reduce<number[]>((most, row) => row.map((cell, index) => Math.max(most[index] ?? 0, cell.length)), []);
  return rows.map((row) => {
    const figures = `  ${row
      .slice(0, -1)
      .map((cell, index) => cell.padStart(widths[index] ?? 0))
      .join('  ')}  `;
    return figures + shortened(row.at(-1) ?? '', Math.max(20, WIDTH - figures.length));
  });
}

/** Quotes a path for a command that the user may paste into a shell. */
export function shellPath(file: string): string {
  return shellWord(file.startsWith('-') ? `./${file}` : file);
}

export function shellWord(word: string): string {
  if (process.platform === 'win32') return /^[\w.:=\\/-]+$/.test(word) ? word : `"${word}"`;
  return /^[\w.=/-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
