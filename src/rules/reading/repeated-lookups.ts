import { listed } from '../../format/figures';
import { repeatedIn } from '../../rewrites/one-pass/scans';
import { comparisonsIn, soleInputOf } from '../../semantics/joins/comparisons';
import { selectsOf } from '../../semantics/readers';
import { isSelect, type SelectScope, type Semantics } from '../../semantics/semantics';
import type { Select } from '../../syntax/tree';
import { isLarge, showsManyRows } from '../analysis/sizes';
import { isNameOfEvents, tableNameOf } from '../analysis/table-names';
import { filtersKeyOf, isNamed, originOf } from './query-keys';
import type { RepeatedWork } from './repeated-work';

const MANY_BRANCHES = 3;

/** Finds the branches of a `UNION ALL` that each join their own table to the same lookups, by the same columns of those. */
export function repeatedLookupsIn(semantics: Semantics, reported: ReadonlySet<Select>): RepeatedWork[] {
  return semantics.all('set-operation').flatMap(({ operator, operands }) => {
    if (operator !== 'UNION ALL') return [];
    const scopes = operands.flatMap((operand) => selectsOf(semantics, operand).filter(isSelect));
    const branches = scopes.flatMap((scope) => {
      const lookups = scope.inputs.slice(1);
      const source = lookups.find((input) => isLarge(semantics, input));
      if (!source || !lookups.every(isNamed) || reported.has(scope.node)) return [];
      const keys = scope.joins.map(({ node: { type, on }, using }) => {
        const compared = (on ? semantics.columnsIn(on) : []).filter(({ owner }) => owner.inputs.some(({ index }) => index > 0));
        return [type, ...[...using, ...compared].map(({ name }) => name.key).sort()];
      });
      const origin = JSON.stringify([lookups.map((input) => originOf(semantics, input)), keys]);
      return keys.every(({ length }) => length > 1) ? { scope, source, origin } : [];
    });
    const alike = repeatedIn(branches, ({ origin }) => origin).flatMap((reads) => {
      const names = listed(reads[0].scope.inputs.slice(1, 4).map((input) => semantics.describe(input)));
      const message = `${reads.length} branches of this \`UNION ALL\` each join ${names} in the same way, with a scan for each. Combine the branches first, and join once.`;
      return reads.length >= MANY_BRANCHES ? { reads, message } : [];
    });
    const taken = new Set(alike.flatMap(({ reads }) => reads.map(({ scope }) => scope)));
    const others = scopes.filter((scope) => !taken.has(scope) && !reported.has(scope.node));
    return [...alike, ...sameLargeJoinIn(semantics, others)];
  });
}

/** Finds a large table that several branches join by the same columns and with the same filters, whatever else they join. */
function sameLargeJoinIn(semantics: Semantics, scopes: SelectScope[]): RepeatedWork[] {
  const joining = scopes.filter(({ node, joins }) => joins.length > 0 && semantics.multiRowCallsOf(node).length === 0);
  const joined = (joining.length > 1 ? joining : []).flatMap((scope) =>
    scope.joins.flatMap(({ node: { type, right }, middle, using }) => {
      const source = scope.inputs[middle];
      if (source?.node !== right || source.kind !== 'table' || !/^(INNER|LEFT)$/.test(type)) return [];
      if (!showsManyRows(semantics, source) && !isNameOfEvents(tableNameOf(source))) return [];
      const conditions = semantics.conditionsOn(source);
      const equal = conditions
        .filter(({ node, join }) => join?.middle === middle && semantics.ownersIn(node).size > 1)
        .flatMap(comparisonsIn)
        .flatMap(({ operator, first, second }) => (operator === '=' ? [first, second] : []))
        .filter((side) => soleInputOf(semantics, side) === source);
      const keys = [...using.map(({ name }) => name.key), ...equal.map((side) => semantics.signatureOf(side, () => ''))].sort();
      const filters = conditions.filter(({ node }) => semantics.ownersIn(node).size === 1);
      const origin = JSON.stringify([originOf(semantics, source), type, keys, filtersKeyOf(semantics, filters)]);
      return keys.length > 0 ? { scope, source, origin } : [];
    }),
  );
  // One table is enough to name for a union.
  const reads = repeatedIn(joined, ({ origin }) => origin).find(
    (all) => new Set(all.map(({ scope }) => scope)).size === all.length,
  );
  if (!reads) return [];
  const message = `${reads.length} branches of this \`UNION ALL\` each join ${semantics.describe(reads[0].source)} on the same columns, with a scan and a shuffle for each. Combine the branches first, and join it once.`;
  return [{ reads, message }];
}
