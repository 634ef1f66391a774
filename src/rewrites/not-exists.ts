import { soleOwner } from '../semantics/scope/model';
import type { Semantics } from '../semantics/semantics';
import { fieldsOf } from '../semantics/statement-index';
import { replacing } from '../syntax/edit';
import { unusedName } from '../syntax/generated';
import { termsOf, unparenthesized } from '../syntax/predicates';
import type { Range } from '../syntax/range';
import type { Expression, In, Item, Subquery } from '../syntax/tree';
import { refuse } from './refusal';
import { writerFor, type Rewrite } from './rewrite';

/** A `NOT IN` over a subquery. Its range is that of the keywords. */
interface NotIn extends Range {
  whole: Expression;
  test: In;
  subquery: Subquery;
}

/** The subquery stays whole and shows one new name, so none of its columns can capture a name of the outer value. */
export const notExists: Rewrite<NotIn, NotIn & { item: Item; name: string }> = {
  sites: (semantics) =>
    semantics.all('in').flatMap((test) => {
      const [subquery] = test.values;
      const parent = semantics.parentOf(test);
      const not = parent?.kind === 'unary' && parent.operator === 'NOT' ? parent : undefined;
      if (
        test.negated === (not !== undefined) ||
        test.operator !== 'IN' ||
        test.form !== 'subquery' ||
        subquery?.kind !== 'subquery'
      )
        return [];
      const { start } = not ?? semantics.tokenAt(test.operand.end);
      return { start, end: semantics.tokenAt(subquery.start, -1).end, whole: not ?? test, test, subquery };
    }),
  plan(semantics, site) {
    const { whole, test, subquery } = site;
    const { body, pipes, orderBy } = subquery.query;
    const [item, another] = body.kind === 'select' && !body.valueTable && pipes.length === 0 ? body.items : [];
    if (!item || another || item.expression.kind === 'star' || orderBy.length > 0)
      refuse('query-shape', 'The subquery is not a plain `SELECT` of one value.');
    const holder = semantics.holderOf(test);
    const where = holder?.kind === 'select' ? holder.where : 'where' in semantics.node ? semantics.node.where : undefined;
    if (!termsOf(where, 'AND').some((term) => unparenthesized(term) === whole))
      refuse(
        'correlated-subquery',
        'BigQuery can run `NOT EXISTS` as a join only if it is a condition of `WHERE`, alone or combined with `AND`.',
      );
    if (!semantics.isRepeatable(test.operand))
      refuse('unrepeatable', `${semantics.quote(test.operand)} would be evaluated for each row of the subquery.`);
    const { alias } = item;
    if (alias && semantics.usesIn(test.operand).some(({ path }) => path.parts[0].key === alias.key))
      refuse(
        'ambiguous-name',
        `The subquery's alias ${semantics.quote(alias)} would hide the same name in the tested value. Rename the alias.`,
      );
    const lost = alias ? undefined : semantics.usesIn(subquery).find((use) => use.item === item);
    if (lost && !isSameWithoutAlias(semantics, item, lost.name.key))
      refuse(
        'ambiguous-name',
        `${semantics.quote(lost.name)} refers to the subquery's column, which the fix would rename. Give that column an alias.`,
      );
    return { ...site, item, name: alias ? semantics.textOf(alias) : unusedName(semantics.script.text, 'excluded') };
  },
  write(semantics, { whole, test: { operand }, subquery, item, name }) {
    const { sql } = writerFor(semantics);
    return {
      title: 'Write NOT EXISTS',
      assumes: ['The query now keeps the rows that `NOT IN` dropped because of a NULL in the subquery or in the tested value.'],
      edits: [
        replacing({ start: whole.start, end: subquery.start }, sql`NOT EXISTS (SELECT 1 FROM `),
        ...(item.alias ? [] : [replacing({ start: item.end, end: item.end }, sql` AS ${name}`)]),
        replacing({ start: subquery.end, end: whole.end }, sql` WHERE ${name} = ${semantics.textOf(operand)})`),
      ],
    };
  },
};

/** Whether an item's implied alias, read as a plain name, is still that item: it is written so, or is a column of the only input. */
function isSameWithoutAlias(semantics: Semantics, item: Item, key: string): boolean {
  const use = semantics.useOf(item.expression);
  if (use?.path.parts.length === 1) return true;
  const scope = use && fieldsOf(use).length === 0 ? soleOwner(use.owner)?.scope : undefined;
  return scope?.inputs.length === 1 && scope.node === semantics.holderOf(item) && !scope.named.has(key);
}
