import { sum } from '../../format/collections';
import { formatBytes, formatCount, GIB } from '../../format/figures';
import { bestAt } from '../../rewrites/attempts';
import { repeatedScansIn } from '../../rewrites/one-pass/one-pass';
import type { Scan } from '../../rewrites/one-pass/scans';
import { rangeOf } from '../../rewrites/one-pass/site';
import { storeFor } from '../../rewrites/store-cte/store-cte';
import { scopesOf } from '../../semantics/readers';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Cte } from '../../syntax/tree';
import { expansionOf, passesOf } from '../analysis/expansion';
import { heaviestTableOf } from '../analysis/sizes';
import { hasCostlyFilter, isWork, parsesText } from '../analysis/work';
import { reportAt, type Report, type Rule } from '../rule';

/** A CTE that only parses text is worth storing if it is read this often. */
const MANY_PARSES = 3;

export const repeatedCte: Rule = {
  name: 'repeated-cte',
  title: 'A CTE may be computed several times',
  severity: 'info',
  explainedBy: 'cte-expansion',
  rewrites: ['store-cte'],
  doc: {
    harm: 'BigQuery may evaluate a CTE again for each reference to it. If the CTE joins, groups, windows or unnests a large table, looks its rows up in a correlated or `IN` subquery, or reads a view that does such work, that work is repeated. A reference in a Jinja loop counts once for each iteration.\n\nThe fix stores the CTE in a temporary table, in `pre_operations` for Dataform. In a dbt model or a Dataform view, it moves the CTE to [a new model](rewrites.md#a-fix-that-adds-a-model).',
    example:
      'WITH visits AS (SELECT customer_id, COUNT(*) AS n FROM shop.clicks GROUP BY customer_id)\nSELECT customer_id FROM visits WHERE n > (SELECT AVG(n) FROM visits)',
    silent: ['The CTE only selects from a table with a simple filter, or is recursive', 'The table is under 10 GiB'],
    onlyIfNamed: ['The finding is a hint, and `cte-expansion` reports the statement'],
    hints: [
      'The query defines a view',
      'The CTE only parses JSON or text, and is read at least three times',
      'The CTE only filters a table, with a user-defined function, a subquery, JSON or `UNNEST`',
      'The size is unknown, and the CTE is read only twice',
    ],
  },
  check: (semantics) => semantics.all('cte').flatMap((cte) => (semantics.isToCheck(cte.name) ? reportOn(semantics, cte) : [])),
};

function reportOn(semantics: Semantics, cte: Cte): Report | [] {
  const readers = semantics.readersOf(cte.query).filter(({ node }) => !semantics.isUnused(node));
  const [reader] = readers;
  const clause = semantics.parentOf(cte);
  const reads = readsOf(semantics, readers);
  if (!reader || reads < 2 || (clause?.kind === 'with' && clause.recursive)) return [];
  // A CTE that is repeated itself has its own finding.
  const isOwn = (input: Input): boolean =>
    input === reader || !input.query || readsOf(semantics, semantics.readersOf(input.query)) < 2;
  const reached = new Set([reader]);
  for (const input of reached)
    for (const inner of scopesOf(semantics, input).flatMap(({ inputs }) => inputs)) if (isOwn(inner)) reached.add(inner);
  const under = [...reached];
  const hasWork = under.some((input) => isWork(semantics, input));
  const isParsing =
    !hasWork &&
    under.some(
      ({ query }) => query && (hasCostlyFilter(semantics, query) || (reads >= MANY_PARSES && parsesText(semantics, query))),
    );
  const table = hasWork || isParsing ? heaviestTableOf(semantics, [reader]) : undefined;
  const bytes = table?.metadata?.bytes;
  if (!table || (bytes ?? Infinity) < 10 * GIB) return [];
  // `repeated-scan` has the better fix, where that applies.
  const isRead = (scans: Scan[]): boolean => readers.every(({ scope }) => scans.some((scan) => scan.scope === scope));
  const isMerged = ({ scans }: { scans: [Scan, ...Scan[]] }): boolean =>
    isRead(scans) && bestAt(semantics, rangeOf(scans).start, ['one-pass']) !== undefined;
  if (repeatedScansIn(semantics).some(isMerged)) return [];

  const copies = Math.max(reads, expansionOf(semantics).copies.get(cte) ?? 0);
  const direct = reads > readers.length ? `in a loop, ${formatCount(reads)} times or more` : `${reads} times`;
  const times = `${direct}${copies > reads ? `, or ${formatCount(copies)} through other CTEs` : ''}`;
  const size = bytes === undefined ? '' : ` over a table of ${formatBytes(bytes)}`;
  const message = `${semantics.quote(cte.name)} is read ${times}, and BigQuery may repeat its work${size} each time. Store it in ${storeFor(semantics)}.`;
  const isRepeatedOnce = reads === 2 && copies <= 4;
  return reportAt(cte.name, message, {
    // Storing a CTE costs a write, which a single repeat may not pay for. The readers of a view may filter it, which a stored table would prevent.
    isMinor: (isRepeatedOnce && bytes === undefined) || semantics.isDefinition || !hasWork,
    work: { measure: 'reads', inputs: [reader] },
  });
}

function readsOf(semantics: Semantics, readers: Input[]): number {
  return sum(readers.map((reader) => passesOf(semantics, reader)));
}
