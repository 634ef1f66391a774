import { replacing, type Edit } from '../../syntax/edit';
import { hasTemplate } from '../../syntax/lexer';
import { contains } from '../../syntax/range';
import type { Call } from '../../syntax/tree';
import type { Semantics } from '../../semantics/semantics';
import { reportAt, type Rule } from '../rule';

/** A pattern of plain text, in which `\.` and the like stand for themselves. */
const PLAIN = /^(\^|\.\*)?((?:[^\\.*+?()[\]{}|^$]|\\[!-/:-@[\]-`{-~])+)(\$|\.\*)?$/u;

export const simpleRegex: Rule = {
  name: 'simple-regex',
  severity: 'hint',
  doc: {
    harm: '`REGEXP_CONTAINS` looks for plain text, which `STARTS_WITH`, `ENDS_WITH`, `LIKE` or `=` finds with less work.',
    example: "SELECT page FROM shop.clicks WHERE REGEXP_CONTAINS(page, r'^/cart')",
    silent:
      'where the query reads no large table. By default it is also silent on text with `_` or `%`, where `LIKE` does not serve and the fix is `STRPOS`',
  },
  check: (semantics) =>
    semantics.all('call').flatMap((call) => {
      const plainer = call.name === 'REGEXP_CONTAINS' ? plainerForm(semantics, call) : undefined;
      if (!plainer || !semantics.inputs.some((input) => semantics.isLarge(input))) return [];
      const message = `This pattern is plain text. \`${plainer.name}\` finds it without a regular expression.`;
      return reportAt(call, message, {
        isGuess: plainer.name === 'STRPOS',
        fix: () => ({ title: `Use ${plainer.name}`, edits: editsFor(semantics, call) }),
      });
    }),
};

/** In a grouped query, a call and its twin in `GROUP BY` must stay alike. */
function editsFor(semantics: Semantics, call: Call): Edit[] {
  const isGrouped = semantics.all('group-by').length > 0 || semantics.all('select').some(({ distinct }) => distinct);
  const patternOf = ({ args: [, pattern] }: Call): string | undefined =>
    pattern && semantics.textOf(pattern).replace(/^r|['"\\]/gi, '');
  const twins = isGrouped
    ? semantics
        .all('call')
        .filter((other) => other.name === call.name && plainerForm(semantics, other) && patternOf(other) === patternOf(call))
    : [call];
  return twins
    .filter((twin) => !twins.some((outer) => outer !== twin && contains(outer, twin)))
    .map((twin) => replacing(twin, plainerForm(semantics, twin)?.sql ?? ''));
}

/** `REGEXP_CONTAINS` takes no collated string, so none can make the forms differ. In RE2, `$` is only the very end. */
function plainerForm(semantics: Semantics, call: Call): { name: string; sql: string } | undefined {
  const [value, pattern] = call.args;
  if (!value || pattern?.kind !== 'literal' || pattern.type !== 'STRING' || call.args.length !== 2) return undefined;
  const [, raw, quote = '', content = ''] = /^(r?)(['"])([^'"\r\n]*)\2$/i.exec(semantics.textOf(pattern)) ?? [];
  if (hasTemplate(content) || (!raw && content.replaceAll('\\\\', '').includes('\\'))) return undefined;
  const [, opening, escaped, closing] = PLAIN.exec(raw ? content : content.replaceAll('\\\\', '\\')) ?? [];
  if (escaped === undefined || /^safe\b/i.test(semantics.textOf(call))) return undefined;

  const { sql } = semantics;
  const [operand, text] = [semantics.textOf(value), escaped.replace(/\\(.)/g, '$1')];
  const literal = quote + text + quote;
  const parent = semantics.parentOf(call);
  const isOperand =
    parent !== undefined &&
    (/^(binary|is|between|in|field|subscript)$/.test(parent.kind) || (parent.kind === 'unary' && parent.operator !== 'NOT'));
  const isChained = semantics.textOf(semantics.tokenAt(call.end)) === '.';
  const infix = (test: string): string => (isOperand || isChained ? `(${test})` : test);
  if (opening === '^' && closing === '$') return { name: '=', sql: infix(`${operand} = ${literal}`) };
  if (opening === '^') return { name: 'STARTS_WITH', sql: sql`STARTS_WITH(${operand}, ${literal})` };
  if (closing === '$') return { name: 'ENDS_WITH', sql: sql`ENDS_WITH(${operand}, ${literal})` };
  // These two are wildcards to LIKE.
  if (/[%_]/.test(text)) return { name: 'STRPOS', sql: infix(sql`STRPOS(${operand}, ${literal}) > 0`) };
  return { name: 'LIKE', sql: infix(sql`${operand} LIKE ${quote}%${text}%${quote}`) };
}
