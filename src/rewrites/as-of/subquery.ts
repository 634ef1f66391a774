import { reductionsOf } from '../../semantics/grouping';
import type { Semantics } from '../../semantics/semantics';
import { replacing, type Edit } from '../../syntax/edit';
import { termsOf, unparenthesized } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Expression, Subquery } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import type { Tools } from '../aggregate-first/group-columns';
import { numberIn } from '../joins/band';
import { copyOfTerm, guarded } from '../joins/read-filters';
import { assumedOfSecondRead } from '../joins/repeatable';
import { selectFrom } from '../joins/second-read';
import { refuse } from '../refusal';
import { hostOf } from './host';
import { exactKeyOf, joinOn, lookupFor, noteOn, operandsOf, type Lookup, type Rewritten, type Search } from './lookup';
import { ageLimitsIn, assumedOfDistance, equalitiesIn } from './match';
import { requireNoSkips } from './picks';
import type { AsOfSubquery } from './sites';
import { valueOf } from './value';

/** Replaces the subquery by a column of an added `LEFT JOIN`, which has the nearest candidate for each key and time. */
export function rewriteSubquery(tools: Tools, site: AsOfSubquery): Rewritten {
  const { semantics, writer, types } = tools;
  const { node, inner, roles, match, picker } = site;
  requireOneRow(semantics, site);
  const { from = node } = inner.node;
  const terms = termsOf(inner.node.where, 'AND');
  if (picker.call) requireNoSkips(semantics, { ...picker, call: picker.call }, terms);
  const equalities = equalitiesIn(roles, terms);
  const filters = terms.filter((term) => roles.isOwn(term));
  const others = terms.filter((term) => !filters.includes(term) && !equalities.some((equality) => equality.term === term));
  const tests = others.filter((term) => roles.isFixed(term));
  const ages = others
    .filter((term) => !tests.includes(term))
    .flatMap(
      (term) =>
        ageLimitsIn(semantics, roles, types, match, term) ??
        roles.refuseFor(term, 'may reject the row that is nearest in time and keep another row'),
    );

  const host = hostOf(tools, site, equalities);
  const candidate = {
    from: writer.copy(from),
    filters: filters.map((term) => guarded(semantics, writer, term) ?? copyOfTerm(writer, term)),
  };
  const keys = host.keys.map((key) => operandsOf(tools, key));
  const lookup = lookupFor(tools, { match, keys, groups: [], reads: { row: host.read, candidate } });
  const { text, columns } = valueOf(tools, site, lookup, tests, ages);
  const query = columns.size > 0 ? nearestRows(tools, site, lookup, candidate, columns) : lookup.query;
  const join = joinOn(writer, writer.sql`LEFT JOIN ${query}`, lookup.toRow);
  return {
    edits: [
      ...host.editsAdding(noteOn(match), join, [...lookup.names, lookup.found, ...columns.values()]),
      ...editsReplacing(tools, node, text, host.term),
    ],
    assumes: [
      ...roles.assumes,
      ...host.assumes,
      ...assumedOfDistance(semantics, roles, types, match, !picker.givesKey),
      ...(columns.size > 0 ? assumedOfSecondRead(semantics, [from, ...terms]) : []),
    ],
    movesTemplates: true,
    caveat: lookup.caveat,
  };
}

/**
 * `term` is the condition that contains the subquery. An equality becomes a join key, so it is also evaluated for rows that
 * have no match.
 */
function editsReplacing({ semantics, writer, safe }: Tools, node: Subquery, value: string, term?: Expression): Edit[] {
  const parent = semantics.parentOf(node);
  const edits = [replacing(node, writer.atMargin(value, writer.marginAt(node.start)))];
  if (parent?.kind === 'in' && node.form === 'in')
    edits.push(replacing({ start: parent.operand.end, end: node.start }, parent.negated ? ' != ' : ' = '));
  const test = term && unparenthesized(term);
  const isEquality = test?.kind === 'binary' ? test.operator === '=' : test?.kind === 'in' && test.form === 'subquery';
  if (!test || !isEquality) return edits;
  if (findAll(test, 'call').some(({ name }) => name === 'ERROR'))
    refuse('query-shape', `After the rewrite, ${semantics.quote(test)} would also raise its error for rows that have no match.`);
  return [replacing(test, writer.atMargin(safe.editing(edits).ofTerm(test), writer.marginAt(test.start)))];
}

/** Returns the lookup with more columns from one nearest candidate. The user's remaining sort keys break ties. */
function nearestRows(
  { writer, safe }: Tools,
  { roles, picker: { order, call } }: AsOfSubquery,
  lookup: Lookup,
  candidate: Search['reads']['candidate'],
  columns: Map<string, string>,
): string {
  const { sql } = writer;
  const own = (value: Expression): string => {
    if (value.kind === 'binary' && value.operator === 'COLLATE') return sql`${own(value.left)} COLLATE ${safe.of(value.right)}`;
    return roles.isOwn(value) ? safe.of(value) : roles.refuseFor(value, 'uses a column of the outer query to break ties');
  };
  const ties = order
    .slice(order.findIndex(({ expression }) => !roles.isFixed(expression)) + 1)
    .map(
      ({ expression, descending, nulls }) =>
        own(expression) + writer.keyword((descending ? ' DESC' : '') + (nulls ? ` NULLS ${nulls}` : '')),
    );
  const [skipsNull] = /^(ANY_VALUE|M(AX|IN)_BY)$/.test(call?.name ?? '') ? (call?.args ?? []) : [];
  if (skipsNull) ties.push(sql`${own(skipsNull)} IS NULL`);
  const window = sql`PARTITION BY ${exactKeyOf(writer, lookup.names)}${ties.length > 0 ? sql` ORDER BY ${ties.join(', ')}` : ''}`;
  const from = `${candidate.from}\n${joinOn(writer, sql`JOIN ${lookup.query}`, [...lookup.toCandidate, ...lookup.inTime])}`;
  const items = [...lookup.names, lookup.found, ...[...columns].map(([value, name]) => sql`${value} AS ${name}`)];
  return writer.parenthesized(
    sql`${selectFrom(writer, sql`SELECT`, items, { ...candidate, from })}\nQUALIFY ROW_NUMBER() OVER (${window}) = 1`,
  );
}

function requireOneRow(semantics: Semantics, { node, inner: { node: select }, picker: { call }, roles }: AsOfSubquery): void {
  const { limit, pipes, with: ctes } = node.query;
  const { aggregates, doubtful, windows } = reductionsOf(semantics, select);
  const [otherCall] = [...aggregates, ...(call ? doubtful : []), ...windows].filter((other) => other !== call);
  const star = select.items.find(({ expression }) => expression.kind === 'star');
  const other = otherCall ?? star ?? select.groupBy ?? select.having ?? select.qualify ?? ctes ?? pipes[0];
  if (other)
    refuse('query-shape', `The subquery contains ${semantics.quote(other)}, so a join to a single row cannot replace it.`);
  if (limit && (limit.offset || numberIn(semantics, limit.count) !== 1))
    refuse('query-shape', `${semantics.quote(limit)} does not keep exactly the first row.`);
  if (roles.of(node) === 'unsure' || semantics.script.tags.some((tag) => contains(node, tag)))
    refuse('template', 'A template generates part of the subquery.');
  const outer = roles
    .usesIn(select.from ?? node)
    .find(({ owner }) => owner.inputs.every(({ scope }) => !contains(node, scope.node)));
  if (outer) refuse('correlated-subquery', `The subquery's \`FROM\` reads ${semantics.quote(outer.path)} from the outer query.`);
  if (semantics.hasRandom(node)) refuse('unrepeatable', 'The subquery may return a different result each time it runs.');
}
