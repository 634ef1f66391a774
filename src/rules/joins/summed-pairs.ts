// A join whose two sides are both summed, although the joined side has several rows for each key.
import { listed } from '../../format/figures';
import { isBlindToRepeats } from '../../rewrites/joins/repeats';
import { namesReadFrom } from '../../rewrites/rows/uses';
import { columnKeyOf, soleInputOf } from '../../semantics/joins/comparisons';
import { joinRange } from '../../semantics/joins/sites';
import { plainSelectOf } from '../../semantics/readers';
import type { Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { nameOfItem } from '../../syntax/predicates';
import { builderOf, starredInputOf } from '../analysis/builders';
import { isLarge } from '../analysis/sizes';
import { reportAt, type Report } from '../rule';
import { isRewritten, pointerToRewrite } from './advice';
import { repeatingJoinsOf } from './discarded-matches';
import { keysOf } from './spare-keys';
import { variationOf } from './varying-keys';

export function summedPairsIn(semantics: Semantics, scope: SelectScope): Report[] {
  if (scope.joins.length === 0 || !scope.node.groupBy || scope.node.groupBy.hasSets) return [];
  const sums = semantics
    .multiRowCallsOf(scope.node)
    .filter((call) => call.name === 'SUM' && !call.over && !isBlindToRepeats(call));
  const summed = new Set(sums.flatMap((call) => soleInputOf(semantics, call) ?? []));
  const [first] = scope.inputs;
  if (!first || summed.size < 2 || !summed.has(first) || !isLarge(semantics, first)) return [];
  return repeatingJoinsOf(semantics, scope).flatMap(({ join, input }) => {
    const spare = summed.has(input) && !isRewritten(semantics, join) ? unusedGroupsOf(semantics, input) : [];
    if (spare.length === 0) return [];
    const advice =
      pointerToRewrite(semantics, join, ['aggregate-first']) ??
      'Group it by the columns that you use before the join, and multiply the other side by the size of each group if the copies are intended.';
    const message = `${semantics.nameOf(input)} has a row for each ${listed(spare.slice(0, 3))}, which this query does not use. The join repeats a row of ${semantics.nameOf(first)} for each of them, and the sums count every copy. ${advice}`;
    return reportAt(joinRange(semantics, join), message, { work: { measure: 'rows', inputs: [first] } });
  });
}

/** Returns the columns that an input's own query or model groups by, and that likely give it several rows for those in use. */
function unusedGroupsOf(outer: Semantics, input: Input): string[] {
  const source = starredInputOf(plainSelectOf(outer, input)) ?? input;
  const isFiltered = source !== input && outer.conditionsOn(source).length > 0;
  const builder = source.kind === 'table' ? builderOf(outer, source) : undefined;
  const semantics = builder?.semantics ?? outer;
  const inner = isFiltered || builder?.names ? undefined : plainSelectOf(semantics, builder ?? source);
  if (!inner?.node.groupBy || inner.node.groupBy.hasSets || inner.node.qualify) return [];
  const used = namesReadFrom(outer, input);
  const unused = new Set(
    inner.node.items.flatMap((item) =>
      used.includes(nameOfItem(item)?.key ?? '') ? [] : semantics.signatureOf(item.expression),
    ),
  );
  const spare = keysOf(semantics, inner.node).filter(
    (key) => unused.has(semantics.signatureOf(key)) && semantics.columnsIn(key).length > 0,
  );
  // The start and the end of a period describe a key, such as a campaign.
  if (spare.some((key) => /(^|_)(begin|start|end)(_|$)/.test(columnKeyOf(semantics, key) ?? ''))) return [];
  const variation = spare[0] && variationOf(semantics, inner, spare);
  // One other id may be that of a parent, such as the account of a campaign. Several rarely all are.
  const ids = spare.filter((key) => /_id$/.test(columnKeyOf(semantics, key) ?? ''));
  const varying = variation === 'varies' ? spare : variation === 'unknown' && ids.length > 2 ? ids : [];
  return varying.map((key) => semantics.quote(key));
}
