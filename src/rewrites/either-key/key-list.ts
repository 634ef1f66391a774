import type { Semantics } from '../../semantics/semantics';
import { areSameType } from '../../semantics/types/type';
import type { Writer } from '../../syntax/writer';
import type { Additions } from '../joins/join-edits';
import { isComparableAsText } from '../joins/keys';
import { SIDES, type Side } from '../joins/pairing';
import type { SafeText } from '../joins/safe-text';
import { termsOfBranch, type EitherJoin } from './branches';

/**
 * Reads each side once: a row is listed under the key of each branch, and a pair counts in the first branch that it passes.
 * It multiplies both sides, so it serves inner joins only, and only keys whose types are known.
 */
export function keyLists(
  semantics: Semantics,
  writer: Writer,
  safe: SafeText,
  { branches, kept }: EitherJoin,
): Additions | undefined {
  const { sql } = writer;
  const { types } = semantics;
  const keys = branches.flatMap(
    (branch) =>
      branch.keys.find(({ left, right }) => {
        const type = types.of(left);
        return areSameType([type, types.of(right)]) && isComparableAsText(type) && !type?.collation;
      }) ?? [],
  );
  if (kept.length > 0 || keys.length < branches.length) return undefined;
  const isOneType = areSameType(keys.map(({ left }) => types.of(left)));
  const names = (side: Side): [string, string] => [writer.alias(`${side} key`), writer.alias(`${side} branch`)];
  const [left, right] = SIDES.map((side) => {
    const [key, branch] = names(side);
    const values = keys.map(({ [side]: value }) => {
      const [text, type] = [safe.of(value), types.of(value)?.name];
      return isOneType || type === 'STRING' ? text : type === 'BYTES' ? sql`TO_HEX(${text})` : sql`CAST(${text} AS STRING)`;
    });
    return [sql`CROSS JOIN UNNEST([${values.join(', ')}]) AS ${key} WITH OFFSET AS ${branch}`];
  });
  const [[leftKey, leftBranch], [rightKey, rightBranch]] = [names('left'), names('right')];
  const cases = branches
    .slice(0, -1)
    .map((branch, index) => sql`WHEN ${termsOfBranch(safe, branch).join(sql` AND `)} THEN ${index}`);
  const list = [...cases, sql`ELSE ${cases.length}`];
  return {
    note: 'Join on the key of each OR branch. A pair counts only for its first match.',
    left,
    right,
    conditions: [
      `${leftKey} = ${rightKey}`,
      `${leftBranch} = ${rightBranch}`,
      cases.length === 1
        ? sql`${leftBranch} = CASE ${list.join(' ')} END`
        : sql`${leftBranch} = CASE\n${writer.indent(list.join('\n'))}\nEND`,
    ],
    columns: SIDES.flatMap(names),
  };
}
