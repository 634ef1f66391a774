import type { Edit } from '../../syntax/edit';
import type { Range } from '../../syntax/range';

const TAB_STOP = 8;

/** SQL put together from parts of a file. It records where each part came from, so that an error can be placed in the file. */
export class Composed {
  text = '';
  private readonly pieces: { at: number; source: number; isCopy: boolean }[] = [];

  constructor(private readonly source: string) {}

  /** Adds text that is not copied from the file. An error in it is placed at the offset `source`. */
  write(text: string, source: number, isCopy = false): void {
    this.pieces.push({ at: this.text.length, source, isCopy });
    this.text += text;
  }

  copy({ start, end }: Range, edits: Edit[] = []): void {
    let position = start;
    for (const edit of edits.toSorted((first, second) => first.start - second.start)) {
      this.write(this.source.slice(position, edit.start), position, true);
      this.write(edit.text, edit.start);
      position = edit.end;
    }
    this.write(this.source.slice(position, end), position, true);
  }

  /** Returns the file offset of a position as BigQuery counts it: from 1, by Unicode character, with tab stops. */
  sourceOf(line: number, column: number): number {
    const lineEnd = line > 1 ? [...this.text.matchAll(/\r\n|\r|\n/g)].slice(0, line - 1).at(-1) : undefined;
    let offset = lineEnd ? lineEnd.index + lineEnd[0].length : 0;
    let reached = 1;
    for (const character of /[^\r\n]*/.exec(this.text.slice(offset))?.[0] ?? '') {
      if (reached >= column) break;
      reached += character === '\t' ? TAB_STOP - ((reached - 1) % TAB_STOP) : 1;
      offset += character.length;
    }
    const piece = this.pieces.findLast(({ at }) => at <= offset);
    return piece ? piece.source + (piece.isCopy ? offset - piece.at : 0) : 0;
  }
}
