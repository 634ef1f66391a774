import { SqlError } from './errors';
import { collationOf, elementOf, membersOf } from './types';

// A value is as the engine has it: `{ int64Value: '1' }`, or `{}` for NULL.

/** A row as BigQuery stores or returns it: a NULL array becomes `[]`, and a NULL element is an error. */
export function storedRow(row, columns) {
  return row.map((value, index) => stored(value, columns[index]));
}

function stored(value, column) {
  if (value.structValue) return { structValue: { field: storedRow(value.structValue.field, membersOf(column)) } };
  if (!column.type.arrayType) return value;
  const elements = value.arrayValue?.element ?? [];
  if (elements.some((element) => Object.keys(element).length === 0)) throw new SqlError('Array cannot have a null element');
  return { arrayValue: { element: elements.map((element) => stored(element, elementOf(column))) } };
}

/** A row as JSON, the same for rows that BigQuery may return for one another. */
export function rowText(row, columns) {
  return JSON.stringify(row.map((value, index) => shown(value, columns[index])));
}

function shown(value, column) {
  const [[kind, content] = []] = Object.entries(value);
  switch (kind) {
    case undefined:
      return null;
    case 'arrayValue':
      return content.element.map((element) => shown(element, elementOf(column)));
    case 'structValue':
      return membersOf(column).map((member, index) => shown(content.field[index], member));
    // Sums may differ in their last digits.
    case 'doubleValue':
      return String(Number(content.toPrecision(10)) + 0);
    // A group may be named by any of its spellings.
    case 'stringValue':
      return collationOf(column) ? content.toLowerCase() : content;
    case 'numericValue':
      return decimalText(content, 9);
    case 'bignumericValue':
      return decimalText(content, 38);
    case 'dateValue':
      return new Date(content * 86_400_000).toISOString().slice(0, 10);
    default:
      return Buffer.isBuffer(content) ? content.toString('base64') : content;
  }
}

/** The bytes are a scaled integer in two's complement, least significant first. */
function decimalText(bytes, scale) {
  const scaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x${Buffer.from(bytes).reverse().toString('hex')}`));
  const digits = String(scaled < 0n ? -scaled : scaled).padStart(scale + 1, '0');
  return `${scaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`.replace(/\.?0*$/, '');
}
