import { isScalarBuiltIn } from '../semantics/functions';

/** A plan writes every operator as a function, and a date part as its number in GoogleSQL's own list. */
export const INFIX: Record<string, string | undefined> = {
  ...{ ADD: '+', SUBTRACT: '-', MULTIPLY: '*', DIVIDE: '/', AND: 'AND', OR: 'OR', LIKE: 'LIKE' },
  ...{ EQUAL: '=', NOT_EQUAL: '!=', LESS: '<', LESS_OR_EQUAL: '<=', GREATER: '>', GREATER_OR_EQUAL: '>=' },
};
const SUBSCRIPT = /^(SAFE_)?ARRAY_AT_(OFFSET|ORDINAL)$/;
const DATE_PARTS = `YEAR MONTH DAY DAYOFWEEK DAYOFYEAR QUARTER HOUR MINUTE SECOND MILLISECOND MICROSECOND NANOSECOND DATE WEEK
  DATETIME TIME ISOYEAR ISOWEEK WEEK(MONDAY)`.split(/\s+/);
const TOKEN = /\$\d+|'(?:[^'\\\p{Cc}]|\\[\\'"nrt])*'|-?\d+(?:\.\d+)?|[A-Za-z_][\w.]*|\S/gu;
const CAST_TYPE = /^(STRING|BYTES|BOOL|INT64|FLOAT64|DOUBLE|NUMERIC|BIGNUMERIC|DATE|DATETIME|TIME|TIMESTAMP)$/;
/** This length also limits how deeply calls can nest. */
const LONGEST = 1000;

export interface StepNames {
  variable: (name: string) => string | undefined;
  /** A plan also writes dates and times as numbers, so a number is copied only if it appears in the query itself. */
  isNumber: (text: string) => boolean;
}

/** Converts an expression in a plan's step to SQL. Returns undefined if it is truncated, or a part has no SQL form. */
export function sqlOfStep(text: string, names: StepNames): string | undefined {
  if (text.length > LONGEST) return undefined;
  const tokens = text.match(TOKEN) ?? [];
  let at = 0;
  const takes = (token: string): boolean => tokens[at] === token && ++at > 0;
  const operand = (): Operand => {
    const token = tokens[at++] ?? '';
    if (token.startsWith('$')) return { token, sql: names.variable(token) };
    if (/^-?\d/.test(token)) return { token, sql: names.isNumber(token.replace('-', '')) ? token : undefined };
    if (/^('.*'|NULL|true|false)$/i.test(token)) return { token, sql: token };
    if (!takes('(')) return { token };
    const args: Operand[] = [];
    do args.push(operand());
    while (takes(','));
    const type = takes('AS') ? tokens[at++] : undefined;
    return { token, sql: takes(')') ? callOf(token.toUpperCase(), args, type) : undefined };
  };
  const { sql } = operand();
  return at === tokens.length && sql !== undefined && sql.length <= LONGEST ? sql : undefined;
}

interface Operand {
  /** The operand's first token. */
  token: string;
  sql?: string;
}

function callOf(name: string, operands: Operand[], type: string | undefined): string | undefined {
  const partAt = /_TRUNC$|^EXTRACT$/.test(name) ? 1 : /^(DATE|DATETIME|TIME|TIMESTAMP)_(ADD|SUB|DIFF)$/.test(name) ? 2 : -1;
  const args = operands.map(({ token, sql }, index) => (index === partAt ? DATE_PARTS[Number(token) - 1] : sql));
  const [first, second, third] = args;
  if (first === undefined || args.includes(undefined) || args.length <= partAt) return undefined;
  if (type !== undefined || name.endsWith('CAST'))
    return /^(SAFE_)?CAST$/.test(name) && CAST_TYPE.test(type ?? '')
      ? `${name}(${first} AS ${type === 'DOUBLE' ? 'FLOAT64' : type})`
      : undefined;
  const infix = INFIX[name];
  if (infix) return `(${args.join(` ${infix} `)})`;
  if (name === 'IS_NULL') return `(${first} IS NULL)`;
  if (name === 'NOT') return `(NOT ${first})`;
  if (SUBSCRIPT.test(name)) return second && `${first}[${name.replace('ARRAY_AT_', '')}(${second})]`;
  if (name === 'EXTRACT') return `EXTRACT(${second} FROM ${first}${third ? ` AT TIME ZONE ${third}` : ''})`;
  if (partAt === 2 && !name.endsWith('DIFF')) return `${name}(${first}, INTERVAL ${second} ${third})`;
  return isScalarBuiltIn(name) ? `${name}(${args.join(', ')})` : undefined;
}

/** Splits a step's text at the separators that are outside parentheses and strings. */
export function partsOfStep(text: string, separator: RegExp): string[] {
  const parts = [''];
  let depth = 0;
  for (const [piece] of text.matchAll(/'(?:[^'\\]|\\.)*'|[\w$.]+|:=|[<>!]=|[^]/g)) {
    depth += piece === '(' ? 1 : piece === ')' ? -1 : 0;
    if (depth < 0) break;
    if (depth === 0 && separator.test(piece)) parts.push('');
    else parts.push(`${parts.pop() ?? ''}${piece}`);
  }
  return parts.map((part) => part.trim());
}
