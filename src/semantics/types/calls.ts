import type { Binary, Call, Expression } from '../../syntax/tree';
import { alternativesOf, resultOf } from '../functions';
import { isUntyped, literalIn, supertypeOf, type Operand } from './supertype';
import { arrayOf, collationNamedBy, isUncollated, MOMENTS, named, NUMBERS, type SqlType } from './type';

/** The type of a built-in call, from those of its arguments. */
export function typeOfBuiltIn(text: string, call: Call, operandOf: (expression: Expression) => Operand): SqlType | undefined {
  const result = resultOf(call);
  const args = (): Operand[] => call.args.filter(({ kind }) => kind !== 'keyword').map(operandOf);
  const first = (): SqlType | undefined => call.args[0] && operandOf(call.args[0]).type;
  // Some functions pass a collation on and some drop it, so only its absence is certain.
  const string = (): SqlType => (args().every(({ type }) => isUncollated(type)) ? named('STRING') : { name: 'STRING' });
  const textLike = (type: SqlType | undefined): SqlType | undefined =>
    type?.name === 'STRING' ? string() : type?.name === 'BYTES' || type?.name === 'JSON' ? type : undefined;

  switch (result) {
    case undefined:
    case 'some scalar':
      return undefined;
    case 'one of its arguments': {
      const type = supertypeOf((alternativesOf(call) ?? []).map(operandOf));
      const followsFirst = ['NULLIF', 'LAG', 'LEAD'].includes(call.name) && type?.name === 'STRING';
      return followsFirst && type.collation !== first()?.collation ? { name: 'STRING' } : type;
    }
    case 'first scalar':
      return first();
    case 'common scalar':
      return supertypeOf(args());
    case 'first fraction':
      return fraction(first());
    case 'common fraction':
      return fraction(supertypeOf(args()));
    case 'text':
      return textLike(
        call.name === 'CONCAT' ? args().find(({ type }) => type?.name === 'STRING' || type?.name === 'BYTES')?.type : first(),
      );
    case 'moment':
      return momentOf(call, first());
    case 'RANGE': {
      const type = supertypeOf(args());
      const element = call.name === 'RANGE' ? type : type?.element;
      return { name: 'RANGE', element: MOMENTS.includes(element?.name ?? '') ? element : undefined };
    }
    case 'element':
      return first()?.element;
    case 'element text':
      return textLike(first()?.element);
    case 'array of first':
      return arrayOf(first());
    case 'array of common':
      return arrayOf(supertypeOf(args()));
    case 'array of text':
      return arrayOf(textLike(first()));
    case 'array argument':
      return arrayOf(supertypeOf(call.name === 'ARRAY_CONCAT' ? args() : args().slice(0, 1))?.element);
    case 'STRING':
      return call.name === 'COLLATE' ? { name: result, collation: collationNamedBy(text, call.args[1]) } : string();
    case 'ARRAY<STRING>':
      return arrayOf(string());
    default:
      return result.startsWith('ARRAY<') ? arrayOf({ name: result.slice('ARRAY<'.length, -1) }) : { name: result };
  }
}

/** The type after a division: an integer becomes a float. */
export function fraction(type: SqlType | undefined): SqlType | undefined {
  return type?.name === 'INT64' ? { name: 'FLOAT64' } : type;
}

/** `DATE_ADD` of a timestamp is a timestamp. A string literal takes the type that the function is named for. */
function momentOf({ name, args: [value] }: Call, given: SqlType | undefined): SqlType | undefined {
  const [own = ''] = name.split('_');
  if (literalIn(value)?.type === 'STRING') return { name: own };
  return given?.name === own || given?.name === 'DATETIME' || given?.name === 'TIMESTAMP' ? given : undefined;
}

export function typeOfOperator(
  { operator, left, right }: Binary,
  operandOf: (expression: Expression) => Operand,
): SqlType | undefined {
  if (operator === 'COLLATE') return undefined;
  if (!/^([-+*/&|^]|<<|>>|\|\|)$/.test(operator)) return named('BOOL');
  const operands = [operandOf(left), operandOf(right)];
  const [first, second] = operands.map(({ type }) => type?.name ?? '');
  if (operator === '<<' || operator === '>>') return operands[0]?.type;
  const type = supertypeOf(operands);
  if (operator === '||') return first === second && ['STRING', 'BYTES', 'ARRAY'].includes(first ?? '') ? type : undefined;
  const hasText = operands.some((operand) => operand.type?.name === 'STRING');
  if ((NUMBERS.includes(type?.name ?? '') && !hasText) || /[&|^]/.test(operator)) return operator === '/' ? fraction(type) : type;
  if (operands.some(({ expression }) => isUntyped(expression))) return undefined;
  if (first === 'DATE' && second === 'INT64') return named('DATE');
  if (operator === '-' && first === second && [...MOMENTS, 'TIME'].includes(first ?? '')) return named('INTERVAL');
  return second === 'INTERVAL' && MOMENTS.includes(first ?? '') ? named(first === 'TIMESTAMP' ? first : 'DATETIME') : undefined;
}
