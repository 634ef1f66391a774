import type { Writer } from '../../syntax/writer';
import { opposite, SIDES, type Side } from '../joins/pairing';
import { selectFrom, type SecondRead } from '../joins/second-read';

/** Few enough for BigQuery to send them to every worker. Any other key has less than a thousandth of the pairs. */
export const MOST_KEYS = 1000;
export const MOST_SALTS = 256;

export interface SaltedSide {
  /** The operands of the join's equalities. */
  keys: string[];
  read: SecondRead;
  isKept: boolean;
  /** Whether its rows may be copied to several salts, so that the other side's can be spread over them. */
  isCopyable: boolean;
}

/** The SQL that gives each row of a join's two sides its salts. For each hot key, one side is spread and the other copied. */
export class Salts {
  private readonly table: string;
  private readonly keys: string[];
  private readonly counts: Record<Side, string>;
  private readonly aliases: Record<Side, string>;
  readonly names: Record<Side, string>;

  /** `USING` needs one name for the salt on both sides. */
  constructor(
    private readonly writer: Writer,
    private readonly sides: Record<Side, SaltedSide>,
    sharesName: boolean,
  ) {
    const named = (hint: string): Record<Side, string> => ({
      left: writer.name(`left ${hint}`),
      right: writer.name(`right ${hint}`),
    });
    this.table = writer.name('hot keys');
    this.keys = sides.left.keys.map(() => writer.name('key'));
    this.counts = named('salts');
    this.aliases = named('hot');
    this.names = sharesName ? { left: writer.alias('salt'), right: writer.alias('salt') } : named('salt');
  }

  get columns(): string[] {
    return [...new Set([...this.keys, ...SIDES.flatMap((side) => [this.counts[side], this.names[side]])])];
  }

  /**
   * Each side reads this for itself, and they must agree: so the counts are exact, and the keys settle ties. The union
   * gives the keys the type and collation under which the join compares them, so that a row finds one at most.
   */
  get cte(): string {
    const { writer, keys, sides } = this;
    const { sql } = writer;
    const isLeft = writer.name('is left');
    const reads = SIDES.map((side) => {
      const items = [...sides[side].keys, side === 'left' ? sql`TRUE` : sql`FALSE`];
      const named = items.map((item, index) => (side === 'left' ? sql`${item} AS ${keys[index] ?? isLeft}` : item));
      return selectFrom(writer, sql`SELECT`, named, sides[side].read);
    });
    const rows = { left: sql`COUNTIF(${isLeft})`, right: sql`COUNTIF(NOT ${isLeft})` };
    const counts = SIDES.map((side) => {
      const salts = sql`CAST(SQRT(LEAST(${rows[side]} + 1, ${MOST_SALTS ** 2})) AS INT64)`;
      const ifLarger = writer.list(sql`IF`, [
        `${rows[side]} ${side === 'left' ? '>=' : '>'} ${rows[opposite(side)]}`,
        salts,
        '1',
      ]);
      return sql`${!sides[opposite(side)].isCopyable ? '1' : sides[side].isCopyable ? ifLarger : salts} AS ${this.counts[side]}`;
    });
    const query = [
      writer.selectList(sql`SELECT`, [...keys, ...counts]),
      sql`FROM ${writer.parenthesized(reads.join(sql`\nUNION ALL\n`))}`,
      sql`WHERE ${keys.map((key) => sql`${key} IS NOT NULL`).join(sql` AND `)}`,
      sql`GROUP BY ${keys.join(', ')}`,
      sql`ORDER BY (${rows.left} + 1.0) * (${rows.right} + 1) DESC, ${keys.join(', ')}`,
      sql`LIMIT ${MOST_KEYS}`,
    ];
    return sql`${this.table} AS ${writer.parenthesized(query.join('\n'))}`;
  }

  /** A spread row gets one random salt, and its matching rows get every salt, so each pair is joined once. Other rows get 0. */
  joinsOf(side: Side): string[] {
    const { writer } = this;
    const { sql } = writer;
    const { keys, isKept, isCopyable } = this.sides[side];
    const alias = this.aliases[side];
    const [own, other] = [side, opposite(side)].map((each) => `${alias}.${this.counts[each]}`) as [string, string];
    const on = keys.map((key, index) => `${alias}.${this.keys[index] ?? ''} = ${key}`).join(sql` AND `);
    // An outer join keeps the rows with a NULL key, which would all go to one worker. They match nothing at any salt.
    const otherwise = isKept ? sql`IF(${keys.map((key) => sql`${key} IS NULL`).join(sql` OR `)}, ${MOST_SALTS}, 1)` : '1';
    const one = sql`[CAST(FLOOR(RAND() * IFNULL(${own}, ${otherwise})) AS INT64)]`;
    const salts = isCopyable ? writer.list(sql`IF`, [`${other} > 1`, sql`GENERATE_ARRAY(0, ${other} - 1)`, one]) : one;
    return [sql`LEFT JOIN ${this.table} AS ${alias} ON ${on}`, sql`CROSS JOIN UNNEST(${salts}) AS ${this.names[side]}`];
  }

  /** A kept row is copied only where it has a match at some salt, so its copies with none must go. */
  get filters(): string[] {
    return SIDES.filter((side) => this.sides[side].isKept && this.sides[side].isCopyable).map((side) => {
      const count = this.counts[opposite(side)];
      return this.writer
        .sql`(IFNULL(${this.aliases[side]}.${count}, 1) = 1 OR ${this.aliases[opposite(side)]}.${count} IS NOT NULL)`;
    });
  }
}
