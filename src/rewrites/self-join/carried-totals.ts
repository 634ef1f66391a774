import { doesWork } from '../../semantics/grouping';
import { inputsUnder, selectsOf, starsOf } from '../../semantics/readers';
import { isSampled, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Types } from '../../semantics/types/inference';
import { replacing } from '../../syntax/edit';
import { nameOfItem } from '../../syntax/predicates';
import { quoteName } from '../../syntax/quoting';
import { contains } from '../../syntax/range';
import { findAll } from '../../syntax/walk';
import { comment } from '../../syntax/writer';
import { editsHiding } from '../joins/join-edits';
import { columnOn } from '../joins/keys';
import { SafeText } from '../joins/safe-text';
import { assumedOfClause, assumedOfItems, mayHaveOtherType } from '../joins/templates';
import { assumedOfMacros, refuseTemplates } from '../one-pass/templates';
import { Totals } from '../one-pass/totals';
import { refuse } from '../refusal';
import { writerFor, type Proposal } from '../rewrite';
import { requireNamedParameters } from '../rows/uses';
import { editsRemovingCtes } from '../with-clause';
import type { OwnTotals } from './own-totals';
import { refuseFloatKey, requireNoPseudoColumn, requireVisibleVariables } from './refusals';
import { replacingInput } from './replace-input';
import type { SelfJoin } from './sites';

type Site = SelfJoin<OwnTotals>;

/**
 * Gives each row an array with its group's row of totals. The array is empty if the totals had no such row. The join keeps its
 * type and condition, and reads that array, so the rest of the query sees the same rows as before.
 */
export function withCarriedTotals(semantics: Semantics, types: Types, site: Site): Pick<Proposal, 'edits' | 'assumes'> {
  const { scope, join, left, right, purpose } = site;
  const { scan, shared } = purpose;
  requireMovable(semantics, site);
  const writer = writerFor(semantics);
  const { sql } = writer;
  const keys = [...new Set(scan.keys.map((key) => writer.copy(key)))];
  if (scan.keys.some((key) => types.of(key)?.name === 'FLOAT64')) refuseFloatKey();
  const over = keys.length > 0 ? sql` OVER (PARTITION BY ${keys.join(', ')})` : sql` OVER ()`;
  const totals = new Totals(semantics, writer, [scan, { ...scan, terms: shared }], { over });
  const fields = scan.select.items.map((item) => {
    const [value, name] = [totals.columnOf(scan, item.expression, []), nameOfItem(item)];
    const key = totals.keyOf(item.expression);
    if (key && name && isShown(semantics, site, name.key)) totals.assumeNoCollation(scan, key);
    return item.alias && name ? sql`${value} AS ${quoteName(name.value)}` : value;
  });
  const found = totals.rowTestOf(scan);
  const row = `[${writer.list(sql`STRUCT`, fields)}]`;
  const column = writer.name('totals');
  const carried = sql`${found ? writer.list(sql`IF`, [found, row, sql`NULL`]) : row} AS ${column}`;
  const note = comment("Window functions add each group's totals to its rows.");
  const query = [note, writer.selectList(sql`SELECT`, ['*', carried]), totals.source()].join('\n');
  const alias = semantics.qualifierOf(right);
  const stars = starsOf(scope.node).filter((star) => semantics.resolution.stars.get(star)?.includes(left));
  const { cte } = right;

  // A computed key is now also evaluated for the rows that the totals' filter removed.
  const safe = new SafeText(semantics, writer, types);
  const risky = scan.keys.filter((key) => shared.length < scan.terms.length && safe.of(key).includes(sql`SAFE`));
  return {
    edits: [
      ...editsRemovingCtes(semantics, cte ? [cte] : []),
      replacingInput(semantics, writer, left, query),
      replacing(right.node, sql`UNNEST(${columnOn(semantics, left, column)})${alias ? sql` AS ${quoteName(alias)}` : ''}`),
      ...editsHiding(semantics, writer, site, [column], stars),
    ],
    assumes: [
      ...risky.map(
        (key) => `${semantics.quote(key)} raises no error for any row, including the rows that the totals filter out.`,
      ),
      ...safe.assumes,
      ...totals.assumed(),
      ...assumedOfMacros(semantics, scan),
      ...assumedOfItems(semantics, scope.node),
      ...[join.node.on, scope.node.where]
        .filter((clause) => clause && (site.equalities.some(({ node }) => contains(clause, node)) || shared.length > 0))
        .flatMap((clause) => assumedOfClause(semantics, clause)),
    ],
  };
}

/** Whether the query reads a key of the totals for more than to join on it. */
function isShown(semantics: Semantics, { right, equalities }: Site, key: string): boolean {
  const uses = semantics.usesOfColumn(right, key);
  return semantics.isStarred(right) || uses.some(({ path }) => !equalities.some(({ node }) => contains(node, path)));
}

function requireMovable(semantics: Semantics, { scope, join, left, right, purpose: { scan } }: Site): void {
  const { select } = scan;
  refuseTemplates(semantics, { scans: [scan], places: [left.node, right.node], ctes: right.cte ? [right.cte] : [] });
  if (mayHaveOtherType(semantics, join.node)) refuse('template', 'A template decides the type of the join.');
  requireNamedParameters(semantics, semantics.node);
  const stars = starsOf(scope.node);
  const isWhole = (input: Input): boolean =>
    semantics.usesOfColumn(input).some(({ path }) => !stars.some(({ qualifier }) => qualifier === path)) ||
    input.shape.isValueTable;
  if ([left, right, ...scan.scope.inputs].some((input) => isSampled(input) || isWhole(input)) || join.node.natural)
    refuse('query-shape', 'The query reads a whole row or a sample of the joined tables.');
  if (findAll(select, 'subquery').length > 0 || starsOf(select).length > 0 || !semantics.isRepeatable(select))
    refuse(
      'query-shape',
      'The totals contain a subquery, a `*` or a user-defined function, which would be evaluated again for each row.',
    );
  requireNoPseudoColumn(semantics, left);
  requireVisibleVariables(semantics, select, scope.node);
}

/** Returns why windows would not help, if that is so. They shuffle every row, while the join moved only the few totals. */
export function whyWindowsDoNotHelp(
  semantics: Semantics,
  { left, purpose: { scan, shared, narrowing } }: Site,
): string | undefined {
  const under = inputsUnder(semantics, [left]).flatMap(({ query }) => (query ? selectsOf(semantics, query.body) : []));
  if (scan.keys.length === 0 && !under.some(({ node }) => node.kind === 'select' && semantics.isAggregated(node)))
    return 'A window function without `PARTITION BY` sends all the rows to one worker.';
  const [filter] = narrowing;
  // Unless the totals already do all the work of a CTE, both sides may skip most of it.
  const isPaidFor = shared.length === scan.terms.length && under.some((scope) => doesWork(semantics, scope, () => true));
  return filter && !isPaidFor ? `The window functions would need the rows that ${semantics.quote(filter)} skips.` : undefined;
}
