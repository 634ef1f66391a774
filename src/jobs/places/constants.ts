import { DAY_MS } from '../../format/dates';
import type { Semantics } from '../../semantics/semantics';
import type { Literal, Node } from '../../syntax/tree';
import { findAll, outsideSubqueries } from '../../syntax/walk';
import { INFIX } from '../step-sql';

/** Writes a filter's constants in the same form for a plan and for SQL: each constant alone, and with its comparison operator. */

const CONSTANT = String.raw`'[^']*'|"[^"]*"|(?<![\w$.])(?:-?\d+(?:\.\d+)?|true\b|false\b)`;
const PLANNED = new RegExp(String.raw`(?:\b(\w+)\(\$\d+, |\$\d+ ([<>!]?=|[<>]) )?(${CONSTANT})`, 'gi');

export function plannedConstants(filter: string): string[] {
  return [...filter.matchAll(PLANNED)].flatMap(([, call = '', symbol, text = '']) =>
    withOperator(symbol ?? INFIX[call.toUpperCase()], [plainOf(text)]),
  );
}

export function writtenConstants(semantics: Semantics, condition: Node): string[] {
  return findAll(condition, 'literal', outsideSubqueries).flatMap((literal) => {
    const sign = semantics.parentOf(literal);
    const isNegative = sign?.kind === 'unary' && sign.operator === '-';
    const operand = isNegative ? sign : literal;
    const test = semantics.parentOf(operand);
    const forms = printedForms(semantics, literal).map((form) => (isNegative ? `-${form}` : form));
    return withOperator(test?.kind === 'binary' && test.right === operand ? test.operator.replace('<>', '!=') : undefined, forms);
  });
}

function withOperator(operator: string | undefined, forms: string[]): string[] {
  return operator ? forms.flatMap((form) => [form, `${operator} ${form}`]) : forms;
}

function plainOf(text: string): string {
  return /^[^'"]*(['"])(.*)\1$/s.exec(text)?.[2] ?? (Number.isNaN(Number(text)) ? text.toLowerCase() : String(Number(text)));
}

/** Returns the forms in which a plan may print a constant. A date is a number of days, and a timestamp is a number of seconds. */
function printedForms(semantics: Semantics, literal: Literal): string[] {
  const value = plainOf(semantics.textOf(literal));
  const [, day, time = '00:00:00'] = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d))?/.exec(value) ?? [];
  const ms = Date.parse(`${day}T${time}Z`);
  return day ? [value, String(ms / DAY_MS), String(ms / 1000)] : [value];
}
