import { formatBytes, formatRows, GIB } from '../../format/figures';
import { keepsRows } from '../../semantics/grouping';
import { tiesIn } from '../../semantics/joins/links';
import { joinRange, joinsArray } from '../../semantics/joins/sites';
import { inputsUnder, plainSelectOf } from '../../semantics/readers';
import type { Input, Scope } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { largestTableOf } from '../analysis/sizes';
import { reportAt, type Report, type Rule } from '../rule';
import { shareRead } from './partitions-read';

const MOST_DIMENSIONS = 4;
export const DIMENSION_ROWS = 5_000_000;

export const biEngineJoin: Rule = {
  name: 'bi-engine-join',
  title: 'BI Engine cannot accelerate a join',
  severity: 'warning',
  appliesTo: 'dashboards',
  doc: {
    harm: 'BI Engine accelerates inner and left joins of one fact table with up to four dimension tables. Each dimension table must have under 5 million rows. It can have at most 5 GiB, or 1 GiB in the partitions that are read.',
    example:
      'SELECT c.region, COUNT(*) AS n\nFROM shop.clicks AS k JOIN shop.customers AS c ON c.id = k.customer_id\nGROUP BY c.region',
    better: 'SELECT p.section, COUNT(*) AS n\nFROM shop.clicks AS k JOIN shop.pages AS p USING (page)\nGROUP BY p.section',
  },
  check: (semantics) => semantics.resolution.scopes.flatMap((scope) => (scope.joins.length > 0 ? inScope(semantics, scope) : [])),
};

export function joinDoubts(semantics: Semantics): string[] {
  const inJoins = semantics.resolution.scopes.flatMap((scope) => {
    const joins = scope.joins.filter((join) => !joinsArray(join) && !semantics.isUnused(join.node));
    if (joins.length === 0) return [];
    const isTied = tiesIn(semantics, scope, false);
    const computed = inputsUnder(semantics, scope.inputs).find((input) => !isTableRows(semantics, input));
    const large = dimensionsOf(semantics, scope).filter(
      (input) => input.metadata?.partitioning && (input.metadata.bytes ?? 0) * shareRead(semantics, input).most > GIB,
    );
    return [
      joins.every(isTied) ? [] : 'A join has no equality, and may run as a cross join.',
      computed ? `BI Engine joins only tables as they are read, and ${semantics.nameOf(computed)} is computed first.` : [],
      large.map((input) => `The query may read over 1 GiB of partitions from the dimension table ${semantics.describe(input)}.`),
    ].flat();
  });
  const hasSubquery = semantics
    .all('subquery')
    .some((subquery) => !semantics.isUnused(subquery) && semantics.inputsIn(subquery).some(({ kind }) => kind !== 'array'));
  const correlated = semantics.inputs.flatMap((input) =>
    input.array && semantics.columnsIn(input.array).length > 0 && !semantics.isUnused(input.node)
      ? `${semantics.quote(input.node)} is a correlated join, which BI Engine's documentation does not list. If the array only names a value, compute that in the select list.`
      : [],
  );
  return [
    ...new Set([...inJoins, ...correlated]),
    ...(hasSubquery ? ['A subquery runs as a join, of a kind that BI Engine may not support.'] : []),
  ];
}

/** Whether an input is a table, an array, or a query that only filters one input and selects from it. */
function isTableRows(semantics: Semantics, input: Input): boolean {
  const scope = plainSelectOf(semantics, input);
  if (!scope) return input.kind === 'table' || input.kind === 'array';
  return keepsRows(semantics, scope) && semantics.multiRowCallsOf(scope.node).length === 0 && scope.joins.every(joinsArray);
}

function inScope(semantics: Semantics, scope: Scope): Report[] {
  const joins = scope.joins.filter((join) => !joinsArray(join));
  const isTied = tiesIn(semantics, scope, false);
  const kinds = joins.flatMap((join) => {
    const { type } = join.node;
    // A comma with an equality in WHERE is an inner join.
    const isCross = (type === 'CROSS' || type === 'COMMA') && !isTied(join);
    if (!isCross && type !== 'RIGHT' && type !== 'FULL') return [];
    const advice =
      type === 'RIGHT' ? 'Swap its sides and write `LEFT JOIN`' : 'Store the joined rows in a table, and read that table';
    return reportAt(
      joinRange(semantics, join),
      `BI Engine accelerates inner and left joins, but not a \`${isCross ? 'CROSS' : type} JOIN\`. ${advice}.`,
    );
  });
  const extra = joins[MOST_DIMENSIONS];
  const count = extra
    ? [
        reportAt(
          joinRange(semantics, extra),
          `This joins ${joins.length} dimension tables, and BI Engine supports ${MOST_DIMENSIONS}. Join some of them beforehand, in a table or a materialized view.`,
        ),
      ]
    : [];
  return [...kinds, ...count, ...dimensionsOf(semantics, scope).flatMap((dimension) => ifTooLarge(semantics, dimension))];
}

/** The tables that are joined, without the largest, which is the fact table. */
function dimensionsOf(semantics: Semantics, { inputs, joins }: Scope): Input[] {
  const tables =
    joins.length > 0
      ? inputs.flatMap((input) => (input.kind === 'table' ? input : (largestTableOf(semantics, [input]) ?? [])))
      : [];
  // A table of unknown size may be the fact table, unless another table is too large to be a dimension.
  const rowsOf = ({ metadata }: Input): number => metadata?.rows ?? DIMENSION_ROWS - 1;
  return tables.sort((first, second) => rowsOf(second) - rowsOf(first)).slice(1);
}

function ifTooLarge(semantics: Semantics, input: Input): Report[] {
  const { rows = 0, bytes = 0, partitioning } = input.metadata ?? {};
  const read = bytes * shareRead(semantics, input).likely;
  const fault =
    rows >= DIMENSION_ROWS
      ? `${formatRows(rows)}, and BI Engine supports under 5 million`
      : partitioning
        ? read > GIB && `${formatBytes(read)} in the partitions that are read, and BI Engine supports 1 GiB`
        : bytes > 5 * GIB && `${formatBytes(bytes)}, and BI Engine supports 5 GiB`;
  return fault
    ? [
        reportAt(
          input.node,
          `This dimension table has ${fault}. Copy the columns that you need into the fact table, or into a smaller table.`,
        ),
      ]
    : [];
}
