import assert from 'node:assert/strict';
import { readScript } from '../../src/semantics/script';

export function parsed(sql) {
  const script = readScript(sql);
  assert.deepEqual(
    script.units.flatMap(({ problem }) => problem?.message ?? []),
    [],
  );
  return script.statements[0];
}

/** A tree as text, with brackets around each node that has operands. */
export function shapeOf(node, sql) {
  const show = (child) => shapeOf(child, sql);
  const all = (children) => children.map(show).join(', ');
  switch (node.kind) {
    case 'item':
      return node.alias ? `${show(node.expression)} AS ${node.alias.value}` : show(node.expression);
    case 'parenthesized':
      return show(node.operand);
    case 'unary':
      return `[${node.operator} ${show(node.operand)}]`;
    case 'binary':
      return `[${show(node.left)} ${node.operator} ${show(node.right)}]`;
    case 'logical':
      return `[${node.operands.map(show).join(` ${node.operator} `)}]`;
    case 'is':
      return `[${show(node.operand)} IS${node.negated ? ' NOT' : ''} ${node.test}]`;
    case 'between':
      return `[${show(node.operand)} BETWEEN ${show(node.low)} AND ${show(node.high)}]`;
    case 'in':
      return `[${show(node.operand)} ${node.negated ? 'NOT ' : ''}${node.operator} ${node.form} ${all(node.values)}]`;
    case 'field':
      return `[${show(node.operand)} . ${node.name.value}]`;
    case 'subscript':
      return `[${show(node.operand)} @ ${show(node.index)}]`;
    case 'call':
      return `${node.name}(${all(node.args)})${node.over ? ' OVER' : ''}`;
    case 'literal':
      return node.type === 'INT64' ? sql.slice(node.start, node.end) : `<${node.type}>`;
    case 'keyword':
      return `<${node.word}>`;
    case 'path':
      return node.parts.map(({ value }) => value).join('.');
    case 'table':
      return node.name.parts.join('|') + (node.alias ? ` AS ${node.alias.value}` : '');
    case 'join-chain':
      return node.joins.reduce(
        (left, join) => `[${left} ${join.type} ${show(join.right)}${join.on ? ` ON ${show(join.on)}` : ''}]`,
        show(node.first),
      );
    default:
      return `<${node.kind}>`;
  }
}
