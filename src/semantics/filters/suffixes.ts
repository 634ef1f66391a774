import { memoized } from '../../format/collections';
import { isBoolean, termsOf, unparenthesized } from '../../syntax/predicates';
import { contains } from '../../syntax/range';
import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { soleOwner, type Input } from '../scope/model';
import type { Semantics } from '../semantics';
import { filtersOn, operandsOf, type Filter } from './possible';
import { INGESTION_TIME, obstacleIn } from './pruning';

/** A wildcard can also span partitioned tables, and those of a log sink are partitioned on `timestamp`. */
const PARTITION_COLUMNS = [...INGESTION_TIME, 'timestamp'];
/** A pattern or a limit that the date of every shard meets: any digits, or the first two of a year. */
const ANY_DATE =
  /^r?['"](?:\^?(?:2|20|19|\(19\|20\))?(?:(?:\\+d|\[0-9\]|[.)])(?:\{\d+,?\d*\})?|[_%+*$(])*|0+|9+|[a-z]|intraday_?)['"]$/i;

/** A read of a wildcard that no filter limits to some dates. */
export interface UnboundedWildcard {
  /** Why the filters on its suffix do not limit it: an `OR` bypasses them, or they only test the form of the table names. */
  cause?: 'or' | 'shape';
}

/** Returns the last part of a wildcard's name, also behind a `ref` or a `source`. Returns undefined for any other input. */
export function wildcardNameOf({ kind, node, metadata }: Input): string | undefined {
  if (kind !== 'table' || node.kind !== 'table') return undefined;
  const { parts, template, written = '' } = node.name;
  const referred = template === 'whole' ? /["']([\w-]+\*)["']/.exec(written)?.[1] : undefined;
  return [parts.at(-1), referred, metadata?.path.at(-1)].find((name) => name?.endsWith('*'));
}

/** A name that a template computes is a wildcard if its suffix is used. */
export function wildcardsOf(semantics: Semantics): Input[] {
  const usesSuffix = (input: Input): boolean =>
    input.node.kind === 'table' &&
    input.node.name.template !== undefined &&
    semantics.usesOfColumn(input, '_table_suffix').some(({ owner }) => soleOwner(owner));
  return semantics.inputs.filter((input) => wildcardNameOf(input) ?? (input.kind === 'table' && usesSuffix(input)));
}

export const unboundedWildcardsOf = memoized(
  (semantics: Semantics): Map<Input, UnboundedWildcard> =>
    new Map(
      wildcardsOf(semantics).flatMap((input): [Input, UnboundedWildcard][] => {
        const [filters, others] = [
          filtersOn(semantics, input, ['_TABLE_SUFFIX']),
          filtersOn(semantics, input, PARTITION_COLUMNS.concat(input.metadata?.partitioning?.column ?? [])),
        ];
        const isBypassed = (filter: Filter): boolean => obstacleIn(semantics, filter.node, filter)?.kind === 'or';
        if (
          !others?.every(isBypassed) ||
          !filters?.every((filter) => isBypassed(filter) || !mayBound(semantics, filter, filter.node, false))
        )
          return [];
        return [[input, { cause: filters.some(isBypassed) ? 'or' : filters.length > 0 ? 'shape' : undefined }]];
      }),
    ),
);

/** Whether a test of the suffix may keep only some dates, or only tables of a kind that there are few of. */
function mayBound(semantics: Semantics, filter: Filter, condition: Expression, isNegated: boolean): boolean {
  const test = unparenthesized(condition);
  const { text } = semantics.script;
  const hasSuffix = (node: Expression): boolean => filter.paths.some((path) => contains(node, path));
  const of = (part: Expression, negated = isNegated): boolean => mayBound(semantics, filter, part, negated);
  if (test.kind === 'unary' && test.operator === 'NOT') return of(test.operand, !isNegated);
  if (test.kind === 'logical') {
    const terms = termsOf(test, test.operator).filter(hasSuffix);
    return (test.operator === 'AND') === isNegated ? terms.every((term) => of(term)) : terms.some((term) => of(term));
  }
  if (test.kind === 'is')
    return test.test === 'NULL'
      ? test.negated === isNegated
      : of(test.operand, (test.test === 'FALSE') !== (test.negated !== isNegated));
  if (test.kind === 'binary' && test.operator === '=' && [true, false].some((value) => isBoolean(text, test.right, value)))
    return of(test.left, isBoolean(text, test.right, false) !== isNegated);

  const operands = test.kind === 'call' ? test.args : operandsOf(test);
  const subject = operands.find(hasSuffix);
  if (!subject || (test.kind === 'call' && !/^(STARTS_WITH|ENDS_WITH|REGEXP_CONTAINS|CONTAINS_SUBSTR)$/.test(test.name)))
    return true;
  const constants = operands
    .filter((operand) => operand !== subject)
    .map((operand) => semantics.textOf(unparenthesized(operand)));
  if (findAll(subject, 'call').some(({ name }) => /^((CHAR(ACTER)?_|BYTE_)?LENGTH)$/.test(name))) return false;
  const operator = test.kind === 'binary' ? test.operator : test.kind === 'between' ? 'BETWEEN' : '';
  const isSearch = findAll(subject, 'call').some(({ name }) => /^(STRPOS|INSTR)$/.test(name));
  if (isSearch) return (operator === '=' && constants[0] === '0') === isNegated;
  const isOrder = /^([<>]|BETWEEN)/.test(operator) && operator !== '<>';
  const excludes = (/^(!=|<>|NOT LIKE)$/.test(operator) || ('negated' in test && test.negated)) !== isNegated;
  // After `gsod19`, a suffix of `20` is a year.
  const continuesDate = /\d\d\*$/.test(wildcardNameOf(filter.input) ?? '');
  const isAnyDate = (constant: string): boolean => ANY_DATE.test(constant) && !(continuesDate && /^r?['"]\^?\d/i.test(constant));
  if (isOrder) {
    // Suffixes that start with a letter are only those of tables such as `intraday_`.
    const isFromLetter =
      /^r?['"][a-z]/i.test(constants[0] ?? '') &&
      (operator === 'BETWEEN' || operator.startsWith('>') === (subject === operands[0])) !== excludes;
    return isFromLetter || !constants.every(isAnyDate);
  }
  const isOfDates = constants.every((constant) => isAnyDate(constant) && !/^r?['"][a-z]/i.test(constant));
  // Excluding some names keeps nearly all tables, unless the excluded names are the dates.
  return excludes ? isOfDates && operator !== '!=' && operator !== '<>' : !isOfDates || operator === '=' || test.kind === 'in';
}
