import { once } from '../format/collections';
import { Hash } from '../format/hash';
import { hashOf, patternOf, startOfPattern } from '../jobs/history/fingerprint';
import { stableName } from '../jobs/history/stable-name';
import { toolOf } from './attribution';
import { Keys } from './store/pools';
import type { Rows } from './store/rows';
import type { Samples } from './store/samples';

/** Truncated SQL with fewer words than this is too short to identify a query. */
const FEWEST_WORDS = 12;
const SEVERAL = -1;
const hash = new Hash();

/** Which group each job is in. For complete SQL, the group number is the query number. Other groups are numbered after those. */
export class Grouping {
  readonly groups: Int32Array;
  private readonly others = new Keys();
  private readonly queries: number;
  private readonly sharded = new Map<number, boolean>();
  /** Maps each truncated query to the longer query that it is the start of, or else to itself. */
  private readonly longer: Map<number, number>;
  /** BigQuery's query hash for the jobs of each of those queries. */
  private readonly hashes = new Map<number, number>();

  constructor(
    private readonly rows: Rows,
    private readonly samples: Samples,
  ) {
    const { query, queryHash } = rows.integers;
    this.queries = rows.patterns.size;
    this.groups = new Int32Array(rows.ids.size + 1);
    this.longer = this.linkCutTexts();
    const rest: number[] = [];
    for (let row = 1; row < this.groups.length; row++) {
      if (this.isWhole(query.get(row))) this.groups[row] = query.get(row);
      else rest.push(row);
    }
    const byHash = new Int32Array(rest.length > 0 ? rows.names.size + 1 : 0);
    for (let row = 1; row < this.groups.length && rest.length > 0; row++) {
      const name = queryHash.get(row);
      const group = this.groups[row];
      // BigQuery's hash distinguishes date shards and ours does not. The reverse is rare.
      if (name && group) byHash[name] = byHash[name] && byHash[name] !== group ? SEVERAL : group;
    }
    for (let row = 1; row < this.groups.length && this.longer.size > 0; row++) {
      const name = queryHash.get(row);
      const start = this.longer.get(query.get(row)) ?? query.get(row);
      if (name && start) this.hashes.set(start, (this.hashes.get(start) ?? name) === name ? name : SEVERAL);
    }
    for (const row of rest) this.groups[row] = Math.max(byHash[queryHash.get(row)] ?? 0, 0) || this.groupWithoutText(row);
  }

  get size(): number {
    return this.queries + this.others.size;
  }

  keyOf(group: number): string {
    return this.hashOf(group).toString(36);
  }

  hashOf(group: number): number {
    return group <= this.queries ? this.rows.patterns.hashOf(group) : this.others.hashOf(group - this.queries);
  }

  /** Returns 0 for an unknown key. */
  groupOf(key: string): number {
    const number = parseInt(key, 36);
    const other = this.others.find(number);
    return other ? this.queries + other : this.rows.patterns.find(number);
  }

  isWhole(query: number): boolean {
    return this.rows.patterns.hashOf(query) > 0 && !this.longer.has(query);
  }

  private groupWithoutText(row: number): number {
    const { names, patterns, integers } = this.rows;
    const own = integers.query.get(row);
    const [queryHash, model] = [integers.queryHash.get(row), integers.model.get(row)];
    const start = this.longer.get(own) ?? own;
    // Texts that begin alike and have several hashes differ after the cut.
    const query = queryHash && this.hashes.get(start) === SEVERAL && !this.readsShards(start) ? 0 : start;
    if (this.isWhole(query)) return query;
    const destination = stableName(names.get(integers.destination.get(row)));
    const { type, statementType, user } = this.rows.traitsOf(row);
    hash.start();
    if (query) hash.addNumber(patterns.hashOf(query)).addText(destination).addText(names.get(model));
    else if (queryHash) hash.addNumber(names.hashOf(queryHash));
    else if (model) hash.addText(names.get(model)).addText(statementType).addText(destination);
    else {
      hash
        .addText(type)
        .addText(statementType)
        .addText(destination)
        .addText(names.get(integers.tables.get(row)));
      if (!destination)
        hash
          .addText(user)
          .addText(names.get(integers.labels.get(row)))
          .addText(toolOf({ id: this.rows.ids.get(row) }));
    }
    return this.queries + this.others.numberOf(hash.value);
  }

  private readsShards(query: number): boolean {
    const hasShard = (name: string): boolean => stableName(name) !== name;
    return once(this.sharded, query, () => this.samples.textOf(query)?.match(/\.\w+/g)?.some(hasShard) === true);
  }

  /**
   * Literals of different lengths truncate one query at different words. Truncated SQL joins a longer query if only one starts
   * the same way.
   */
  private linkCutTexts(): Map<number, number> {
    const texts = this.samples.allTexts();
    const cutLength = cutLengthOf(texts.map(({ sql }) => sql.length));
    const cut = texts
      .filter(({ query, sql }) => this.rows.patterns.hashOf(query) < 0 || sql.length === cutLength)
      .map(({ query, sql }) => ({ query, codes: startOfPattern(sql), pattern: this.rows.patterns.hashOf(query) }))
      .sort((one, other) => other.codes.length - one.codes.length || one.pattern - other.pattern);
    const longer = new Map(cut.map(({ query }) => [query, query]));
    if (cut.length === 0) return longer;

    const lengths = new Set(cut.map(({ codes }) => codes.length).filter((length) => length >= FEWEST_WORDS));
    const followers = new Map(cut.map(({ codes }) => [hashOf({ codes, count: codes.length }), 0]));
    const follow = (query: number, codes: Int32Array, count: number): void => {
      hash.start();
      for (let at = 0; at < count; at++) {
        hash.add(codes[at] ?? 0);
        const start = lengths.has(at + 1) ? hash.value : NaN;
        const known = followers.get(start);
        if (known !== undefined) followers.set(start, known && known !== query ? SEVERAL : query);
      }
    };
    for (const { query, sql } of texts.filter(({ query }) => !longer.has(query))) {
      const { codes, count } = patternOf(sql);
      follow(query, codes, count);
    }
    const firstOfStart = new Map<number, number>();
    for (const { query, codes } of cut.filter(({ codes }) => lengths.has(codes.length))) {
      const start = hashOf({ codes, count: codes.length });
      const joined = once(firstOfStart, start, () => Math.max(followers.get(start) ?? 0, 0) || query);
      longer.set(query, joined);
      follow(joined, codes, codes.length);
    }
    return longer;
  }
}

/** Detects an export such as `LEFT(query, 1000)`: several queries have the same round length, and none is longer. */
function cutLengthOf(lengths: number[]): number | undefined {
  const longest = lengths.reduce((most, length) => Math.max(most, length), 0);
  return isRoundLength(longest) && lengths.indexOf(longest) !== lengths.lastIndexOf(longest) ? longest : undefined;
}

/** Whether people are likely to truncate SQL to this length. */
export function isRoundLength(length: number): boolean {
  return length >= 100 && (length % 50 === 0 || length % 128 === 0);
}
