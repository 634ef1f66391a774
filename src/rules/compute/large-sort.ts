import { formatCount } from '../../format/figures';
import { keepsRows } from '../../semantics/grouping';
import { isTableModel } from '../../semantics/order';
import { selectsOf } from '../../semantics/readers';
import { rightOf } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Query } from '../../syntax/tree';
import { isLarge, isManyByNames, isOnlyClustered, MANY_ROWS, tableUnderGroups } from '../analysis/sizes';
import { mayBeMany, volumeOf } from '../analysis/volume';
import { reportAt, type Report, type Rule } from '../rule';

const MANY_JOINS = 4;

export const largeSort: Rule = {
  name: 'large-sort',
  title: 'A large sort runs on one worker',
  severity: 'warning',
  rewrites: ['remove-order-by'],
  doc: {
    harm: 'The final sort of a result runs on one worker. With millions of rows, it fails with "Resources exceeded". So does any sort whose `LIMIT` and `OFFSET` add up to 10 million, because the worker keeps the skipped rows too.',
    example: 'SELECT customer_id, page FROM shop.clicks ORDER BY clicked_at',
    better: 'SELECT customer_id, page FROM shop.clicks',
    silent: ['The sort has a smaller `LIMIT`', 'The sort follows an aggregation'],
    onlyIfNamed: ['Nothing shows that [many rows](#how-rules-know-a-size) reach the sort'],
    hints: ['The size is unknown, but the query has many joins and returns a row for each id, so it likely fills a table'],
  },
  check: (semantics) => semantics.all('query').flatMap((query) => inSort(semantics, query) ?? []),
};

function inSort(semantics: Semantics, query: Query): Report | undefined {
  const { orderBy, limit, pipes, body } = query;
  const [first] = orderBy;
  if (!first || pipes.length > 0 || semantics.isObscured({ start: first.start, end: query.end })) return undefined;
  const [count = NaN, skipped = 0] = [limit?.count, limit?.offset].map((part) => part && Number(semantics.textOf(part)));
  if (limit ? !((count || 0) + (skipped || 0) >= MANY_ROWS) : !isResult(semantics, query)) return undefined;

  const range = { start: semantics.tokenAt(first.start, -2).start, end: query.end };
  if (skipped >= MANY_ROWS)
    return reportAt(
      range,
      `One worker sorts and keeps the ${formatCount(skipped)} rows that \`OFFSET\` skips, and may run out of memory. Filter on the sort key from where the last page ended, or compute a median with \`APPROX_QUANTILES\`.`,
    );
  const volumes = selectsOf(semantics, body).flatMap((scope) =>
    keepsRows(semantics, scope) ? (volumeOf(semantics, scope) ?? []) : [],
  );
  const { evidence, table } = volumes.find((volume) => volume.evidence) ?? {};
  if (!limit && !evidence && isPipelineStep(semantics, query))
    return reportAt(
      range,
      'One worker sorts the whole result of these joins. If the result is written to a table, remove the `ORDER BY`, because a table keeps no order.',
      { isMinor: true },
    );
  if (!volumes.some(mayBeMany)) return undefined;
  const advice = limit ? 'lower the `LIMIT`' : 'add a `LIMIT` if you need only the first rows';
  const message = [
    'One worker sorts the whole result, and may run out of memory.',
    evidence ?? [],
    `Remove the \`ORDER BY\`, or ${advice}.`,
  ];
  return reportAt(range, message.flat().join(' '), {
    isGuess: !evidence,
    lacksSize: table && isOnlyClustered(semantics, table),
    fixedBy: [],
  });
}

/** Guesses whether a plain query fills a table: it has many joins, and returns a row for each id of a table of unknown size. */
function isPipelineStep(semantics: Semantics, { body }: Query): boolean {
  const joined = semantics.selects
    .flatMap(({ joins }) => joins)
    .filter((join) => rightOf(join).some((input) => isLarge(semantics, input)));
  if (joined.length < MANY_JOINS || semantics.node.kind !== 'query-statement') return false;
  return selectsOf(semantics, body).some(({ node, inputs }) => {
    const table = tableUnderGroups(semantics, inputs);
    const isUnsized = table !== undefined && table.metadata?.rows === undefined;
    return (
      node.kind === 'select' && !semantics.isAggregated(node) && isUnsized && inputs[0] && isManyByNames(semantics, inputs[0])
    );
  });
}

/** Whether a query's order is that of the statement's result or export. */
function isResult(semantics: Semantics, query: Query): boolean {
  const { node } = semantics;
  const outer = semantics.outerQueryOf(query) ?? query;
  const isShown =
    (node.kind === 'query-statement' && !semantics.isDefinition && !isTableModel(semantics)) ||
    (node.kind === 'command' && node.verb === 'EXPORT');
  const isWhole = (): boolean => selectsOf(semantics, outer.body).length === selectsOf(semantics, query.body).length;
  return (
    isShown &&
    semantics.parentOf(outer) === node &&
    (outer === query || (!outer.limit && outer.orderBy.length === 0 && isWhole()))
  );
}
