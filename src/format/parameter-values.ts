import { InputError } from './input-error';

/** Values as the user typed them, by lower-case name. */
export type ParameterValues = Record<string, string>;

/** A query parameter as the API takes it. Its value never becomes part of the SQL. */
export interface QueryParameter {
  name: string;
  parameterType: { type: string; arrayType?: { type: string } };
  parameterValue: { value?: string | null; arrayValues?: { value: string | null }[] };
}

interface Scalar {
  type: string;
  value: string | null;
}

const TYPED =
  /^(DATE|DATETIME|TIME|TIMESTAMP|STRING|BYTES|INT64|FLOAT64|NUMERIC|BIGNUMERIC|BOOL|JSON|GEOGRAPHY)\s+(NULL|'.*'|".*")$/is;
const ELEMENT = /(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^,])+/g;
const IMPLIED_TYPES: [type: string, form: RegExp][] = [
  ['INT64', /^[-+]?\d+$/],
  ['FLOAT64', /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i],
  ['BOOL', /^(true|false)$/i],
  ['DATE', /^\d{4}-\d\d-\d\d$/],
  ['TIMESTAMP', /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/],
];

export const PARAMETER_EXAMPLES = "42, 2026-01-31, 'text', DATETIME '2026-01-31 09:00:00' or [1, 2]";

/** Reads a value written much as in SQL. Text that looks like nothing else is a string. Throws an `InputError`. */
export function queryParameter(name: string, written: string): QueryParameter {
  const list = /^\[(.*)\]$/s.exec(written.trim())?.[1];
  if (list === undefined) {
    const { type, value } = scalarOf(written);
    return { name, parameterType: { type }, parameterValue: { value } };
  }
  const elements = (list.trim().match(ELEMENT) ?? []).map(scalarOf);
  const [type, another] = new Set(elements.map((element) => element.type));
  if (!type || another) throw new InputError(`The array for @${name} needs one or more elements of one type.`);
  return {
    name,
    parameterType: { type: 'ARRAY', arrayType: { type } },
    parameterValue: { arrayValues: elements.map(({ value }) => ({ value })) },
  };
}

function scalarOf(written: string): Scalar {
  const [, type, text = written.trim()] = TYPED.exec(written.trim()) ?? [];
  const quoted = /^(['"])(.*)\1$/s.exec(text)?.[2]?.replace(/\\(.)/g, '$1');
  if (type) return { type: type.toUpperCase(), value: quoted ?? null };
  const implied = quoted === undefined ? IMPLIED_TYPES.find(([, form]) => form.test(text))?.[0] : undefined;
  return { type: implied ?? 'STRING', value: quoted ?? text };
}
