import { formatBytes } from '../../format/figures';
import { ctesReadBy, removeFrom } from '../../rewrites/split/stage/ctes';
import { replacing } from '../../syntax/edit';
import { unparenthesized } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Column, Input } from '../../semantics/scope/model';
import { isLoop, tablesOf } from '../../semantics/script';
import type { Cte } from '../../syntax/tree';
import { GIB, heaviestTableOf, inputsUnder, keepsRows, selectsOf } from '../analysis/sizes';
import type { Semantics } from '../../semantics/semantics';
import { reportAt, type Fix, type Rule } from '../rule';

export const repeatedCte: Rule = {
  name: 'repeated-cte',
  severity: 'info',
  doc: {
    harm: 'BigQuery may evaluate a CTE once for each time that it is named. Where it joins, groups or windows a large table, that work is repeated.',
    example:
      'WITH visits AS (SELECT customer_id, COUNT(*) AS n FROM shop.clicks GROUP BY customer_id)\nSELECT customer_id FROM visits WHERE n > (SELECT AVG(n) FROM visits)',
    silent: 'on a CTE that only picks and filters, on a recursive one, in a view, and unless table metadata shows 10 GiB or more',
  },
  check(semantics) {
    if (semantics.isDefinition) return [];
    return semantics.all('cte').flatMap((cte) => {
      const readers = semantics.readersOf(cte.query).filter(({ node }) => !semantics.isUnused(node));
      const [reader] = readers;
      const clause = semantics.parentOf(cte);
      if (!reader || readers.length < 2 || (clause?.kind === 'with' && clause.recursive)) return [];
      // A CTE that is repeated itself has its own finding.
      const under = inputsUnder(
        semantics,
        [reader],
        (_, input) => input === reader || !input.query || semantics.readersOf(input.query).length < 2,
      );
      if (
        !under.some(
          (input) =>
            (input === reader || !input.query || semantics.readersOf(input.query).length < 2) && doesWork(semantics, input),
        )
      )
        return [];
      const table = heaviestTableOf(semantics, [reader]);
      const bytes = table?.metadata?.bytes;
      if (!table || (bytes ?? Infinity) < 10 * GIB) return [];
      const size = bytes === undefined ? '' : ` over a table of ${formatBytes(bytes)}`;
      const message = `${semantics.quote(cte.name)} is read ${readers.length} times, and BigQuery may repeat its work${size} each time. Store it in a temporary table.`;
      return reportAt(cte.name, message, { isGuess: size === '', fix: () => asTemporaryTable(semantics, cte, reader) });
    });
  },
};

function doesWork(semantics: Semantics, { query }: Input): boolean {
  return (query ? selectsOf(semantics, query.body) : []).some((scope) => {
    const large = scope.inputs.filter((input) => semantics.isLarge(input)).length;
    return (
      large > 1 ||
      (large > 0 && (!keepsRows(semantics, scope) || (scope.node.kind === 'select' && semantics.foldsOf(scope.node).length > 0)))
    );
  });
}

/** The table takes the CTE's name, so its readers stay as they are. */
function asTemporaryTable(semantics: Semantics, cte: Cte, { shape }: Input): Fix | undefined {
  const { node, script, sql } = semantics;
  const clause = semantics.parentOf(cte);
  const isTopLevel =
    clause?.kind === 'with' &&
    ['query-statement', 'insert', 'create-table'].includes(node.kind) &&
    semantics.ancestorsOf(clause).every(({ kind }) => /^(query|parenthesized-query)$/.test(kind) || kind === node.kind);
  const names = new Set(shape.columns.flatMap(({ name }) => name?.key ?? []));
  const isStorable =
    !shape.isValueTable && names.size === shape.columns.length && shape.unknownRuns <= 1 && !shape.columns.some(isUntyped);
  const isNameTaken = script.units.some((unit) =>
    tablesOf(unit).some(({ name }) => name.parts.join('.').toLowerCase() === cte.name.key),
  );
  const needed = ctesReadBy(semantics, [cte]);
  const isSpelledOtherwise = semantics
    .readersOf(cte.query)
    .some((reader) => reader.node.kind === 'table' && reader.node.name.parts[0] !== cte.name.value);
  if (!isTopLevel || !isStorable || isNameTaken || isSpelledOtherwise || needed.some((other) => !contains(clause, other)))
    return undefined;
  // A model is one query, and cannot become a script.
  if (semantics.context.model || semantics.all('parameter').some(({ name }) => !name)) return undefined;

  const gone = [cte];
  for (const other of needed.toReversed())
    if (semantics.readersOf(other.query).every((reader) => gone.some((each) => contains(each, reader.node)))) gone.push(other);
  const body = semantics.textOf({ start: semantics.tokenAt(cte.name.end, 1).start, end: cte.end });
  const withClause = needed.length > 0 ? sql`\nWITH ${needed.map((other) => semantics.textOf(other)).join(',\n')}\n` : ' ';
  const mayRunAgain = semantics.unit.ancestors.some((block) => isLoop(block) || block.form === 'PROCEDURE');
  return {
    title: 'Store the CTE in a temporary table',
    review:
      "The statement becomes a script, which takes no destination table. Reading the temporary table is billed, its readers' filters no longer prune what it reads, and it stores a NULL array as empty.",
    edits: [
      replacing(
        { start: node.start, end: node.start },
        sql`CREATE ${mayRunAgain ? sql`OR REPLACE ` : ''}TEMP TABLE ${semantics.textOf(cte.name)} AS${withClause}${body};\n\n`,
      ),
      ...removeFrom(semantics, clause, (each) => gone.includes(each)),
    ],
  };
}

/** A table stores a bare `NULL` or `[]` with the type INT64, whatever its readers take it for. */
function isUntyped({ expressions }: Column): boolean {
  return (
    expressions.length > 0 &&
    expressions
      .map(unparenthesized)
      .every((value) =>
        value.kind === 'array' ? !value.type && value.elements.length === 0 : value.kind === 'literal' && value.type === 'NULL',
      )
  );
}
