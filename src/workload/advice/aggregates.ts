import { isIdentifier } from '../../rules/analysis/sizes';
import { operandsOf } from '../../semantics/filters/possible';
import { grainOf } from '../../semantics/grouping';
import { isPseudoColumn } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { edited, replacing } from '../../syntax/edit';
import { nameOfItem, termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression, Select } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { constantBoundOf, kindOf } from './column-filters';
import type { Read } from './reads';

export interface ViewColumn {
  /** Without the table's alias. */
  sql: string;
  name: string;
}

/** What a materialized view must contain to answer every run of a query, whatever values the run filters on. */
export interface Aggregate {
  keys: ViewColumn[];
  values: ViewColumn[];
  filters: string[];
  /** True if each run filters on different values. */
  picksRows: boolean;
}

/**
 * Describes a query that only filters and groups one table. A filter whose values change from run to run becomes a key. Returns
 * undefined if the view would have nearly as many rows as the table.
 */
export function aggregateOf({ semantics, inputs: [input], isAlone }: Read, hasOneText: boolean): Aggregate | undefined {
  const select = input?.scope.node;
  if (!isAlone || select?.kind !== 'select' || input?.scope.inputs.length !== 1 || !isPlainGrouping(semantics, select))
    return undefined;
  const terms = termsOf(select.where, 'AND');
  const fixed = terms.filter((term) => isFixed(semantics, term, hasOneText));
  const lifted = terms.filter((term) => !fixed.includes(term)).map((term) => keyFor(semantics, term));
  const keys = [...(grainOf(semantics, select) ?? []), ...lifted].map(
    (key) => key && (semantics.useOf(key)?.item?.expression ?? key),
  );
  if (!keys.every((key) => key !== undefined) || keys.some((key) => hasManyValues(semantics, key))) return undefined;

  const calls = semantics.multiRowCallsOf(select);
  const varies = (part: Expression): boolean => !hasOneText && hasChoice(part);
  // A view cannot keep the order of rows, and a value inside a key or an aggregate may change from run to run.
  if (calls.length === 0 || calls.some(({ name }) => name === 'ARRAY_AGG') || [...keys, ...calls].some(varies)) return undefined;
  const column = (expression: Expression): ViewColumn => ({
    sql: unqualified(semantics, expression),
    name: nameOf(semantics, select, expression),
  });
  return {
    keys: keys.filter((key) => semantics.columnsIn(key).length > 0).map(column),
    values: calls.map(column),
    picksRows: lifted.length > 0,
    filters: fixed.map((term) => (term.kind === 'logical' ? `(${unqualified(semantics, term)})` : unqualified(semantics, term))),
  };
}

function isPlainGrouping(semantics: Semantics, select: Select): boolean {
  const { from, groupBy, privacy } = select;
  const isWhole = from?.kind === 'table' && !from.sample && !from.systemTime;
  const isOwn = ({ kind, name }: ReturnType<Semantics['columnsIn']>[number]): boolean =>
    kind !== 'row' && !isPseudoColumn(name.key);
  return (
    isWhole &&
    !privacy &&
    !groupBy?.hasSets &&
    semantics.isAggregated(select) &&
    !semantics.multiRowCallsOf(select).some(({ over }) => over) &&
    findAll(select, 'subquery').length === 0 &&
    semantics.columnsIn(select).every(isOwn)
  );
}

/** Whether a condition is the same in every run. */
function isFixed(semantics: Semantics, term: Expression, hasOneText: boolean): boolean {
  const hasValue = findAll(term, 'literal').some(({ type }) => type !== 'BOOL' && type !== 'NULL');
  const isMoving =
    findAll(term, 'parameter').length > 0 ||
    findAll(term, 'call').some(({ name }) => name.startsWith('CURRENT_')) ||
    semantics.usesIn(term).length > semantics.columnsIn(term).length;
  return !isMoving && (hasOneText || !hasValue);
}

/** What to group by, so that the view's rows can be filtered in the same way. A range needs whole days. */
function keyFor(semantics: Semantics, term: Expression): Expression | undefined {
  const bound = constantBoundOf(semantics, term);
  const operand = bound?.operands[0];
  if (!bound || !operand) return undefined;
  const type = [operand, ...bound.constants].map((part) => semantics.types.of(part)?.name).find((name) => name !== undefined);
  return type === 'DATE' || kindOf(semantics, bound, unparenthesized(term)) === 'equality' ? operand : undefined;
}

/** This guesses from the column's name, which is safe because it only prevents advice. */
function hasManyValues(semantics: Semantics, key: Expression): boolean {
  const isBare = unparenthesized(key).kind === 'path';
  const name = semantics.columnsIn(key)[0]?.name.key;
  return isIdentifier(semantics, key) || name === 'id' || (isBare && /TIME|FLOAT/.test(semantics.types.of(key)?.name ?? ''));
}

function unqualified(semantics: Semantics, expression: Expression): string {
  const edits = semantics.columnsIn(expression).map(({ path, name }) => replacing({ start: path.start, end: name.start }, ''));
  return edited(semantics.script.text, edits, expression);
}

function nameOf(semantics: Semantics, { items }: Select, expression: Expression): string {
  const item = items.find((each) => semantics.signatureOf(each.expression) === semantics.signatureOf(expression));
  const words = unqualified(semantics, expression)
    .toLowerCase()
    .match(/[a-z]\w*/g) ?? ['value'];
  return (item && nameOfItem(item)?.value) ?? words.join('_').slice(0, 60);
}

/** Whether an expression contains a value that a dashboard's user may choose: a string, a date, or a number in a comparison. */
function hasChoice(part: Expression): boolean {
  const tests = [...findAll(part, 'binary'), ...findAll(part, 'in'), ...findAll(part, 'between')];
  const compared = tests.flatMap(operandsOf).filter(({ kind }) => kind === 'literal');
  return compared.length > 0 || findAll(part, 'literal').some(({ type }) => /STRING|DATE|TIMESTAMP/.test(type));
}
