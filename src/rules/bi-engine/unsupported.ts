import type { ColumnMetadata } from '../../catalog/metadata';
import { sum } from '../../format/collections';
import { formatBytes, formatRows } from '../../format/figures';
import { functionsDefinedIn } from '../../semantics/calls';
import { isStoredFunction } from '../../semantics/functions';
import { neighboursIn } from '../../semantics/neighbours';
import type { Input } from '../../semantics/scope/model';
import { metadataOf } from '../../semantics/scope/shapes';
import type { Semantics } from '../../semantics/semantics';
import { wordSet } from '../../syntax/keywords';
import { dropsColumn } from '../../syntax/predicates';
import type { Range } from '../../syntax/range';
import { starsReachingResult } from '../analysis/stars';
import { wildcardsOf } from '../../semantics/filters/suffixes';
import { reportAt, type Report, type Rule } from '../rule';
import { shareRead, type Estimate } from './partitions-read';

const WINDOW_ROWS = 5_000_000;
const WINDOW_BYTES = 300 * 1024 ** 2;
const MOST_ROWS = 7_000_000_000;
const WINDOW_FUNCTIONS = wordSet(`
  ANY_VALUE AVG BIT_AND BIT_OR BIT_XOR CORR COUNT COUNTIF COVAR_POP COVAR_SAMP CUME_DIST DENSE_RANK FIRST_VALUE LAG
  LAST_VALUE LEAD LOGICAL_AND LOGICAL_OR MAX MIN NTH_VALUE NTILE PERCENT_RANK PERCENTILE_CONT PERCENTILE_DISC RANK
  ROW_NUMBER ST_CLUSTERDBSCAN STDDEV STDDEV_POP STDDEV_SAMP STRING_AGG SUM VAR_POP VAR_SAMP VARIANCE`);

export const biEngineUnsupported: Rule = {
  name: 'bi-engine-unsupported',
  title: 'BI Engine does not support part of this query',
  severity: 'warning',
  appliesTo: 'dashboards',
  doc: {
    harm: 'BI Engine does not accelerate wildcard or external tables, JSON or RANGE data, JavaScript or remote functions, recursion, ML, search, transactions, writes to a table, or over 7 billion rows. It runs a window function only over one small unpartitioned table with no join, and never `ARRAY_AGG`.',
    example: "SELECT name, COUNT(*) AS n FROM `shop.events_*` WHERE _TABLE_SUFFIX > '2026' GROUP BY name",
    better: 'SELECT page, COUNT(*) AS n FROM shop.clicks GROUP BY page',
  },
  check(semantics) {
    const { node, inputs, resolution, script } = semantics;
    const neighbours = neighboursIn(script);
    const calls = (isOne: (name: string) => boolean): Range[] =>
      semantics.all('call').flatMap(({ name, nameRange }) => (isOne(name) ? nameRange : []));
    const columns = (type: string): Range[] => [
      ...semantics.all('path').filter((path) => metadataOf(path, resolution)?.type === type),
      ...starsReachingResult(semantics.unit, true).flatMap(({ star, inputs: starred }) =>
        starred
          .flatMap(({ metadata }) => metadata?.columns ?? [])
          .some((column) => containsType(column, type) && !dropsColumn(star, column.name.toLowerCase()))
          ? star
          : [],
      ),
      ...semantics.all('type').filter(({ name }) => name === type),
      ...semantics.all('literal').filter((literal) => literal.type === type),
    ];
    const writes = /^(insert|update|delete|merge)$/.test(node.kind) || (node.kind === 'create-table' && !node.temporary);
    const isInTransaction = neighbours.isInTransaction(node) && inputs.length > 0;
    const features: [string, Range[]][] = [
      ['a wildcard table', wildcardsOf(semantics).map((input) => input.node)],
      [
        'an external table',
        [
          ...inputs.flatMap((input) => (input.metadata?.type === 'EXTERNAL' ? input.node : [])),
          ...calls((name) => name === 'EXTERNAL_QUERY'),
        ],
      ],
      ['JSON data', [...columns('JSON'), ...calls((name) => /^(PARSE_JSON|TO_JSON|JSON_OBJECT|JSON_ARRAY)$/.test(name))]],
      ['RANGE data', [...columns('RANGE'), ...calls((name) => /^RANGE(_(?!BUCKET)\w+)?$/.test(name))]],
      [
        'a JavaScript or remote function',
        calls(
          (name) =>
            functionsDefinedIn(semantics.script)
              .get(name)
              ?.some(({ statement }) => !statement.body) === true,
        ),
      ],
      ['an ML function', calls((name) => /^(ML|AI)\./.test(name))],
      ['a search function', calls((name) => /^(VECTOR_)?SEARCH$/.test(name))],
      [
        'a recursive CTE',
        semantics.all('with').flatMap(({ recursive, start }) => (recursive ? semantics.tokenAt(start, 1) : [])),
      ],
      ['a write to a table', writes ? [semantics.tokenAt(node.start)] : []],
      ['a transaction', isInTransaction ? [semantics.tokenAt(node.start)] : []],
      [
        'over 7 billion rows',
        rowsRead(semantics, inputs, 'likely') > MOST_ROWS
          ? inputs
              .toSorted((first, second) => rowsRead(semantics, [second], 'likely') - rowsRead(semantics, [first], 'likely'))
              .map((input) => input.node)
          : [],
      ],
    ];
    const reports = features.flatMap(([feature, [place]]) =>
      place
        ? reportAt(
            place,
            `BI Engine does not accelerate a query with ${feature}. Store the result in a table with a scheduled query, and read that table.`,
          )
        : [],
    );
    return [...reports, ...inWindows(semantics)];
  },
};

export function unsupportedDoubts(semantics: Semantics): string[] {
  const rows = rowsRead(semantics, semantics.inputs, 'most');
  const stored = semantics.all('call').filter(isStoredFunction);
  return [
    ...(rows > MOST_ROWS
      ? [
          `The query may read up to ${formatRows(rows)}, and BI Engine supports 7 billion. It is not known how much the filters skip.`,
        ]
      : []),
    ...new Set(stored.map(({ nameRange }) => `${semantics.quote(nameRange)} may be a JavaScript or remote function.`)),
  ];
}

/** The limit is for the whole query. */
function rowsRead(semantics: Semantics, inputs: Input[], bound: keyof Estimate): number {
  return sum(
    inputs.map((input) =>
      input.metadata?.rows && !semantics.isUnused(input.node) ? input.metadata.rows * shareRead(semantics, input)[bound] : 0,
    ),
  );
}

function containsType(column: ColumnMetadata, type: string): boolean {
  return column.type === type || column.fields.some((field) => containsType(field, type));
}

function inWindows(semantics: Semantics): Report[] {
  const windows = semantics.all('call').filter(({ over }) => over);
  const unsupported = windows.find(({ name }) => !WINDOW_FUNCTIONS.has(name));
  const first = unsupported ?? windows[0];
  const tables = semantics.inputs.filter(({ kind }) => kind === 'table');
  const metadata = tables[0]?.metadata;
  const operators = new Set(
    windows.map((call) => `${semantics.holderOf(call)?.start} ${call.over && semantics.signatureOf(call.over)}`),
  ).size;
  const limits = [
    unsupported && `such as \`${unsupported.name}\``,
    (tables.length > 1 || semantics.all('join').length > 0) && 'in a query with a join or a second table',
    metadata?.partitioning && 'over a partitioned table',
    (metadata?.rows ?? 0) >= WINDOW_ROWS && 'over 5 million rows or more',
    (metadata?.bytes ?? 0) * operators > WINDOW_BYTES &&
      `over ${formatBytes((metadata?.bytes ?? 0) * operators)}, where the limit is 300 MiB`,
  ];
  const limit = limits.find(Boolean);
  return first && limit
    ? [
        reportAt(
          first,
          `BI Engine does not run a window function ${limit}, so only the reads before it are accelerated. Store the window's result in a table.`,
        ),
      ]
    : [];
}
