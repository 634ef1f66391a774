import { conditionsOf } from '../../semantics/scope/conditions';
import { isPseudoColumn } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { RangeSet, type Range } from '../../syntax/range';
import { refuse } from '../refusal';

/** Refuses if a stored query leaves a required partition filter to its readers, whose filters will no longer reach the table. */
export function requireOwnPartitionFilters(semantics: Semantics, stored: Range[]): void {
  const parts = new RangeSet(stored);
  const scopes = semantics.selects.filter(({ node }) => parts.contains(node));
  for (const input of scopes.flatMap(({ inputs }) => inputs)) {
    const { column = '', isFilterRequired } = input.metadata?.partitioning ?? {};
    const isKey = (key: string): boolean => key === column.toLowerCase() || isPseudoColumn(key);
    // Outside the table's own query, the column may have any name.
    const mayFilter = (scope: SelectScope): boolean =>
      semantics.hasObscuredFilters(scope) ||
      scope.joins.some(({ using }) => using.some(({ name }) => isKey(name.key))) ||
      conditionsOf(scope).some(({ node }) => scope !== input.scope || semantics.usesIn(node).some(({ name }) => isKey(name.key)));
    if (isFilterRequired && !scopes.some(mayFilter))
      refuse(
        'query-shape',
        `${semantics.describe(input)} requires a partition filter, and a filter in an outer query would no longer apply to it. Add the filter here first.`,
      );
  }
}
