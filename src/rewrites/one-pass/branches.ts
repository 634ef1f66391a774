import type { Writer } from '../../syntax/writer';
import { INDEX, type Loop } from './loops';

/** Numbers the branches of a union, and the iterations of a loop, so that each row knows which one it belongs to. */
export class Branches {
  /** The columns with those numbers. */
  readonly columns: string[];
  private readonly branch: string;
  private readonly iteration: string;
  private readonly names = new Map<string, string>();

  constructor(
    private readonly writer: Writer,
    private readonly count: number,
    private readonly loop?: Loop,
  ) {
    [this.branch, this.iteration] = [writer.name('branch'), writer.name('iteration')];
    this.columns = [...(loop ? [this.iteration] : []), ...(count > 1 ? [this.branch] : [])];
  }

  join(): string {
    const { sql } = this.writer;
    const iterations = this.loop ? sql`\nCROSS JOIN UNNEST([${this.loop.each(INDEX, ', ')}]) AS ${this.iteration}` : '';
    return iterations + (this.count > 1 ? sql`\nCROSS JOIN UNNEST(GENERATE_ARRAY(1, ${this.count})) AS ${this.branch}` : '');
  }

  /** Returns SQL that picks the current branch's value. `values` are in the order of the branches. */
  choice(values: string[]): string {
    const { sql } = this.writer;
    const value = this.choiceOfBranch(values);
    if (!this.loop?.varies(value)) return value;
    const whens = this.loop.each(`\n${this.writer.indent(sql`WHEN ${INDEX} THEN ${value}`)}\n`);
    return sql`CASE ${this.iteration}\n${this.writer.indent(whens)}\nEND`;
  }

  /** Returns an empty list if no branch has a condition. */
  filter(conditions: (string | undefined)[]): string[] {
    return conditions.some(Boolean) ? [this.choice(conditions.map((condition) => condition ?? this.writer.sql`TRUE`))] : [];
  }

  /**
   * Returns SQL that is true for the rows of the branches at `places`, counted from 0. Returns undefined if that is every row.
   */
  conditionFor(value: string, places: number[]): string | undefined {
    const { sql } = this.writer;
    const numbers = [...new Set(places)].map((place) => place + 1);
    const ofBranch = numbers.length === 1 ? `${this.branch} = ${numbers.join()}` : sql`${this.branch} IN (${numbers.join(', ')})`;
    const terms = [
      ...(this.loop?.varies(value) ? [`${this.iteration} = ${INDEX}`] : []),
      ...(numbers.length < this.count ? [ofBranch] : []),
    ];
    return terms.length > 0 ? terms.join(sql` AND `) : undefined;
  }

  /**
   * Returns the name of the inner query's column for a value. A value that varies in a loop gets a column for each iteration,
   * so each keeps its type.
   */
  named(value: string, hint: string): string {
    const name = this.names.get(value) ?? this.writer.name(hint) + (this.loop?.varies(value) ? `_iteration${INDEX}` : '');
    this.names.set(value, name);
    return name;
  }

  /** The inner query's items, in the order in which they were named. */
  items(): string[] {
    return [...this.names].map(([value, name]) => this.listed(this.writer.sql`${value} AS ${name}`));
  }

  /** Returns an element of a list, repeated for each iteration if it varies in the loop. */
  listed(text: string): string {
    return this.loop?.varies(text) ? this.loop.each(text, ', ') : text;
  }

  private choiceOfBranch(values: string[]): string {
    const { sql } = this.writer;
    if (new Set(values).size === 1) return values[0] ?? '';
    const line = sql`IF(${this.branch} = 1, ${values.join(', ')})`;
    if (values.length === 2 && line.length < 90 && !line.includes('\n')) return line;
    const branches = values.map((value, index) => sql`WHEN ${index + 1} THEN ${value}`);
    return sql`CASE ${this.branch}\n${this.writer.indent(branches.join('\n'))}\nEND`;
  }
}
