import { formatCount } from '../../format/figures';
import { keepsRows } from '../../semantics/grouping';
import { isTableModel } from '../../semantics/order';
import { selectsOf } from '../../semantics/readers';
import { rightOf } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Query } from '../../syntax/tree';
import { isLarge, isManyByNames, MANY_ROWS, tableUnderGroups } from '../analysis/sizes';
import { mayBeMany, volumeOf } from '../analysis/volume';
import { reportAt, type Report, type Rule } from '../rule';

const MANY_JOINS = 4;

export const largeSort: Rule = {
  name: 'large-sort',
  title: 'A large sort runs on one worker',
  severity: 'warning',
  rewrites: ['remove-order-by'],
  doc: {
    harm: 'The final sort of a result runs on one worker, and with millions of rows ends in "Resources exceeded". So does any sort whose `LIMIT` and `OFFSET` add up to 10 million, as the worker holds the skipped rows too. Where nothing shows the size, it is a hint at the end of a query with many joins and a row for each id, whose result is likely written to a table.',
    example: 'SELECT customer_id, page FROM shop.clicks ORDER BY clicked_at',
    better: 'SELECT customer_id, page FROM shop.clicks',
    silent: 'with a smaller `LIMIT`, after an aggregation, and unless [many rows](#how-rules-know-a-size) reach the sort',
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
      `One worker sorts and holds the ${formatCount(skipped)} rows that \`OFFSET\` skips, and may run out of memory. Filter on the sort key from where the last page ended, or take a median with \`APPROX_QUANTILES\`.`,
    );
  const volumes = selectsOf(semantics, body).flatMap((scope) =>
    keepsRows(semantics, scope) ? (volumeOf(semantics, scope) ?? []) : [],
  );
  const evidence = volumes.find((volume) => volume.evidence)?.evidence;
  if (!limit && !evidence && isPipelineStep(semantics, query))
    return reportAt(
      range,
      'One worker sorts the whole result of these joins. If it is written to a table, which keeps no order, drop the `ORDER BY`.',
      { isMinor: true },
    );
  if (!volumes.some(mayBeMany)) return undefined;
  const advice = limit ? 'lower the `LIMIT`' : 'add a `LIMIT` if you need only the first rows';
  const message = [
    'One worker sorts the whole result, and may run out of memory.',
    evidence ?? [],
    `Drop the \`ORDER BY\`, or ${advice}.`,
  ];
  return reportAt(range, message.flat().join(' '), { isGuess: !evidence, fixedBy: [] });
}

/** A guess that a bare query builds a table: it joins much, and has a row for each id of a table whose size is unknown. */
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
