import { unparenthesized } from '../sql/predicates';
import { textOf } from '../sql/range';
import { conditionsOf, sideOf } from '../sql/scope/conditions';
import type { Resolution, ScopedJoin } from '../sql/scope/model';
import type { Script } from '../sql/script';
import type { Expression } from '../sql/tree';
import { findAll } from '../sql/walk';
import { replacing, type Edit } from '../sql/edit';

/**
 * Edits that turn `ST_DISTANCE(a, b) <= d` into `ST_DWITHIN(a, b, d)`. BigQuery optimizes an inner or cross join on
 * that, where the distance is constant. For an empty geography one is NULL and the other false: neither keeps the row.
 */
export function spatialCures({ text, comments }: Script, { uses }: Resolution, join: ScopedJoin): Edit[] {
  if (!['INNER', 'CROSS', 'COMMA'].includes(join.node.type)) return [];
  const sidesOf = (expression: Expression): string[] =>
    findAll(expression, 'path').flatMap((path) => {
      const use = uses.get(path);
      return use?.kind === 'variable' ? [] : (use?.owner.inputs.map((input) => sideOf(join, input) ?? 'neither') ?? []);
    });

  return conditionsOf(join.scope).flatMap(({ node, join: holder }) => {
    const test = unparenthesized(node);
    if ((holder && holder !== join) || test.kind !== 'binary' || !/^[<>]=?$/.test(test.operator)) return [];
    const [near, distance] = test.operator.startsWith('<') ? [test.left, test.right] : [test.right, test.left];
    const call = unparenthesized(near);
    if (call.kind !== 'call' || call.name !== 'ST_DISTANCE' || call.args.length !== 2) return [];
    const isAcross =
      call.args
        .map((arg) => [...new Set(sidesOf(arg))].join())
        .sort()
        .join(' ') === 'left right';
    const isConstant = sidesOf(distance).length + findAll(distance, 'call').length + findAll(distance, 'subquery').length === 0;
    if (!isAcross || !isConstant) return [];

    const name = textOf(text, call.nameRange) === 'st_distance' ? 'st_dwithin' : 'ST_DWITHIN';
    const within = `${name}(${[...call.args, distance].map((arg) => textOf(text, arg)).join(', ')})`;
    // ST_DWITHIN includes the distance itself, so a strict test stays beside it, as does one that holds a comment.
    const keepsTest = !test.operator.endsWith('=') || comments.some(({ start }) => start > test.start && start < test.end);
    return replacing(test, keepsTest ? `${within} ${name === 'st_dwithin' ? 'and' : 'AND'} ${textOf(text, test)}` : within);
  });
}
