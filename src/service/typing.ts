/** Longer than the gap between two words. */
const PAUSE_MS = 2000;

/** Lets slow work in the background wait until the user stops typing. */
export class Typing {
  private readonly texts = new WeakSet<object>();
  private lastMs = -Infinity;

  /** Each edit makes a new script object, so an object that has not been seen means that the user is typing. */
  notice(text: object): void {
    if (this.texts.has(text)) return;
    this.texts.add(text);
    this.lastMs = Date.now();
  }

  async pause(): Promise<void> {
    while (Date.now() - this.lastMs < PAUSE_MS) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS / 4));
  }
}
