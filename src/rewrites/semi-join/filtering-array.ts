import { listed } from '../../format/figures';
import { startOf } from '../../semantics/joins/sites';
import { soleOwner, type Input, type NameUse, type ScopedJoin } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { isQualified } from '../../semantics/statement-index';
import { replacing, type Edit } from '../../syntax/edit';
import { atomsOf, termsOf } from '../../syntax/predicates';
import { contains, type Range } from '../../syntax/range';
import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { isShort } from '../../syntax/writer';
import { columnOn } from '../joins/keys';
import { mayPrune } from '../joins/may-prune';
import { hiddenSqlIn } from '../joins/owners';
import { searchOfJoins } from '../joins/pairing';
import { ignoresRepeats } from '../joins/repeats';
import { SafeText } from '../joins/safe-text';
import { selectFrom } from '../joins/second-read';
import { assumedOfClause, isFixedWith, tagsIn } from '../joins/templates';
import { editsFiltering } from '../joins/term-edits';
import { refuse } from '../refusal';
import { writerFor, type Proposal } from '../rewrite';
import { isNamedInTemplate, requireNamedParameters } from '../rows/uses';
import { assumedOfLaterJoins } from './exists';

/** A join to `UNNEST` whose elements are only tested or are never read, in a query that ignores duplicate rows. */
export interface FilteringArray extends Range {
  scope: SelectScope;
  join: ScopedJoin;
  input: Input;
  /** The terms of `ON` and `WHERE` that apply to an element. */
  tests: Expression[];
  /** The names outside the tests that have no alias, and so could be fields of the element. */
  unsure: NameUse[];
}

export const filteringArraysIn = searchOfJoins((semantics, scope): FilteringArray[] =>
  scope.joins.flatMap((join) => {
    const { node: select, inputs, joins } = scope;
    const { type, right, on } = join.node;
    const input = inputs[join.middle];
    if (input?.kind !== 'array' || input.node !== right || !input.alias) return [];
    if (!/^(COMMA|CROSS|INNER)$/.test(type) || semantics.isStarred(input)) return [];
    const uses = semantics.usesOf(input).filter(({ kind }) => kind === 'column' || kind === 'row');
    const own = uses.filter(({ owner }) => owner.certain);
    const tests = [
      ...termsOf(on, 'AND'),
      ...termsOf(select.where, 'AND').filter((term) => own.some(({ path }) => contains(term, path))),
    ];
    const outside = uses.filter(({ path }) => !tests.some((test) => contains(test, path)));
    // If the alias is never used, a name with no alias is likely a field. The fields of GA4's arrays are known.
    const isOfGa4 = /\b(event_params|user_properties)$/i.test(semantics.textOf(input.array ?? right));
    const mayBeField = ({ name }: NameUse): boolean => !isOfGa4 || /^(key|value)$/.test(name.key);
    // A later `UNNEST` of a name with no alias often reads a field of the element.
    const isOfElement = ({ owner, path }: NameUse): boolean =>
      owner.certain || inputs.some((later) => later.array && later.index > input.index && contains(later.array, path));
    if (outside.some(own.length === 0 ? mayBeField : isOfElement)) return [];
    const isPlain = joins.every((each) => each.start === 0 && !each.node.natural && !/^(RIGHT|FULL)$/.test(each.node.type));
    const mayGiveKey = joins.some(({ using }) =>
      using.some(
        ({ name, left, right: other }) => name.key === input.alias?.key || [...left.inputs, ...other.inputs].includes(input),
      ),
    );
    // A table cannot stand alone in parentheses.
    const isEnclosed =
      select.from?.kind !== 'join-chain' || select.from.start < select.from.first.start || !select.from.joins.includes(join.node);
    if (!isPlain || isEnclosed || mayGiveKey || !ignoresRepeats(semantics, scope)) return [];
    // GA4's arrays are usually read by macros, each with an `UNNEST` of its own.
    const isLeftOver = isOfGa4 && own.length === 0 && select.distinct && !isNamedInTemplate(semantics, select, input.alias.key);
    if (hiddenSqlIn(semantics, scope) && !isLeftOver) return [];
    // An element that is compared as a whole value has no fields.
    const isOpaque = own.length > 0 && own.every(({ path }) => takesAnyType(semantics, path));
    const hasFields = !isOfGa4 && (isOpaque || own.some(({ path }) => path.parts.length > 1));
    return { start: startOf(join), end: join.node.end, scope, join, input, tests, unsure: hasFields ? outside : [] };
  }),
);

function takesAnyType(semantics: Semantics, value: Expression): boolean {
  const parent = semantics.parentOf(value);
  return parent?.kind === 'is' || (parent?.kind === 'call' && /^(TO_JSON\w*|FORMAT)$/.test(parent.name));
}

/** In `WHERE`, the array and the terms of `ON` also see the columns of the later inputs. */
function editsQualifying(semantics: Semantics, { scope, join, input }: FilteringArray): Edit[] {
  const uses = input.index < scope.inputs.length - 1 ? semantics.columnsIn(join.node) : [];
  return uses.flatMap((use) => {
    const [owner, another] = use.owner.inputs;
    if (use.kind !== 'column' || isQualified(use) || owner?.scope !== scope || (owner === input && !another)) return [];
    if (another) refuse('ambiguous-name', `Qualify ${semantics.quote(use.name)} with its table's alias.`);
    return replacing(use.name, columnOn(semantics, owner, use.name.value));
  });
}

export function withExistsOverArray(semantics: Semantics, site: FilteringArray): Proposal {
  const { scope, join, input, tests, unsure } = site;
  const select = scope.node;
  requireNamedParameters(semantics, select);
  const subqueries = [input.node, ...tests].flatMap((part) => findAll(part, 'subquery'));
  if (subqueries.some((part) => semantics.inputsIn(part).some(({ kind }) => kind !== 'array')))
    refuse(
      'correlated-subquery',
      'The array or a condition on its element reads a table, which BigQuery may not allow inside `EXISTS`.',
    );
  const removed = { start: semantics.tokenAt(join.node.start, -1).end, end: join.node.end };
  if (tagsIn(semantics, removed).length > 0 || !tests.every((test) => isFixedWith(semantics, join.node, test)))
    refuse('template', 'A template decides which conditions apply to the element.');
  const { end } = select.from ?? select;
  if (!select.where && tagsIn(semantics, { start: end, end: semantics.nextTokenStart(end) }).length > 0)
    refuse('template', 'A template may add a `WHERE` of its own to this query.');
  const pruning = tests.flatMap(atomsOf).find((part) => {
    const [use, another] = semantics.columnsIn(part);
    return use && !another && soleOwner(use.owner) !== input && mayPrune(semantics, part, use.owner.inputs);
  });
  if (pruning)
    refuse(
      'query-shape',
      `Inside \`EXISTS\`, ${semantics.quote(pruning)} could no longer skip partitions. Make it a condition of its own in \`WHERE\`.`,
    );
  const writer = writerFor(semantics);
  const { sql } = writer;
  const qualified = editsQualifying(semantics, site);
  // The array and the tests now come before the query's other filters, which may have kept them from failing.
  const safe = new SafeText(semantics, writer, semantics.types, qualified);
  const hasOtherFilters = termsOf(select.where, 'AND').some((term) => !tests.includes(term));
  const { array } = input;
  const isGuarded = array && hasOtherFilters && safe.mayRaise(array);
  const from = writer.copy(input.node, isGuarded ? [replacing(array, safe.of(array))] : qualified);
  const filters = tests.map((test) => {
    if (hasOtherFilters && safe.mayRaise(test)) return safe.ofTerm(test);
    return test.kind === 'logical' && tests.length > 1 ? `(${writer.copy(test, qualified)})` : writer.copy(test, qualified);
  });
  const line = sql`EXISTS (SELECT 1 FROM ${from}${filters.length > 0 ? sql` WHERE ` : ''}${filters.join(sql` AND `)})`;
  const exists = isShort(line)
    ? line
    : sql`EXISTS ${writer.parenthesized(selectFrom(writer, sql`SELECT`, ['1'], { from, filters }))}`;
  const note = 'One element is enough, so EXISTS avoids a row for every element.';
  const names = [...new Set(unsure.map(({ name }) => semantics.quote(name)))];
  return {
    title: 'Filter with EXISTS',
    edits: [replacing(removed, ''), ...editsFiltering(semantics, writer, select, [exists], { note, removed: tests })],
    assumes: [
      ...(names.length > 0
        ? [`${semantics.nameOf(input)} has no field named ${listed(names).replace(/ and (?=`[^`]*`$)/, ' or ')}.`]
        : []),
      ...(hiddenSqlIn(semantics, scope)
        ? [`No template expression reads ${semantics.nameOf(input)}, or generates an aggregate or a window function.`]
        : []),
      ...assumedOfClause(semantics, select.where),
      ...assumedOfLaterJoins(semantics, site),
      ...safe.assumes,
    ],
    movesTemplates: true,
    benefit: {
      why: 'The query no longer produces a row for each matching element and then drops the duplicates.',
      unless: 'It gains nothing if at most one element of each array matches.',
    },
  };
}
