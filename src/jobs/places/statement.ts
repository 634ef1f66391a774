import { addTo, groupedBy, once } from '../../format/collections';
import { joinsWithImplied } from '../../semantics/joins/implied';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input, Scope } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Node, Query, QueryBody, SetOperation, Subquery } from '../../syntax/tree';
import { findAll, walk } from '../../syntax/walk';
import { writtenConstants } from './constants';
import { aggregateAndWindowWork, joinWork, sortWork, subqueryWork, type Unplaced } from './work';
import type { Scan, Span, Value, Work } from './model';
import { operationsOf, type Operation } from './operations';
import { merged, Names, rowsOfScan, type Rows } from './values';

/**
 * If each CTE reads the previous one twice, the copies double at every step. BigQuery rejects a query long before these limits.
 */
const MOST = { copies: 20_000, depth: 300 };

/** A statement with a copy of each CTE for each time that it is read. */
export class ExpandedStatement {
  readonly scans: Scan[] = [];
  readonly works: Work[] = [];
  isTooLarge = false;
  private readonly operations = new Map<Node, Operation[]>();
  private readonly scopes: Map<Node, Scope[]>;
  private readonly open = new Set<Query>();
  private copies = 0;

  constructor(private readonly semantics: Semantics) {
    for (const operation of operationsOf(semantics.script, semantics.unit)) addTo(this.operations, operation.node, operation);
    this.scopes = groupedBy(semantics.resolution.scopes, ({ node }) => node);
    this.within(semantics.node, undefined);
  }

  private add({ node, ...work }: Unplaced): void {
    const [first, ...others] = this.operations.get(node) ?? [];
    const operation = others.find(({ kind }) => kind === work.kind) ?? first;
    if (operation) this.works.push({ ...work, operation });
  }

  private since(from: number): Span {
    return { from, to: this.scans.length };
  }

  /** Rows whose columns may come from any column of their scans. */
  private unknown(from: number): Rows {
    const value = this.scans.slice(from).flatMap((scan) => rowsOfScan(scan).named('*'));
    return { ...this.since(from), named: () => value };
  }

  /** Expands every query inside a statement, a table function or a `PIVOT`. */
  private within(root: Node, outer: Names | undefined): void {
    walk(root, (node) => {
      const [scope] = this.scopes.get(node) ?? [];
      if (node.kind === 'query') this.query(node, outer).named('*');
      else if (scope) this.scope(scope, new Names(this.semantics, outer), [node]);
      return node.kind !== 'query' && node.kind !== 'body' && !scope;
    });
  }

  private query(query: Query, outer: Names | undefined, names = new Names(this.semantics, outer)): Rows {
    const from = this.scans.length;
    this.isTooLarge ||= ++this.copies > MOST.copies || this.open.size > MOST.depth;
    if (this.isTooLarge || this.open.has(query)) return this.unknown(from);
    this.open.add(query);
    const body = this.body(query.body, names);
    const rows = this.scopes.has(query) ? this.pipes(query, names, from) : body;
    this.add(sortWork(this.semantics, query, names, body));
    this.open.delete(query);
    return rows;
  }

  private body(body: QueryBody, names: Names): Rows {
    const from = this.scans.length;
    if (body.kind === 'parenthesized-query') return this.query(body.query, names);
    if (body.kind === 'set-operation') return this.setOperation(body, names);
    const [scope] = this.scopes.get(body) ?? [];
    if (body.kind !== 'select' || !scope) return this.unknown(from);
    this.scope(scope, names, [body]);
    const rows = names.selected(body, this.since(from));
    for (const work of aggregateAndWindowWork(this.semantics, body, names, rows)) this.add(work);
    return rows;
  }

  private setOperation(node: SetOperation, outer: Names): Rows {
    const from = this.scans.length;
    const operands = node.operands.map((operand) => this.body(operand, new Names(this.semantics, outer)));
    const span = this.since(from);
    const lists = operands.map(({ columns }) => columns?.());
    const aligned = !node.byName && lists.every(Boolean) ? lists[0] : undefined;
    const columns = aligned?.map((_, index) => merged(lists.map((list) => list?.[index] ?? [])));
    const query = this.semantics.parentOf(node);
    const shape = query?.kind === 'query' ? this.semantics.resolution.shapes.get(query) : undefined;
    if (node.operator.startsWith('UNION')) for (const later of operands.slice(1)) this.scans[later.from]?.unions.push(span);
    else
      operands.slice(1).forEach((right, index) => {
        const [left = [], own = []] = [lists[0], lists[index + 1]].map((list) => (aligned ? list : undefined));
        const sides: [Span, Span] = [{ from, to: right.from }, right];
        const pairs = left.map((value, position): [Value, Value] => [value, own[position] ?? []]);
        if (!aligned) pairs.push([operands[0]?.named('*') ?? [], right.named('*')]);
        this.add({ node, kind: 'join', from, to: right.to, join: { type: 'ANY', sides, pairs, needsKeys: true } });
      });
    if (node.operator !== 'UNION ALL') this.add({ node, kind: 'aggregate', ...span, keys: columns, functions: [] });
    const known = new Map<string, Value>();
    const compute = (key: string): Value =>
      columns?.[shape?.columns.findIndex(({ name }) => name?.key === key) ?? -1] ??
      merged(operands.map(({ named }) => named(key)));
    return { ...span, named: (key) => once(known, key, () => compute(key)), columns: columns && (() => columns) };
  }

  /** Names are not followed from one group of pipe operators to the next. */
  private pipes(query: Query, names: Names, from: number): Rows {
    const scopes = [query, ...query.pipes].flatMap((node) => this.scopes.get(node) ?? []);
    for (const [index, scope] of scopes.entries()) {
      const end = scopes[index + 1]?.node.start ?? Infinity;
      const pipes = query.pipes.filter(({ start }) => start <= end && (index === 0 || start > scope.node.start));
      this.scope(scope, names, pipes, from);
      for (const pipe of pipes) {
        for (const operand of pipe.operands) if (operand.kind === 'query') this.query(operand, names);
        for (const node of [pipe, ...findAll(pipe, 'call', ({ kind }) => kind !== 'query')])
          for (const { kind } of this.operations.get(node) ?? [])
            if (kind !== 'scan' && kind !== 'output') this.add({ node, kind, ...this.since(from) });
      }
    }
    return this.unknown(from);
  }

  private scope(scope: Scope, names: Names, clauses: Node[], from = this.scans.length): void {
    for (const input of scope.inputs) names.inputs.set(input, this.input(input, names, from));
    const span = this.since(from);
    for (const work of joinWork(this.semantics, scope, joinsWithImplied(scope), names)) this.add(work);
    const subqueries: Subquery[] = [];
    const inputs = new Set<Node>(
      scope.inputs.flatMap(({ kind, node }) => (kind === 'array' || node.kind === 'pipe' ? [] : node)),
    );
    for (const clause of clauses)
      walk(clause, (node) => {
        // Following a name also notes the column on its scan.
        if (node.kind === 'path') names.valueOf(node);
        if (node.kind === 'subquery') subqueries.push(node);
        return node.kind !== 'query' && !inputs.has(node);
      });
    for (const { node } of conditionsOf(scope)) {
      const constants = writtenConstants(this.semantics, node);
      for (const { scan } of names.valueOf(node)) for (const constant of constants) scan.constants.add(constant);
    }
    for (const subquery of subqueries) {
      const inner = new Names(this.semantics, names);
      const rows = this.query(subquery.query, names, inner);
      if (rows.to > rows.from) this.add(subqueryWork(this.semantics, subquery, inner, span, rows));
    }
    if (scope.node.kind === 'table-operator') this.add({ node: scope.node, kind: 'aggregate', ...span });
  }

  private input({ kind, node, query, array }: Input, names: Names, scopeFrom: number): Rows {
    const from = this.scans.length;
    if (node.kind === 'pipe') return this.unknown(scopeFrom);
    if (query) return this.query(query, names);
    if (array) return { ...this.since(from), named: () => names.valueOf(array) };
    const operation = this.operations.get(node)?.[0];
    if (kind === 'table' && node.kind === 'table' && operation) {
      const name = node.name.parts;
      const scan: Scan = { index: from, operation, name, columns: new Set(), constants: new Set(), unions: [] };
      this.scans.push(scan);
      return rowsOfScan(scan);
    }
    this.within(node, names);
    return this.unknown(from);
  }
}
