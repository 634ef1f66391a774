import { wordSet } from '../../syntax/keywords';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression, Literal } from '../../syntax/tree';
import { formatType, NUMBERS, type SqlType } from './type';

/** A value that must take one type with others. */
export interface Operand {
  type?: SqlType;
  /** What computes it, which matters where that is a literal. */
  expression?: Expression;
}

/** Only their own literals and NULL coerce to these, and they coerce to nothing else. */
const CLOSED = wordSet('BOOL BYTES FLOAT64 GEOGRAPHY INTERVAL JSON TIME TIMESTAMP');

/** The literal that an expression is, through parentheses and a sign. */
export function literalIn(expression: Expression | undefined): Literal | undefined {
  const inner = expression && unparenthesized(expression);
  if (inner?.kind === 'unary' && inner.operator === '-') return literalIn(inner.operand);
  return inner?.kind === 'literal' ? inner : undefined;
}

/** Whether an expression takes its type from where it goes, as `NULL` does. Once stored, it no longer would. */
export function coerces(expression: Expression): boolean {
  const inner = unparenthesized(expression);
  if (inner.kind === 'unary') return coerces(inner.operand);
  if (inner.kind === 'struct') return !inner.type && inner.fields.some((field) => coerces(field.expression));
  if (inner.kind === 'array') return !inner.type && inner.elements.every(coerces);
  return inner.kind === 'literal' || inner.kind === 'parameter' || (inner.kind === 'call' && inner.name === 'ERROR');
}

/** `NULL` and `[]` fit any type, or any array. */
export function isUntyped(expression: Expression | undefined): boolean {
  const inner = expression && unparenthesized(expression);
  if (inner?.kind === 'array') return !inner.type && inner.elements.every(isUntyped);
  return inner?.kind === 'call' ? inner.name === 'ERROR' : inner?.kind === 'literal' && inner.type === 'NULL';
}

/** The type of an `IF`, a union's column or a sum of two numbers. */
export function supertypeOf(all: Operand[]): SqlType | undefined {
  const typed = all.filter(({ expression }) => !isUntyped(expression));
  if (typed.length === 0) return (all.find(({ type }) => type?.name === 'ARRAY') ?? all[0])?.type;
  const firm = typed.filter(({ expression }) => !expression || !coerces(expression)).flatMap(({ type }) => type ?? []);
  const types = typed.flatMap(({ type }) => type ?? []);
  if (types.length < typed.length) {
    const witness = firm.find(({ name }) => CLOSED.has(name) || ['STRING', 'ARRAY', 'STRUCT'].includes(name));
    return witness && { name: witness.name };
  }

  // A string literal can be a date, and a literal with a point a NUMERIC.
  const hasDecimal = types.some(({ name }) => name.endsWith('NUMERIC'));
  const yields = ({ type, expression }: Operand): boolean =>
    literalIn(expression) !== undefined && (type?.name === 'FLOAT64' ? hasDecimal : type?.name === 'STRING');
  const deciding = typed.filter((operand) => !yields(operand));
  return widest((deciding.length > 0 ? deciding : typed).flatMap(({ type }) => type ?? []));
}

function widest(types: SqlType[]): SqlType | undefined {
  const [first] = types;
  const names = new Set(types.map(({ name }) => name));
  if (!first || types.length === 1) return first;
  if (names.size > 1) {
    const ladder = [NUMBERS, ['DATE', 'DATETIME']].find((steps) => [...names].every((name) => steps.includes(name)));
    const name = ladder?.findLast((step) => names.has(step));
    return name === undefined ? undefined : { name };
  }
  if (first.name !== 'STRING') return new Set(types.map(formatType)).size === 1 ? first : { name: first.name };
  const collations = types.map(({ collation }) => collation);
  return { name: 'STRING', collation: collations.includes(undefined) ? undefined : (collations.find(Boolean) ?? '') };
}
