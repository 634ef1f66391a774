// Repeated work that `one-pass` cannot merge, because the results go to different places or the joins differ.
import { repeatedIn } from '../../rewrites/one-pass/scans';
import { inputsUnder } from '../../semantics/readers';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Semantics } from '../../semantics/semantics';
import { OWN_MODEL } from '../../syntax/template/model';
import type { Select } from '../../syntax/tree';
import { isLarge } from '../analysis/sizes';
import { repeatsWork } from '../analysis/work';
import { chainFrom, KINDS, type Read } from './kinds-of-work';
import { isNamed, originOf, picksDates } from './query-keys';

/** The end of a range of dates, or a single day. */
const ENDS_PERIOD = /<|(?<![>!])=|\b(BETWEEN|IN)\b/i;

type Reads = [Read, ...Read[]];

export interface RepeatedWork {
  reads: Reads;
  message: string;
}

/** `reported` has the queries that another finding already names. */
export function repeatedWorkIn(semantics: Semantics, reported: ReadonlySet<Select>): RepeatedWork[] {
  if (semantics.selects.length < 2) return [];
  const all = semantics.selects.flatMap((scope) => {
    const [source] = scope.inputs;
    return source && isNamed(source) ? { scope, source, origin: originOf(semantics, source) } : [];
  });
  const taken = new Set(reported);
  return repeatedIn(all, ({ origin }) => origin).flatMap((alike) => {
    const [{ source }] = alike;
    const isOwnTable = source.node.kind === 'table' && source.node.name.model === OWN_MODEL;
    if (isOwnTable || !isLarge(semantics, source)) return [];
    // `repeated-cte` reports a CTE that does work of its own.
    const hasWork = source.cte !== undefined && repeatsWork(semantics, [source]);
    const used = alike
      .filter(({ scope }) => !semantics.isUnused(scope.node))
      .sort((first, second) => first.scope.node.start - second.scope.node.start);
    return KINDS.filter(({ isOfAnySource }) => isOfAnySource ?? !hasWork).flatMap((kind) => {
      const keyed = used.flatMap((read) => {
        const key = taken.has(read.scope.node) ? undefined : kind.keyOf(semantics, read);
        return key === undefined ? [] : { read, key };
      });
      return repeatedIn(keyed, ({ key }) => key).flatMap((group) => {
        const reads = independentOf(
          semantics,
          group.map(({ read }) => read),
        );
        const [first, ...others] = kind.among?.(semantics, reads) ?? reads;
        if (!first || others.length + 1 < kind.fewest || pickOwnDates(semantics, [first, ...others])) return [];
        for (const { scope } of [first, ...others]) taken.add(scope.node);
        return {
          reads: [first, ...others] as Reads,
          message: kind.messageOf(semantics, first, others.length + 1, [first, ...others]),
        };
      });
    });
  });
}

/** Leaves out the queries that read the result of another query in the list. */
function independentOf(semantics: Semantics, reads: Read[]): Read[] {
  const scopes = new Set<unknown>(reads.map(({ scope }) => scope));
  return reads.filter(({ scope }) => {
    let needsAnother = false as boolean;
    // The search ends at the first of them, so a chain is not followed again from each link.
    inputsUnder(semantics, semantics.inputsIn(scope.node), (inner) => !(needsAnother ||= inner !== scope && scopes.has(inner)));
    return !needsAnother;
  });
}

/** Queries that each have their own period likely read their own partitions. Periods with no end overlap. */
function pickOwnDates(semantics: Semantics, reads: Reads): boolean {
  const periods = reads.map(({ scope, source }) =>
    [
      scope,
      ...chainFrom(semantics, source)
        .slice(1)
        .map(({ input }) => input.scope),
    ]
      .flatMap((each) => conditionsOf(each))
      .filter((filter) => picksDates(semantics, filter) && ENDS_PERIOD.test(semantics.textOf(filter.node)))
      .map(({ node }) => semantics.signatureOf(node, () => ''))
      .join(),
  );
  return periods.every(Boolean) && new Set(periods).size === periods.length;
}
