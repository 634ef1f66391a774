import { plainSelectOf, starsOf } from '../../semantics/readers';
import { isPseudoColumn, soleOwner, type Input, type NameUse } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { fieldsOf, isQualified } from '../../semantics/statement-index';
import { replacing } from '../../syntax/edit';
import { isTemplatedName } from '../../syntax/parser/names';
import { dropsColumn, nameOfItem, valueEqualToOne } from '../../syntax/predicates';
import type { Range } from '../../syntax/range';
import type { Expression, Star } from '../../syntax/tree';
import { floatLiteralsForUnion } from '../literals';
import { hiddenSqlIn } from '../joins/owners';
import { hasReadersIgnoringRepeats } from '../joins/repeats';
import { certainTermsOf, tagsIn } from '../joins/templates';
import { fixedSelectOf, isUniqueOn, tellsRowsApart } from '../joins/uniqueness';
import { refuse } from '../refusal';
import type { Rewrite } from '../rewrite';
import { assumedOfMatches, matchesOnce, type JoinedInput } from './drop-unused-join';
import { assumedOfLaterDistinct, hasDisjointBranches } from './union-all';

/** The keyword of a `SELECT DISTINCT` that removes no rows, or only rows that are removed later anyway. */
interface RedundantDistinct extends Range, Proof {
  scope: SelectScope;
}

interface Proof {
  /** Undefined if the `DISTINCT` may remove rows. It can then go only if a later query removes them too. */
  reason?: string;
  /** The joins that must give a row one match at most. */
  lookups: JoinedInput[];
}

export const removeDistinct: Rewrite<RedundantDistinct, Range & { assumes: string[] }> = {
  sites: (semantics) =>
    semantics.selects.flatMap((scope) => {
      const proof = scope.node.distinct && proofOf(semantics, scope);
      const { start, end } = semantics.tokenAt(scope.node.start, 1);
      return proof && /^distinct$/i.test(semantics.textOf({ start, end })) ? { start, end, scope, ...proof } : [];
    }),
  plan(semantics, { start, end, scope, lookups, reason }) {
    if (!reason && !hasReadersIgnoringRepeats(semantics, scope.node))
      refuse('query-shape', 'A query that reads these rows may depend on their duplicates.');
    const assumes = reason
      ? lookups.flatMap((lookup) => assumedOfMatches(semantics, lookup))
      : assumedOfLaterDistinct(semantics, [scope.node]);
    return { start: semantics.tokenAt(start, -1).end, end, assumes };
  },
  write: (_semantics, plan) => ({ title: 'Remove DISTINCT', assumes: plan.assumes, edits: [replacing(plan, '')] }),
};

function proofOf(semantics: Semantics, scope: SelectScope): Proof | undefined {
  const select = scope.node;
  const parent = semantics.parentOf(select);
  const whole = parent?.kind === 'set-operation' ? parent : select;
  if (tagsIn(semantics, whole).length > 0 || semantics.isObscured(whole) || hiddenSqlIn(semantics, scope)) return undefined;
  if (floatLiteralsForUnion(semantics, select).length > 0) return undefined;
  // If the union becomes `UNION ALL`, each branch must remove its own duplicates.
  if (parent?.kind === 'set-operation' && parent.operator.endsWith('DISTINCT') && !hasDisjointBranches(semantics, parent))
    return { reason: `\`${parent.operator}\` removes duplicate rows`, lookups: [] };
  const values = [
    ...select.items.map(({ expression }) => expression),
    ...starredUsesIn(semantics, scope).map(({ path }) => path),
  ];
  if (tellsRowsApart(semantics, select, values))
    return {
      reason: `\`${select.qualify && !select.groupBy ? 'QUALIFY' : select.groupBy ? 'GROUP BY' : 'SELECT'}\` already returns unique rows`,
      lookups: [],
    };
  const fromInput = semantics.isAggregated(select) ? undefined : proofFromInput(semantics, scope);
  return fromInput ?? { lookups: [] };
}

/**
 * Whether a `*` returns a column of an input unchanged. A key of `USING` may come from either side, `element.*` leaves out an
 * array's offset, and a template in `EXCEPT` or `REPLACE` may name any column.
 */
function passesOn(semantics: Semantics, { node, joins }: SelectScope, input: Input, key: string): boolean {
  const isMerged = joins.some((join) => join.node.natural || join.using.some(({ name }) => name.key === key));
  const passes = (star: Star): boolean =>
    !dropsColumn(star, key) && !semantics.hasTemplateIn(star) && semantics.resolution.stars.get(star)?.includes(input) === true;
  return !isMerged && input.kind !== 'array' && !isPseudoColumn(key) && !node.valueTable && starsOf(node).some(passes);
}

/** The columns that a query names in a window, and also returns through a `*`. */
function starredUsesIn(semantics: Semantics, scope: SelectScope): NameUse[] {
  const windows = starsOf(scope.node).length > 0 ? [...semantics.multiRowCallsOf(scope.node), ...scope.node.windows] : [];
  return windows
    .flatMap((window) => semantics.usesIn(window))
    .filter(
      ({ kind, item, name, owner }) =>
        kind === 'column' &&
        !item &&
        owner.inputs.length > 0 &&
        owner.inputs.every((input) => passesOn(semantics, scope, input, name.key)),
    );
}

/** The first input has one row for the selected columns, and each join gives it one match at most. */
function proofFromInput(semantics: Semantics, scope: SelectScope): Proof | undefined {
  const { node: select, inputs, joins } = scope;
  const [input] = inputs;
  const lookups = joins.flatMap((join) => {
    const right = inputs[join.middle];
    const isLookup = /^(LEFT|INNER)$/.test(join.node.type) && !join.node.natural && right?.node === join.node.right;
    return isLookup ? { join, input: right } : [];
  });
  if (!input?.query || lookups.length < inputs.length - 1) return undefined;
  // A key of `USING` takes the type that both sides share, unless it is qualified.
  const isMerged = (use: NameUse): boolean =>
    !isQualified(use) && joins.some(({ using }) => using.some(({ name }) => name.key === use.name.key));
  // After `WHERE rn = 1`, the rows cannot differ in `rn`.
  const fixed = certainTermsOf(select.where).flatMap((term) => valueEqualToOne(semantics.script.text, term) ?? []);
  const names = [...select.items.map(({ expression }) => expression), ...fixed].flatMap((expression) => {
    const use = semantics.useOf(expression);
    const isOwn = use?.kind === 'column' && soleOwner(use.owner) === input && fieldsOf(use).length === 0;
    return isOwn && !isMerged(use) ? use.name.key : [];
  });
  const isWhole = (star: Star): boolean =>
    star.except.length + star.replace.length === 0 &&
    (star.qualifier ? semantics.useOf(star.qualifier)?.kind === 'row' : joins.length === 0) &&
    semantics.resolution.stars.get(star)?.[0] === input;
  const inner = fixedSelectOf(semantics, input) && plainSelectOf(semantics, input);
  const isKept = (key = ''): boolean => names.includes(key) || (key !== '' && passesOn(semantics, scope, input, key));
  const keptOf = (rows: SelectScope): Expression[] => [
    ...rows.node.items.flatMap((item) =>
      isKept(nameOfItem(item)?.key) && !(item.alias && isTemplatedName(item.alias)) ? item.expression : [],
    ),
    ...starredUsesIn(semantics, rows).flatMap(({ name, path }) => (isKept(name.key) ? path : [])),
  ];
  const isUnique =
    (starsOf(select).some(isWhole) && inner?.node.distinct) ||
    isUniqueOn(semantics, input, names) ||
    (inner && tellsRowsApart(semantics, inner.node, keptOf(inner)));
  if (!isUnique || !lookups.every((lookup) => matchesOnce(semantics, lookup))) return undefined;
  const matches = lookups.length > 0 ? ', and no join duplicates that row' : '';
  const name = input.alias ? semantics.nameOf(input) : 'the subquery';
  return { reason: `${name} already has one row for these columns${matches}`, lookups };
}
