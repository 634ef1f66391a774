import type { Semantics } from '../semantics/semantics';
import { isUntyped } from '../semantics/types/supertype';
import { replacing } from '../syntax/edit';
import { hasTemplate } from '../syntax/lexer';
import { contains, type Range } from '../syntax/range';
import type { Call, Expression } from '../syntax/tree';
import type { Writer } from '../syntax/writer';
import { standsAlone } from './joins/templates';
import { writerFor, type Rewrite } from './rewrite';

/** Matches a pattern of plain text, which may contain escaped characters such as `\.`. */
const PLAIN = /^(\^|\.\*)?((?:[^\\.*+?()[\]{}|^$]|\\[!-/:-@[\]-`{-~])+)(\$|\.\*)?$/u;

/** A `REGEXP_CONTAINS` that looks for plain text. */
interface PlainMatch extends Range {
  call: Call;
  value: Expression;
  text: string;
  quote: string;
  test: '=' | 'STARTS_WITH' | 'ENDS_WITH' | 'STRPOS' | 'LIKE';
}

/** `REGEXP_CONTAINS` takes no collated string, so none can make the forms differ. In RE2, `$` is only the very end. */
export const plainTextMatch: Rewrite<PlainMatch, { site: PlainMatch; twins: PlainMatch[] }> = {
  sites: (semantics) => semantics.all('call').flatMap((call) => plainMatchOf(semantics, call) ?? []),
  plan(semantics, site) {
    // In a grouped query, a call and its twin in `GROUP BY` must stay alike.
    const isGrouped = semantics.all('group-by').length > 0 || semantics.all('select').some(({ distinct }) => distinct);
    const twins = isGrouped ? this.sites(semantics).filter(({ text, test }) => text === site.text && test === site.test) : [site];
    return { site, twins: twins.filter((twin) => !twins.some((outer) => outer !== twin && contains(outer, twin))) };
  },
  write(semantics, { site, twins }) {
    const writer = writerFor(semantics);
    return {
      title: `Use ${site.test}`,
      assumes: [],
      edits: twins.map((twin) => replacing(twin, writeTest(semantics, writer, twin))),
    };
  },
};

function plainMatchOf(semantics: Semantics, call: Call): PlainMatch | undefined {
  const [value, pattern, another] = call.name === 'REGEXP_CONTAINS' ? call.args : [];
  if (!value || isUntyped(value) || pattern?.kind !== 'literal' || pattern.type !== 'STRING' || another) return undefined;
  const [, raw, quote = '', content = ''] = /^(r?)(['"])([^'"\r\n]*)\2$/i.exec(semantics.textOf(pattern)) ?? [];
  if (hasTemplate(content, semantics.script) || (!raw && content.replaceAll('\\\\', '').includes('\\'))) return undefined;
  const [, opening, escaped, closing] = PLAIN.exec(raw ? content : content.replaceAll('\\\\', '\\')) ?? [];
  if (escaped === undefined || /^safe\b/i.test(semantics.textOf(call))) return undefined;

  const text = escaped.replace(/\\(.)/g, '$1');
  // Without its backslash, a brace could open a template expression.
  if (text.includes('{')) return undefined;
  // `%` and `_` are wildcards to LIKE.
  const anywhere = /[%_]/.test(text) ? 'STRPOS' : 'LIKE';
  const test = opening === '^' ? (closing === '$' ? '=' : 'STARTS_WITH') : closing === '$' ? 'ENDS_WITH' : anywhere;
  return { start: call.start, end: call.end, call, value, text, quote, test };
}

function writeTest(semantics: Semantics, writer: Writer, { call, value, text, quote, test }: PlainMatch): string {
  const { sql } = writer;
  const [operand, literal] = [semantics.textOf(value), quote + text + quote];
  if (test === 'STARTS_WITH' || test === 'ENDS_WITH') return `${writer.keyword(test)}(${operand}, ${literal})`;
  const infix = {
    '=': `${operand} = ${literal}`,
    STRPOS: sql`STRPOS(${operand}, ${literal}) > 0`,
    LIKE: sql`${operand} LIKE ${quote}%${text}%${quote}`,
  }[test];
  const parent = semantics.parentOf(call);
  const isOperand =
    parent !== undefined &&
    (/^(binary|is|between|in|field|subscript|table-operator)$/.test(parent.kind) ||
      (parent.kind === 'unary' && parent.operator !== 'NOT'));
  return isOperand || !standsAlone(semantics, call) || semantics.textOf(semantics.tokenAt(call.end)) === '.'
    ? `(${infix})`
    : infix;
}
