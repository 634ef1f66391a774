import { printable } from '../format/plain-text';
import { complain, EXIT } from './output';

const REDRAW_MS = 100;

export interface Progress {
  /** Fires at Ctrl-C. A second one ends the program at once. */
  signal: AbortSignal;
  /** Replaces the line of progress, which only a terminal shows. */
  show: (step: string) => void;
  /** Prints a message that the line of progress does not overwrite. */
  say: (message: string) => void;
}

/** Returns undefined if the user cancelled. */
export async function withProgress<Result>(work: (progress: Progress) => Promise<Result>): Promise<Result | undefined> {
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  let last = { words: '', at: 0 };
  const draw = (line: string): void => {
    if (process.stderr.isTTY) process.stderr.write(`\r\u001b[K${printable(line).slice(0, (process.stderr.columns || 80) - 1)}`);
  };
  const show = (step: string): void => {
    const words = step.split(':', 1).join();
    if (words === last.words && Date.now() - last.at < REDRAW_MS) return;
    last = { words, at: Date.now() };
    draw(step);
  };
  const say = (message: string): void => {
    draw('');
    complain(message);
  };
  process.once('SIGINT', interrupt);
  try {
    return await work({ signal: interruption.signal, show, say });
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
    say('Cancelled.');
    process.exitCode = EXIT.interrupted;
    return undefined;
  } finally {
    draw('');
    process.off('SIGINT', interrupt);
  }
}
