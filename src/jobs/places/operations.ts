import { memoized } from '../../format/collections';
import { joinsWithImplied } from '../../semantics/joins/implied';
import { startOf } from '../../semantics/joins/sites';
import { rightOf } from '../../semantics/scope/model';
import { tokensIn, type Script, type Unit } from '../../semantics/script';
import { semanticsOf, type Semantics } from '../../semantics/semantics';
import { targetOf } from '../../semantics/targets';
import type { Range } from '../../syntax/range';
import type { Node, Query, Select, SetOperation } from '../../syntax/tree';
import { findAll, outsideSubqueries } from '../../syntax/walk';
import type { OperationKind } from './place';

/** A part of a statement that a plan can have a step for. */
export interface Operation extends Range {
  kind: OperationKind;
  /** The node for looking it up: a table, a join, a call, or the query or clause that contains it. */
  node: Node;
  /** The names in the operation, which identify it in another version of the statement. */
  spelling: string;
}

/** Returns the operations in source order. */
export function operationsOf(script: Script, unit: Unit): Operation[] {
  return operationsIn(semanticsOf(script, unit));
}

const operationsIn = memoized((semantics: Semantics): Operation[] => {
  const found: Operation[] = [];
  const add = (kind: OperationKind, node: Node, { start, end }: Range, word = '', parts: (Node | undefined)[] = []): void => {
    const names = parts.flatMap((part) => (part ? findAll(part, 'name', outsideSubqueries) : []));
    found.push({ kind, node, start, end, spelling: [kind, word, ...names.map(({ key }) => key)].join(' ') });
  };
  for (const scope of semantics.resolution.scopes) {
    for (const { kind, node } of scope.inputs)
      if (kind === 'table' && node.kind === 'table')
        add('scan', node, node, (node.name.model?.split('.') ?? node.name.parts).at(-1)?.toLowerCase(), [node.alias]);
    for (const join of joinsWithImplied(scope).filter((each) => rightOf(each).some(({ kind }) => kind !== 'array'))) {
      const { type, right, on, using = [], end } = join.node;
      add('join', join.node, { start: startOf(join), end }, type, ['alias' in right ? right.alias : undefined, on, ...using]);
    }
  }
  for (const { node } of semantics.selects) {
    const multiRowCalls = semantics.multiRowCallsOf(node);
    const aggregates = multiRowCalls.filter(({ over }) => !over);
    const grouping = node.groupBy ?? spanOf(aggregates);
    if (grouping) add('aggregate', node.groupBy ?? aggregates[0] ?? node, grouping, 'GROUP', [node.groupBy ?? aggregates[0]]);
    if (node.distinct) add('aggregate', node, headOf(semantics, node), 'DISTINCT', node.items);
    for (const call of multiRowCalls.filter(({ over }) => over)) add('window', call, call, call.name, [call]);
  }
  for (const node of semantics.all('set-operation').filter(({ operator }) => operator !== 'UNION ALL'))
    add(node.operator.startsWith('UNION') ? 'aggregate' : 'join', node, operatorsOf(semantics, node), node.operator);
  for (const node of semantics.all('subquery').filter((each) => findAll(each, 'table').length > 0))
    add('join', node, node, node.form);
  for (const node of semantics.all('table-operator').filter(({ operator }) => operator === 'PIVOT'))
    add('aggregate', node, { start: semantics.tokenAt(node.input.end).start, end: node.end }, node.operator);
  for (const node of semantics.all('query')) {
    const order = orderOf(semantics, node);
    if (order) add('sort', node, order, '', node.orderBy);
  }
  for (const node of semantics.all('pipe')) {
    if (node.operator === 'AGGREGATE' || node.operator === 'DISTINCT') add('aggregate', node, node, node.operator, [node]);
    if (node.operator === 'ORDER') add('sort', node, node, '', [node]);
    for (const call of findAll(node, 'call', (inner) => inner.kind !== 'query').filter(({ over }) => over))
      add('window', call, call, call.name, [call]);
  }
  const statement = semantics.unit.statement;
  const body = statement.kind === 'query-statement' ? statement.query.body : statement;
  const output = targetOf(statement) ?? tokensIn(semantics.script, body)[0];
  if (output) add('output', statement, output);
  return found.sort((first, second) => first.start - second.start);
});

function spanOf(ranges: Range[]): Range | undefined {
  const sorted = ranges.toSorted((first, second) => first.start - second.start);
  const [first, last] = [sorted[0], sorted.at(-1)];
  return first && last && { start: first.start, end: last.end };
}

/** `SELECT DISTINCT`. */
function headOf(semantics: Semantics, { start }: Select): Range {
  return { start, end: semantics.tokenAt(start, 1).end };
}

/** From the first operator to the last. */
function operatorsOf(semantics: Semantics, { operands, start, end }: SetOperation): Range {
  return {
    start: semantics.tokenAt(operands[0]?.end ?? start).start,
    end: semantics.tokenAt(operands.at(-1)?.start ?? end, -1).end,
  };
}

/** `ORDER BY` with its `LIMIT`, or either alone. */
function orderOf(semantics: Semantics, { orderBy, limit }: Query): Range | undefined {
  const keys = spanOf(orderBy);
  return keys ? { start: semantics.tokenAt(keys.start, -2).start, end: (limit ?? keys).end } : limit;
}
