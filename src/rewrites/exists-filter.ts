import { comparisonsBetween, partnersOf } from '../semantics/joins/comparisons';
import { joinSitesIn, type JoinSite } from '../semantics/joins/sites';
import { rightOf, soleOwner, type Input, type ScopedJoin } from '../semantics/scope/model';
import type { Semantics } from '../semantics/semantics';
import { replacing } from '../syntax/edit';
import { termsOf } from '../syntax/predicates';
import { quoteName } from '../syntax/quoting';
import { contains } from '../syntax/range';
import type { Expression, FromItem, Select } from '../syntax/tree';
import { refuse } from './refusal';
import { writerFor, type Rewrite } from './rewrite';

interface Plan {
  site: JoinSite;
  select: Select;
  from: FromItem;
  input: Input;
  /** The equalities that `USING` stood for. */
  keys: string[];
  /** The terms of `WHERE` that test the input. */
  moved: Expression[];
}

/** `a JOIN b ON …`, where `b` only filters, becomes `a WHERE EXISTS (SELECT 1 FROM b WHERE …)`. */
export const existsFilter: Rewrite<JoinSite, Plan> = {
  sites: (semantics) => joinSitesIn(semantics).filter(({ join }) => join.node.type === 'INNER'),
  plan(semantics, site) {
    const { join } = site;
    const { node: select, joins, inputs } = join.scope;
    const [input, another] = rightOf(join);
    if (select.kind !== 'select' || !select.from || !input || another || !onlyFilters(semantics, select, join, input))
      refuse('query-shape', 'The right side of this join does more than filter.');
    // Parentheses may hold a join, but no lone table.
    const isParenthesized = semantics.textOf(semantics.tokenAt(inputs[0]?.node.start ?? 0, -1)) === '(';
    if (isParenthesized || joins.some(({ node, start }) => node.type === 'RIGHT' || node.type === 'FULL' || start !== 0))
      refuse('outer-join', 'The filter cannot move past the other joins.');

    const keys = join.using.map(({ name, left }) =>
      [input, soleOwner(left)]
        .map(
          (side) =>
            side?.alias?.value ?? refuse('ambiguous-name', `Give both tables that have ${semantics.quote(name)} an alias.`),
        )
        .map((alias) => `${quoteName(alias)}.${quoteName(name.value)}`)
        .join(' = '),
    );
    const moved = termsOf(select.where, 'AND').filter((term) => semantics.ownersIn(term).has(input));
    const hasEquality =
      keys.length > 0 ||
      partnersOf(semantics, join, input).some((partner) =>
        comparisonsBetween(semantics, partner, input).some(({ operator }) => operator === '='),
      );
    if (!hasEquality || moved.some((term) => inputs.some((other) => other !== input && semantics.ownersIn(term).has(other))))
      refuse('correlated-subquery', 'BigQuery runs a correlated subquery only where equalities let it become a join.');
    return { site, select, from: select.from, input, keys, moved };
  },
  write(semantics, { site, select: { where }, from, input, keys, moved }) {
    const { sql } = writerFor(semantics);
    const { node } = site.join;
    const asTerm = (condition: Expression): string =>
      condition.kind === 'logical' && condition.operator === 'OR'
        ? `(${semantics.textOf(condition)})`
        : semantics.textOf(condition);
    const conditions = [...keys, ...[node.on ?? [], ...moved].flat().map(asTerm)];
    const exists = sql`EXISTS (SELECT 1 FROM ${semantics.textOf(input.node)} WHERE ${conditions.join(sql` AND `)})`;
    const kept = termsOf(where, 'AND').filter((term) => !moved.includes(term));
    const filter = where
      ? replacing(where, [...kept.map(asTerm), exists].join(sql`\n  AND `))
      : replacing({ start: from.end, end: from.end }, sql`\nWHERE ${exists}`);
    return {
      title: 'Filter with EXISTS',
      assumes: ['Each row then comes out once, so sums and counts fall where the join repeated it.'],
      edits: [replacing({ start: semantics.tokenAt(node.start, -1).end, end: node.end }, ''), filter],
    };
  },
};

/** Whether an input's columns are used only in its join's condition and in `WHERE`. */
export function onlyFilters(semantics: Semantics, select: Select, join: ScopedJoin, input: Input): boolean {
  const { scope } = join;
  const places = [join.node.on, select.where].flatMap((place) => place ?? []);

  return (
    !semantics.isStarred(input) &&
    !semantics.isObscured(select, scope) &&
    semantics.usesOf(input).every(({ path }) => places.some((place) => contains(place, path))) &&
    // A later `USING` may take from it the key to a third table.
    scope.joins.every((other) => other === join || other.using.every(({ left }) => !left.inputs.includes(input)))
  );
}
