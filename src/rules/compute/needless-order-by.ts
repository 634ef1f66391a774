import { counted } from '../../format/figures';
import { removeOrderBy } from '../../rewrites/remove-order-by';
import { grainOf, keepsRows } from '../../semantics/grouping';
import { effectOfOrder } from '../../semantics/order';
import { scopesOf, selectsOf } from '../../semantics/readers';
import type { Input, Scope } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { OWN_MODEL } from '../../syntax/template/model';
import { readsFewGroupsAt } from '../analysis/many-rows';
import { isIdentifier, isLarge, MANY_ROWS } from '../analysis/sizes';
import { reportAt, type Rule, type Work } from '../rule';

/** More keys than this give many groups, even if none of them is an id. */
const FEW_KEYS = 4;
/** A `LIMIT`, a list, or a window that has no order of its own. */
const MAY_NEED_ORDER =
  /\bLIMIT\s+\d|\b(ARRAY|ARRAY_AGG|STRING_AGG|ANY_VALUE)\s*\(|\bROW_NUMBER\s*\(\)\s*OVER\s*\((?![^()]*ORDER)[^()]*\)/i;

export const needlessOrderBy: Rule = {
  name: 'needless-order-by',
  title: 'An ORDER BY has no effect',
  severity: 'info',
  rewrites: ['remove-order-by'],
  doc: {
    harm: "A subquery, a CTE or a table keeps no order, and neither does a dbt or Dataform model. Sorting its rows without `LIMIT` is wasted work, and can run out of memory. The fix needs review if the rows go unchanged to the statement's result, to a model's table or to a table that the script reads, because they may have come out sorted by luck.",
    example:
      'WITH seen AS (SELECT customer_id, page FROM shop.clicks ORDER BY clicked_at)\nSELECT page, COUNT(*) AS n FROM seen GROUP BY page',
    silent: [
      'The sort is in `ARRAY(…)` or under a `LIMIT`',
      'The sort ends a view, unless other models join or group the view and none of them may depend on its order',
      'There are few rows',
      'The rows go to an `ARRAY_AGG`, a `ROW_NUMBER`, a `ROWS` frame or similar that has no order of its own',
    ],
    onlyIfNamed: ['The sorted rows are groups by columns that are not ids, such as totals by day and channel'],
  },
  check: (semantics) =>
    removeOrderBy.sites(semantics).flatMap((sort) => {
      const { query } = sort;
      const scopes = selectsOf(semantics, query.body);
      if (!scopes.some(({ inputs }) => inputs.some((input) => mayHaveManyRows(semantics, input)))) return [];
      const effect = effectOfOrder(semantics, query);
      const advice = effect === 'shown' ? 'Sort in the outermost query, or not at all.' : 'Remove the `ORDER BY`.';
      const isOutermost = semantics.parentOf(semantics.outerQueryOf(query) ?? query) === semantics.node;
      const holder = effect === 'stored' && isOutermost ? 'A table' : 'A subquery or CTE';
      // Groups are sorted after they have been reduced.
      const sorted = scopes.filter((scope) => keepsRows(semantics, scope));
      const work: Work = { measure: 'rows', inputs: sorted.flatMap(({ inputs }) => inputs) };
      const readers = effect === 'result' ? unorderedReadersOf(semantics) : 0;
      const message =
        readers > 0
          ? `This view is read by ${counted(readers, 'model')}, and a query that reads a view cannot rely on its order. Remove the \`ORDER BY\`, and sort in any query that needs the order.`
          : `${holder} keeps no order, so this sort is wasted. ${advice}`;
      if (effect === 'kept' || (effect === 'result' && readers === 0)) return [];
      return reportAt(sort, message, {
        work,
        isMinor: readers > 0 || (isOutermost && (semantics.script.catalog.model?.(OWN_MODEL)?.rows ?? Infinity) < MANY_ROWS),
        isNegligible: scopes.every((scope) => returnsFewGroups(semantics, scope)),
      });
    }),
};

/** Counts the models that read a view, if one joins or groups rows and none has SQL that may depend on their order. */
function unorderedReadersOf({ script: { catalog }, isDefinition }: Semantics): number {
  if (!catalog.file || (!isDefinition && catalog.model?.(OWN_MODEL)?.origin?.type !== 'VIEW')) return 0;
  const texts = [...catalog.file.readers().keys()].map((file) => catalog.file?.readerAt(file)?.read() ?? '');
  const isUnordered =
    texts.some((text) => /\b(JOIN|GROUP\s+BY)\b/i.test(text)) && !texts.some((text) => MAY_NEED_ORDER.test(text));
  return isUnordered ? texts.length : 0;
}

function returnsFewGroups(semantics: Semantics, { node }: Scope): boolean {
  const keys = node.kind === 'select' ? grainOf(semantics, node) : undefined;
  const isCoarse = keys !== undefined && keys.length <= FEW_KEYS && !keys.some((key) => isIdentifier(semantics, key));
  return isCoarse || readsFewGroupsAt(semantics, node);
}

/** `UNPIVOT` returns several rows for each row that it reads. */
function mayHaveManyRows(semantics: Semantics, input: Input): boolean {
  const isUnpivot = input.node.kind === 'table-operator' && input.node.operator === 'UNPIVOT';
  return (isUnpivot ? scopesOf(semantics, input).flatMap(({ inputs }) => inputs) : [input]).some((each) =>
    isLarge(semantics, each),
  );
}
