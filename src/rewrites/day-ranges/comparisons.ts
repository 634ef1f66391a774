import { MIRRORED } from '../../semantics/joins/comparisons';
import { unparenthesized } from '../../syntax/predicates';
import type { Call, Expression, In } from '../../syntax/tree';
import { constantOf, literalOf, type Constant, type Tools } from './constants';

/** A comparison of a value with constants, in a normal form that does not depend on the spelling. */
export interface Comparison {
  value: Expression;
  /** The comparison is true if any choice is true. */
  choices: Choice[];
}

export interface Choice {
  low?: Constant;
  high?: Constant;
  /** The value is less than `high`. */
  isStrict?: boolean;
  /** The value begins with `low`, which is `high` too. */
  isPrefix?: boolean;
  /** `low` is a template expression that may generate a list. */
  isList?: boolean;
}

const NEGATED: Record<string, string | undefined> = {
  '<': '>=',
  '<=': '>',
  '>': '<=',
  '>=': '<',
  '!=': '=',
  '<>': '=',
  'NOT LIKE': 'LIKE',
};

/**
 * Returns the comparisons that must be true if a test is true, or with `isNegated` if it is false. The column may be any
 * operand of a `BETWEEN`.
 */
export function comparisonsIn(tools: Tools, test: Expression, isNegated: boolean): Comparison[] {
  const { semantics } = tools;
  const compare = (left: Expression, operator: string | undefined, right: Expression): Comparison[] => {
    const isMirrored = semantics.columnsIn(left).length === 0;
    const [value, sign, constant] = isMirrored
      ? [right, MIRRORED[operator ?? ''], constantOf(tools, left)]
      : [left, operator, constantOf(tools, right)];
    if (!constant || !sign || !MIRRORED[sign]) return [];
    return [
      {
        value,
        choices: [
          {
            low: sign.includes('<') ? undefined : constant,
            high: sign.includes('>') ? undefined : constant,
            isStrict: sign === '<',
          },
        ],
      },
    ];
  };
  if (test.kind === 'binary') {
    const operator = isNegated ? NEGATED[test.operator] : test.operator;
    return operator === 'LIKE' ? beginning(test.left, likePrefixOf(tools, test.right)) : compare(test.left, operator, test.right);
  }
  if (test.kind === 'call') return isNegated ? [] : textMatch(tools, test);
  if (test.kind === 'in') return test.operator === 'IN' && test.negated === isNegated ? membership(tools, test) : [];
  if (test.kind !== 'between') return [];
  const [low, high] = [constantOf(tools, test.low), constantOf(tools, test.high)];
  const value = test.operand;
  if (test.negated !== isNegated) return low && high ? [{ value, choices: [{ high: low, isStrict: true }, { low: high }] }] : [];
  return low && high
    ? [{ value, choices: [{ low, high }] }]
    : [...compare(value, '>=', test.low), ...compare(value, '<=', test.high)];
}

function membership(tools: Tools, { operand: value, form, values }: In): Comparison[] {
  const array = form === 'unnest' && values[0] ? unparenthesized(values[0]) : undefined;
  if (array?.kind === 'call' && /^GENERATE_(DATE|TIMESTAMP)_ARRAY$/.test(array.name)) {
    const [[first, last], step] = [array.args.map((arg) => constantOf(tools, arg)), array.args[2]];
    const count = step?.kind === 'interval' ? Number(literalOf(tools.semantics, step.operand)) : step ? NaN : 1;
    return count && first && last
      ? [{ value, choices: [count > 0 ? { low: first, high: last } : { low: last, high: first }] }]
      : [];
  }
  const list = array?.kind === 'array' ? array.elements : form === 'list' ? values : [];
  const constants = list.flatMap((each) => constantOf(tools, each) ?? []);
  const choices = constants.map((each) => ({ low: each, high: each, isList: each.node?.kind === 'template' }));
  return list.length > 0 && constants.length === list.length ? [{ value, choices }] : [];
}

function beginning(value: Expression | undefined, prefix: Constant | undefined): Comparison[] {
  return value && prefix ? [{ value, choices: [{ low: prefix, high: prefix, isPrefix: true }] }] : [];
}

/**
 * Returns the fixed prefix of a pattern. For a computed pattern only a complete date at its start is used, so wildcards do no
 * harm.
 */
function likePrefixOf(tools: Tools, pattern: Expression): Constant | undefined {
  const constant = constantOf(tools, pattern);
  return constant && { ...constant, literal: constant.literal?.replace(/[%_].*/s, '') };
}

function textMatch(tools: Tools, { name, args: [value, pattern] }: Call): Comparison[] {
  const constant = constantOf(tools, pattern);
  if (name === 'STARTS_WITH') return beginning(value, constant);
  const prefix = name === 'REGEXP_CONTAINS' ? /^\^([\d/-]+)(\.\*)?$/.exec(constant?.literal ?? '')?.[1] : undefined;
  return constant && prefix ? beginning(value, { ...constant, literal: prefix }) : [];
}
