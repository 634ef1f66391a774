import { isRandom } from '../../semantics/functions';
import { unparenthesized } from '../../syntax/predicates';
import { textOf } from '../../syntax/range';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Resolution, Scope } from '../../semantics/scope/model';
import type { Script } from '../../semantics/script';
import type { Call, Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { replacing, type Edit } from '../../syntax/edit';

/** For a term of a `WHERE` or an `ON`. For an empty geography the test is NULL and its fix false: neither keeps the row. */
export function withinCure(
  { text, comments }: Script,
  { uses }: Resolution,
  term: Expression,
  scope: Scope,
): { call: Call; edit: Edit } | undefined {
  const test = unparenthesized(term);
  if (test.kind !== 'binary' || !/^[<>]=?$/.test(test.operator)) return undefined;
  const [near, distance] = test.operator.startsWith('<') ? [test.left, test.right] : [test.right, test.left];
  const call = unparenthesized(near);
  if (call.kind !== 'call' || call.name !== 'ST_DISTANCE' || call.args.length !== 2) return undefined;
  const columns = findAll(distance, 'path').filter((path) => uses.get(path)?.kind !== 'variable');
  if (columns.length + findAll(distance, 'call').length + findAll(distance, 'subquery').length > 0) return undefined;

  const name = textOf(text, call.nameRange) === 'st_distance' ? 'st_dwithin' : 'ST_DWITHIN';
  const within = `${name}(${[...call.args, distance].map((arg) => textOf(text, arg)).join(', ')})`;
  const bare = (sql: string): string => sql.replace(/\s/g, '').toUpperCase();
  if (conditionsOf(scope).some(({ node }) => bare(textOf(text, node)) === bare(within))) return undefined;
  // ST_DWITHIN includes the distance itself, so a strict test stays beside it. So does one that holds a comment.
  const keepsTest = !test.operator.endsWith('=') || comments.some(({ start }) => start > test.start && start < test.end);
  // What is written twice would take a second positional parameter, or another random value.
  if (findAll(test, 'parameter').some((parameter) => !parameter.name) || (keepsTest && findAll(call, 'call').some(isRandom)))
    return undefined;
  const and = name === 'st_dwithin' ? 'and' : 'AND';
  return { call, edit: replacing(test, keepsTest ? `${within} ${and} ${textOf(text, test)}` : within) };
}
