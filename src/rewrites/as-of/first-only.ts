import { reductionsOf } from '../../semantics/grouping';
import { resultUseOf, starsOf } from '../../semantics/readers';
import { survivesFailing } from '../../semantics/scope/conditions';
import { soleOwner, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { dropsColumn, nameOfItem, rankKeptAtOne, termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression, Select } from '../../syntax/tree';
import { isFixedWith } from '../joins/templates';
import { meaningOf, RANKINGS, type Picker } from './picks';
import { inSource, isNamedByTemplate } from './reader';
import { areSame } from './time';

/**
 * Returns the clauses that keep only the first rows of a ranking: its own `QUALIFY`, or a filter in each query that reads it.
 * The list is empty if another row may reach the result.
 */
export function clausesKeepingFirst(semantics: Semantics, { select, reader, call, order, givesKey }: Picker): Expression[] {
  if (!givesKey && !RANKINGS.test(call.name)) return [];
  const isCall = (value: Expression): boolean => areSame(semantics, meaningOf(semantics, value), call);
  const isKey = (value: Expression): boolean =>
    order.some((key) => areSame(semantics, inSource(semantics, reader, meaningOf(semantics, value)), key.expression));
  const keepsFirst = (term: Expression): boolean => {
    const test = unparenthesized(term);
    if (!givesKey) return isOne(semantics, test, isCall);
    const operands = test.kind === 'binary' && test.operator === '=' ? [test.left, test.right] : [];
    return operands.some(isCall) && operands.some(isKey);
  };
  if (select.qualify && termsOf(select.qualify, 'AND').some((term) => keepsFirst(term) && isFixedWith(semantics, select, term)))
    return [select.qualify];
  const name = select.items.flatMap((item) => (!givesKey && isCall(item.expression) ? (item.alias ?? []) : []))[0];
  return name ? clausesOfReaders(semantics, select, name.key) : [];
}

function clausesOfReaders(semantics: Semantics, select: Select, column: string): Expression[] {
  const { readers, isUntraced, isLimited, rename } = resultUseOf(semantics, select);
  const key = rename(column);
  if (!key || isUntraced || isLimited || readers.some((reader) => isNamedByTemplate(semantics, reader))) return [];
  const clauses = readers.map((reader) => clausesOfReader(semantics, reader, key));
  return clauses.every(({ length }) => length > 0) ? clauses.flat() : [];
}

function clausesOfReader(semantics: Semantics, reader: Input, key: string): Expression[] {
  const { node: select } = reader.scope;
  const isRank = (value: Expression): boolean => {
    const use = semantics.useOf(value);
    return use?.kind === 'column' && soleOwner(use.owner) === reader && use.name.key === key;
  };
  if (select.kind !== 'select' || (reader.cte && reader.cte.start <= select.start && select.end <= reader.cte.end)) return [];
  const filter = semantics
    .conditionsOn(reader)
    .find(
      ({ node, join }) =>
        !survivesFailing(reader, join) && isOne(semantics, node, isRank) && isFixedWith(semantics, reader.node, node),
    );
  if (filter) return [filter.join?.node.on ?? select.where ?? filter.node];

  // This query only passes the rank on, so its own readers must filter it.
  const { isGrouped, windows } = reductionsOf(semantics, select);
  const isStarred = starsOf(select).some(
    (star) =>
      semantics.resolution.stars.get(star)?.includes(reader) &&
      !dropsColumn(star, key) &&
      (!star.qualifier || semantics.useOf(star.qualifier)?.kind === 'row'),
  );
  const item = select.items.find(({ expression }) => isRank(expression));
  const name = isStarred ? key : item && nameOfItem(item)?.key;
  return name && !isGrouped && windows.length === 0 && !semantics.isObscured(select)
    ? clausesOfReaders(semantics, select, name)
    : [];
}

/** Whether a term means `rank = 1`, in any spelling. */
function isOne(semantics: Semantics, term: Expression, isRank: (value: Expression) => boolean): boolean {
  const rank = rankKeptAtOne(semantics.script.text, term);
  return rank !== undefined && isRank(rank);
}
