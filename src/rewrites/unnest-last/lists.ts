import { generatedLengthOf } from '../../semantics/constants';
import { groupKeysOf } from '../../semantics/grouping';
import type { Input, NameUse } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { unparenthesized } from '../../syntax/predicates';
import { contains, RangeSet, type Range } from '../../syntax/range';
import type { Expression, GroupBy, JoinChain } from '../../syntax/tree';

/** An `UNNEST` of constants that copies every row before a `GROUP BY`, although no aggregate or filter reads the constants. */
export interface CopyingList extends Range {
  scope: SelectScope;
  input: Input;
  from: JoinChain;
  groupBy: GroupBy;
  /** How many copies it makes of each row. */
  length: number;
}

export function copyingListsIn(semantics: Semantics): CopyingList[] {
  return semantics.selects.flatMap((scope) => {
    const { from, groupBy } = scope.node;
    if (!groupBy || groupBy.hasSets || from?.kind !== 'join-chain') return [];
    return scope.inputs.flatMap((input) => {
      const length = input.array && lengthOf(semantics, input.array);
      if (!length || length < 2) return [];
      const list = { start: input.node.start, end: input.node.end, scope, input, from, groupBy, length };
      return isCrossJoined(list) && isOnlyKey(semantics, list) ? list : [];
    });
  });
}

export function isElementOf({ input }: CopyingList, use: NameUse | undefined): boolean {
  return use !== undefined && use.kind !== 'alias' && use.name.key === input.alias?.key && use.owner.inputs.includes(input);
}

/** Returns the length of an array of constants that are certainly all different. A repeated one would double its group. */
function lengthOf(semantics: Semantics, expression: Expression): number | undefined {
  const array = unparenthesized(expression);
  const isInteger = (part: Expression): boolean => part.kind === 'literal' && part.type === 'INT64';
  if (array.kind === 'call') return array.args.every(isInteger) ? generatedLengthOf(semantics, array) : undefined;
  if (array.kind !== 'array' || array.type || semantics.hasTemplateIn(array)) return undefined;
  const values = new Set<string | number>();
  for (const element of array.elements) {
    const text = semantics.textOf(element);
    const value = /^-?[\d.]+$/.test(text) ? Number(text) : /^(['"])([^'"\\{]*)\1$/.exec(text)?.[2];
    if (value === undefined || values.has(value)) return undefined;
    values.add(value);
  }
  return values.size;
}

/** After a `RIGHT` or `FULL JOIN`, a row without a match has one copy, in which the element is NULL. */
function isCrossJoined({ input: { node }, from: { first, joins } }: CopyingList): boolean {
  const index = first === node ? 0 : joins.findIndex(({ right }) => right === node);
  const own = joins[index];
  return (
    node.kind === 'unnest' &&
    !node.offset &&
    (own?.type === 'COMMA' || own?.type === 'CROSS') &&
    joins.slice(index).every(({ type, natural }) => type !== 'RIGHT' && type !== 'FULL' && !natural)
  );
}

/** Whether the element is a grouping key, and is read only after the grouping. */
function isOnlyKey(semantics: Semantics, list: CopyingList): boolean {
  const { scope, input, from } = list;
  const select = scope.node;
  const aggregates = semantics.multiRowCallsOf(select).filter(({ over }) => !over);
  const before = new RangeSet([from, ...(select.where ? [select.where] : []), ...aggregates]);
  const elements = semantics.usesOf(input).filter((use) => isElementOf(list, use));
  const keys = groupKeysOf(semantics, select).filter((key) => elements.some(({ path }) => contains(key, path)));
  // After `GROUP BY`, the element's name in an aggregate may also be the alias of its select item.
  const isAliasOfElement = ({ item }: NameUse): boolean => elements.some(({ path }) => item && contains(item, path));
  return (
    aggregates.length > 0 &&
    !aggregates.some((call) => semantics.usesIn(call).some(isAliasOfElement)) &&
    !elements.some(({ path }) => before.contains(path)) &&
    !scope.joins.some(({ using }) => using.some(({ name }) => name.key === input.alias?.key)) &&
    keys.some((key) => isElementOf(list, semantics.useOf(key))) &&
    keys.every((key) => semantics.columnsIn(key).every((use) => isElementOf(list, use)))
  );
}
