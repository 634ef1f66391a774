import { tellsRowsApart } from '../../rewrites/joins/uniqueness';
import { isNamedInTemplate, namesReadFrom } from '../../rewrites/rows/uses';
import { grainOf, windowChainOf } from '../../semantics/grouping';
import { columnKeyOf } from '../../semantics/joins/comparisons';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input, ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { nameOfItem, unparenthesized } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Expression, Select } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';

/** Returns the grouping or `DISTINCT` keys of an input that are not constant, and that the outer query does not use. */
export function spareKeysOf(
  semantics: Semantics,
  input: Input,
  inner: SelectScope,
  join: ScopedJoin,
  namesRead = namesReadFrom(semantics, input),
): Expression[] {
  const select = inner.node;
  const keys = keysOf(semantics, select);
  const hasStar = select.items.some(({ expression }) => expression.kind === 'star');
  if (keys.length === 0 || select.groupBy?.hasSets || hasStar || semantics.isObscured(select, inner)) return [];
  const used = new Set([...namesRead, ...join.using.map(({ name }) => name.key)]);
  const pinned = conditionsOf(inner).flatMap(({ node }) => {
    const test = unparenthesized(node);
    return test.kind === 'binary' && test.operator === '=' && semantics.columnsIn(test).length === 1
      ? [test.left, test.right]
      : [];
  });
  const settled = [
    ...select.items.filter((item) => used.has(nameOfItem(item)?.key ?? '')).map(({ expression }) => expression),
    ...pinned,
  ];
  // A `ROW_NUMBER` and its partition keys identify a row, so the other columns follow from them.
  if (tellsRowsApart(semantics, select, settled)) return [];
  // Next to a table's own id, the other columns are attributes of that id.
  const isOwnId = (value: Expression): boolean => columnKeyOf(semantics, value) === 'id';
  if (inner.inputs.length === 1 && settled.some(isOwnId)) return [];
  const signatures = new Set([...settled, ...settled.map(hashedIn)].map((expression) => semantics.signatureOf(expression)));
  const isSettled = (key: Expression): boolean =>
    signatures.has(semantics.signatureOf(key)) ||
    semantics.columnsIn(key).every(({ path }) => signatures.has(semantics.signatureOf(path)));
  const isGivenToMacro = (key: Expression): boolean =>
    isNamedInTemplate(semantics, join.scope.node, (key.kind === 'path' && key.parts.at(-1)?.key) || '?');
  return keys.filter((key) => !isSettled(key) && !isGivenToMacro(key) && findAll(key, 'template').length === 0);
}

/** A hash or a cast tells rows apart as well as its value does. */
function hashedIn(expression: Expression): Expression {
  if (expression.kind === 'cast' && /^(STRING|INT64)$/.test(expression.type.name)) return hashedIn(expression.operand);
  const [value] =
    expression.kind === 'call' && /^(SHA\d+|MD5|FARM_FINGERPRINT|TO_HEX|TO_BASE64)$/.test(expression.name) ? expression.args : [];
  return value ? hashedIn(value) : expression;
}

/** Returns the expressions that tell a query's rows apart. After a `QUALIFY`, only the partition of a single ranking is known to. */
export function keysOf(semantics: Semantics, select: Select): Expression[] {
  // A total under `DISTINCT` follows from the keys of its group.
  const isTotal = (key: Expression): boolean =>
    semantics.multiRowCallsOf(select).some((call) => !call.over && contains(key, call));
  if (!select.qualify) return grainOf(semantics, select)?.filter((key) => !isTotal(key)) ?? [];
  const test = unparenthesized(select.qualify);
  const rank = test.kind === 'binary' && /^(=|<=?)$/.test(test.operator) ? test.left : undefined;
  const over =
    rank?.kind === 'call' && /^(ROW_NUMBER|RANK|DENSE_RANK)$/.test(rank.name) && !select.distinct ? rank.over : undefined;
  const keys = over ? windowChainOf(select, over).flatMap(({ partitionBy }) => partitionBy) : [];
  return keys.map((key) => semantics.useOf(key)?.item?.expression ?? key);
}
