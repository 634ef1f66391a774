import { writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { unknownAsNull } from '../commands/json';
import { printable, printableJson } from '../format/plain-text';

export const EXIT = { clean: 0, findings: 1, failure: 2, interrupted: 130 } as const;

/** Writes the whole text, or ends the program. For a file, Node's stream would not notice a partial write. */
export function print(text: string): void {
  try {
    // SQL and diffs keep every character in a file or a pipe. A terminal would obey some of them.
    if (process.stdout instanceof Socket) process.stdout.write(process.stdout.isTTY ? printable(text) : text);
    else writeFileSync(1, text);
  } catch (error) {
    endOnWriteError(error as NodeJS.ErrnoException);
  }
}

/** A reader such as `head` may close the pipe early, which is not a failure. */
export function endOnWriteError({ code, message }: NodeJS.ErrnoException): never {
  if (code === 'EPIPE') process.exit();
  complain(`Cannot write the output, so it is incomplete (${message}).`);
  process.exit(EXIT.failure);
}

/** Prints a summary on standard error. It waits for a slow reader of the output, because both may go to the same log. */
export async function printSummary(text: string): Promise<void> {
  await new Promise((resolve) => process.stdout.write('', resolve));
  console.error(text);
}

export function complain(message: string): void {
  console.error(printable(`bqopt: ${message}`));
}

export function toJson(value: unknown): string {
  return `${printableJson(JSON.stringify(value, unknownAsNull, 2))}\n`;
}
