import { grainOf } from '../../semantics/grouping';
import { resultUseOf } from '../../semantics/readers';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input, NameUse } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { nameOfItem, unparenthesized } from '../../syntax/predicates';
import { contains, type Range } from '../../syntax/range';
import { largestTableOf } from '../analysis/sizes';
import { reportAt, type Report, type Rule } from '../rule';

/** The rows are followed through at most this many CTEs and subqueries. */
const MOST_STEPS = 3;

/** Whether a name refers to an element of one array, or to a value computed from it. */
type Carries = (use: NameUse) => boolean;

export const crossedArrays: Rule = {
  name: 'crossed-arrays',
  title: 'Two unnested arrays multiply each other',
  severity: 'info',
  doc: {
    harm: 'Two arrays of one row are unnested side by side, with no condition between them. Each element of the first array is paired with each element of the second. An aggregate, a `DISTINCT` or a window function then processes all those rows. A `SUM` or `COUNT` also counts each element several times.',
    example: `SELECT customer_id, COUNT(DISTINCT part) AS parts, COUNT(DISTINCT word) AS words
FROM shop.clicks AS c, UNNEST(SPLIT(c.page, '/')) AS part, UNNEST(SPLIT(c.page, '-')) AS word
GROUP BY customer_id`,
    better: `SELECT customer_id, parts, words
FROM (
  SELECT customer_id, COUNT(DISTINCT part) AS parts
  FROM shop.clicks, UNNEST(SPLIT(page, '/')) AS part GROUP BY customer_id
) JOIN (
  SELECT customer_id, COUNT(DISTINCT word) AS words
  FROM shop.clicks, UNNEST(SPLIT(page, '-')) AS word GROUP BY customer_id
) USING (customer_id)`,
    silent: [
      'One expression or the `GROUP BY` uses both arrays, so the pairs are intended',
      'A condition tests either array',
      'One array is, or may be, inside the other',
    ],
  },
  check: (semantics) => semantics.selects.flatMap((scope) => reportOn(semantics, scope)),
};

function reportOn(semantics: Semantics, scope: SelectScope): Report | [] {
  const all = scope.inputs.filter(({ array }) => array);
  const table = all.length > 1 ? largestTableOf(semantics, scope.inputs) : undefined;
  if (!table || semantics.hasObscuredFilters(scope)) return [];
  const conditions = conditionsOf(scope).flatMap(({ node }) => semantics.columnsIn(node));
  const usingKeys = scope.joins.flatMap(({ using }) =>
    using.flatMap(({ left, right }) => [left, right].filter(({ certain }) => certain)),
  );
  // Only the innermost arrays count. An array that contains another is not paired with it.
  const [first, second] = all
    .map((input) => ({ input, carries: carrierOf(semantics, input) }))
    .filter(({ input, carries }) => {
      const isHolder = all.some(({ array }) => array && array !== input.array && semantics.columnsIn(array).some(carries));
      const isTested = conditions.some(carries) || usingKeys.some(({ inputs }) => inputs.includes(input));
      return isOfRow(semantics, input) && !isHolder && !isTested;
    });
  if (!first?.input.array || !second?.input.array) return [];
  const [one, other] = [first.input.array, second.input.array];
  if (semantics.signatureOf(one) === semantics.signatureOf(other)) return [];
  const work = workOn(semantics, scope, [first.carries, second.carries], 0);
  if (!work) return [];
  const message = `Each element of ${semantics.quote(one)} is paired with each element of ${semantics.quote(other)}, and ${work} processes all the pairs. Unnest each array in a separate subquery, and combine the results.`;
  // Most arrays have one or two elements, and nothing shows how many these have.
  return reportAt(second.input.node, message, { work: { measure: 'rows', inputs: scope.inputs } });
}

/** Whether an array comes from the row, and is not a list or a series that the query writes. */
function isOfRow(semantics: Semantics, { array }: Input): boolean {
  const inner = array && unparenthesized(array);
  if (!inner || inner.kind === 'array' || (inner.kind === 'call' && inner.name.startsWith('GENERATE_'))) return false;
  return semantics.columnsIn(inner).length > 0;
}

/** Without a schema any bare name may be a field of an element, unless the query only ever uses the element as a value. */
function carrierOf(semantics: Semantics, input: Input): Carries {
  const sure = semantics.usesOf(input).filter(({ owner }) => owner.certain);
  const isScalar =
    sure.length > 0 && sure.every(({ path }) => path.parts.length === 1 && semantics.parentOf(path)?.kind !== 'star');
  return ({ owner }) => owner.inputs.includes(input) && (owner.certain || !isScalar);
}

/** Names what first aggregates or sorts the pairs, in a `SELECT` or its readers. Returns undefined if the pairs are intended. */
function workOn(semantics: Semantics, scope: SelectScope, carriers: Carries[], steps: number): string | undefined {
  const select = scope.node;
  const reads = (parts: Range[], carries: Carries): boolean => parts.some((part) => semantics.columnsIn(part).some(carries));
  const readsBoth = (parts: Range[]): boolean => carriers.every((carries) => reads(parts, carries));
  const multiRowCalls = semantics.multiRowCallsOf(select);
  const plainItems = select.items.filter((item) => !multiRowCalls.some((call) => contains(item, call)));
  const conditions = conditionsOf(scope).map(({ node }) => node);
  if ([...multiRowCalls, ...plainItems, ...conditions].some((part) => readsBoth([part]))) return undefined;
  if (steps > 0 && carriers.some((carries) => reads(scope.filters, carries))) return undefined;
  const hasStar = select.items.some(({ expression }) => expression.kind === 'star');
  if (semantics.isAggregated(select) || select.distinct) {
    if (hasStar || readsBoth(grainOf(semantics, select) ?? []) || readsBoth(plainItems)) return undefined;
    return semantics.isAggregated(select) ? 'an aggregation' : '`DISTINCT`';
  }
  if (multiRowCalls.length > 0) return 'a window function';
  const [reader, another] = steps < MOST_STEPS && !hasStar ? resultUseOf(semantics, select).readers : [];
  if (!reader || another || reader.scope.node.kind !== 'select') return undefined;
  const onward = carriers.map((carries): Carries => {
    const keys = new Set(select.items.filter((item) => reads([item], carries)).map((item) => nameOfItem(item)?.key));
    return ({ owner, name }) => owner.inputs.includes(reader) && keys.has(name.key);
  });
  return workOn(semantics, reader.scope as SelectScope, onward, steps + 1);
}
