import { memoized } from '../../format/collections';
import { positionCounter } from '../../format/lines';
import type { Model } from '../../project/models/model';
import type { Range } from '../../syntax/range';
import type { QueryGroup } from '../report';
import { namesIn } from './shape';
import type { ShapedStatement } from './statements';

/** A file that a job may come from. */
export interface Candidate {
  file: string;
  text: string;
  pieces: ShapedStatement[];
  model?: Model;
}

/** A group with the statements of its last run. */
export interface GroupWithSql extends QueryGroup {
  pieces: ShapedStatement[];
}

export interface Place {
  candidate: Candidate;
  match: NonNullable<QueryGroup['match']>;
  /**
   * The statements that the job ran, longest first. Empty if the job only stores rows that an earlier job of its model staged.
   */
  statements: Range[];
}

const positionsIn = memoized(({ text }: Candidate) => positionCounter(text));

/** Returns the line of the first statement, counted from 1. */
export function lineOf({ candidate, statements }: Place): number {
  return statements.length > 0 ? positionsIn(candidate)(Math.min(...statements.map(({ start }) => start))).line : 1;
}

/** Returns the elements with the highest first figure, with ties broken by each later figure in turn. */
export function bestOf<Element>(elements: Element[], ...figures: ((element: Element) => number)[]): Element[] {
  return figures.reduce((left, figure) => {
    const values = left.map(figure);
    const best = values.reduce((max, value) => Math.max(max, value), -Infinity);
    return left.filter((_, index) => values[index] === best);
  }, elements);
}

/** The longest statement. */
export function mainOf(pieces: ShapedStatement[]): ShapedStatement | undefined {
  return bestOf(pieces, ({ start, end }) => end - start)[0];
}

/** The share of the names in one statement's query that another statement has too. */
export function shareIn(part: ShapedStatement, whole: ShapedStatement): number {
  const [own, there] = [[...namesIn(part.shapes.at(-1))], namesIn(whole.shapes[0])];
  return own.filter((name) => there.has(name)).length / own.length;
}
