import { comment, type Writer } from '../../../syntax/writer';
import type { SplitPlan } from '../plan';

/** One statement of the script, or a few that belong together. */
export interface Step {
  text: string;
  isInTransaction?: boolean;
}

/** One transaction runs from the first step that needs it to the last. */
export function withTransaction({ writer, snapshot, clock }: SplitPlan, steps: Step[]): string {
  const { sql } = writer;
  const isInside = ({ isInTransaction }: Step): boolean => isInTransaction === true;
  const [first, last] = [steps.findIndex(isInside), steps.findLastIndex(isInside)];
  const texts = steps.map(({ text }) => text);
  if (first < 0 || snapshot.isEnclosed) return texts.join('\n\n');

  const why = snapshot.reach
    ? 'In one transaction, all statements see the tables at the same moment.'
    : 'In one transaction, the table gets all of the rows or none.';
  const readClock = snapshot.reach && clock.variable ? [sql`SET ${clock.variable} = CURRENT_TIMESTAMP();`] : [];
  const body = handled(writer, [...readClock, ...texts.slice(first, last + 1)].join('\n\n'), sql`ROLLBACK TRANSACTION;\nRAISE;`);
  const transaction = sql`${comment(why)}\nBEGIN TRANSACTION;\n${body}\nCOMMIT TRANSACTION;`;
  return [...texts.slice(0, first), transaction, ...texts.slice(last + 1)].join('\n\n');
}

export function handled(writer: Writer, body: string, handler: string): string {
  return writer.sql`BEGIN\n${writer.indent(body)}\nEXCEPTION WHEN ERROR THEN\n${writer.indent(handler)}\nEND;`;
}

/** A query with the columns of another and none of its rows. */
export function withNoRows(writer: Writer, query: string): string {
  return writer.sql`SELECT * FROM ${writer.parenthesized(query)} WHERE FALSE LIMIT 0`;
}
