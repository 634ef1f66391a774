import { progressAtStartOf } from '../../format/bq-output';
import { MAX_DEPTH, TOO_DEEP } from './forms';

const MAX_LENGTH = 256 * 1024 ** 2;
const CUT_SHORT = 'is not JSON: it is cut short.';
const [QUOTE, COMMA, COLON, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN, CLOSE, SPACE, BYTE_ORDER_MARK] = Array.from(
  '",:\\[]{} \uFEFF',
  (character) => character.charCodeAt(0),
) as [number, number, number, number, number, number, number, number, number, number];

/**
 * Splits streamed text into JSON objects, whether they are one per line, in arrays, or concatenated. It keeps one object in
 * memory at a time, and continues after a damaged one.
 */
export class JsonValues {
  private text = '';
  private at = 0;
  private line = 1;
  /** Where the current line ends, or the length of the text if the end has not arrived yet. */
  private lineEnd = 0;
  private isLineTried = false;
  private indent = 0;
  private openLists = 0;
  private row = 0;
  /** An unfinished value is tried again once the text has doubled, which keeps a long one linear. */
  private wanted = 0;
  /** After damage, finds where the next value starts. */
  private resumption?: RegExp;

  constructor(
    private readonly onValue: (value: unknown) => void,
    private readonly onBad: (reason: string) => void,
  ) {}

  /** The position of the value that is being reported. */
  get place(): string {
    return this.openLists > 0 ? `row ${this.row} (line ${this.line})` : `line ${this.line}`;
  }

  write(text: string): void {
    this.text += text;
    if (this.text.length >= this.wanted) this.read(false);
  }

  end(): void {
    this.read(true);
    if (this.openLists === 0 || this.resumption) return;
    this.row++;
    this.onBad(CUT_SHORT);
  }

  private read(isLast: boolean): void {
    this.lineEnd = this.endOfLine(0);
    while (this.at < this.text.length && this.step(isLast));
    this.text = this.text.slice(this.at);
    this.at = 0;
    this.wanted = Math.min(2 * this.text.length, MAX_LENGTH + 1);
  }

  /** Returns false if it needs more text. */
  private step(isLast: boolean): boolean {
    if (this.resumption) return this.resume(this.resumption, isLast);
    const code = this.text.charCodeAt(this.at);
    const canWait = !isLast && this.text.length - this.at <= MAX_LENGTH;
    if (code === OPEN) return this.readLine() || this.readObject(canWait);
    if (code === OPEN_LIST && this.openLists === MAX_DEPTH) return this.giveUp(TOO_DEEP);
    if (code === OPEN_LIST) this.openLists++;
    else if (code === CLOSE_LIST && this.openLists > 0) this.openLists--;
    else if (code > SPACE && code !== COMMA && code !== BYTE_ORDER_MARK) return this.skipOther(canWait);
    else if (!this.isLineTried) this.indent++;
    this.moveTo(this.at + 1);
    return true;
  }

  /** The fast way, for a line that is one object. */
  private readLine(): boolean {
    const { text } = this;
    if (this.isLineTried || this.lineEnd === text.length) return false;
    this.isLineTried = true;
    let end = this.lineEnd;
    while (text.charCodeAt(end - 1) <= SPACE || text.charCodeAt(end - 1) === COMMA) end--;
    return text.charCodeAt(end - 1) === CLOSE && this.parseTo(end) === undefined;
  }

  private readObject(canWait: boolean): boolean {
    const end = this.endOfObject();
    if (end === undefined && canWait) return false;
    this.isLineTried = true;
    const isTooLong = end === undefined && this.text.length - this.at > MAX_LENGTH;
    const reason = typeof end === 'number' ? this.parseTo(end) : isTooLong ? 'is larger than 256 MiB.' : (end ?? CUT_SHORT);
    if (reason === undefined) return true;
    // Its brackets may close by luck, around the next line's value.
    return this.giveUp(reason, typeof end === 'number' && end <= this.lineEnd ? end : undefined);
  }

  /** Reports a bad value. Continues at `end`, or else at the next line that starts a value and is not indented further. */
  private giveUp(reason: string, end?: number): true {
    this.row++;
    this.onBad(reason);
    if (end !== undefined) this.moveTo(end);
    else this.resumption = new RegExp(`\\n[ \\t]{0,${this.indent}}(?:\\},? ?)?(?=[[{])|\\n\\}?(?=\\])`, 'g');
    return true;
  }

  /** Parses the text up to `end`. Returns the reason if it is not valid JSON. */
  private parseTo(end: number): string | undefined {
    let value: unknown;
    try {
      value = JSON.parse(this.text.slice(this.at, end));
    } catch (error) {
      return `is not JSON: ${(error as Error).message.replace(/\s+/g, ' ').replace(/ in JSON at position.*/, '')}.`;
    }
    this.row++;
    this.onValue(value);
    this.moveTo(end);
    return undefined;
  }

  /** Returns the end of the object, or the reason why it is invalid, or undefined if the text ends first. */
  private endOfObject(): number | string | undefined {
    const { text } = this;
    let { lineEnd } = this;
    let depth = 0;
    let previous = COLON;
    for (let at = this.at; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) {
        if (lineEnd < at) lineEnd = this.endOfLine(at);
        at = endOfString(text, at);
        if (at > lineEnd) return 'is not JSON: a string in it does not end.';
      } else if (code === OPEN || code === OPEN_LIST) {
        if (previous !== COLON && previous !== COMMA && previous !== OPEN_LIST) return CUT_SHORT;
        if (++depth > MAX_DEPTH) return TOO_DEEP;
      } else if ((code === CLOSE || code === CLOSE_LIST) && --depth === 0) return at + 1;
      if (code > SPACE) previous = code;
    }
    return undefined;
  }

  /** Skips text that is not an object: progress output from `bq`, a scalar in a list, or any other line. */
  private skipOther(canWait: boolean): boolean {
    if (this.lineEnd === this.text.length && canWait) return false;
    const rest = this.text.slice(this.at, this.lineEnd);
    const progress = progressAtStartOf(rest);
    const lone = /^(null|true|false|-?[\d.]+|"[^"]*")(?=\s*([,\]]|$))/.exec(rest)?.[0];
    if (!progress) {
      this.row++;
      if (lone) this.onValue(null);
      else this.onBad('is not JSON.');
    }
    this.moveTo(this.at + (progress || (lone ?? rest)).length);
    return true;
  }

  private resume(resumption: RegExp, isLast: boolean): boolean {
    resumption.lastIndex = this.at;
    if (!resumption.test(this.text)) {
      this.moveTo(isLast ? this.text.length : Math.max(this.at, this.text.length - this.indent - 8));
      return false;
    }
    const { indent } = this;
    this.moveTo(resumption.lastIndex);
    this.indent = indent;
    this.resumption = undefined;
    return true;
  }

  private moveTo(at: number): void {
    this.at = at;
    while (this.lineEnd < at) {
      this.lineEnd = this.endOfLine(this.lineEnd + 1);
      this.line++;
      this.indent = 0;
      this.isLineTried = false;
    }
  }

  private endOfLine(from: number): number {
    const end = this.text.indexOf('\n', from);
    return end < 0 ? this.text.length : end;
  }
}

/** The closing quote, or the text's length. */
function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let before = end - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((end - before) % 2 === 1) return end;
  }
  return text.length;
}
