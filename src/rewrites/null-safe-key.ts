import { nullSafeKeyIn, type NullSafeKey } from '../semantics/joins/keys';
import type { Semantics } from '../semantics/semantics';
import { areSameType, isUncollated, NUMBERS, type SqlType } from '../semantics/types/type';
import { inserting } from '../syntax/edit';
import { hasPositionalParameter, termsOf, unparenthesized } from '../syntax/predicates';
import type { Range } from '../syntax/range';
import { isComparableAsText } from './joins/keys';
import { pairingsIn, sourceOf } from './joins/pairing';
import { standsAlone } from './joins/templates';
import { refuse } from './refusal';
import { writerFor, type Rewrite } from './rewrite';

/** A join whose `ON` has NULL-safe comparisons that BigQuery does not use as join keys. */
interface NullSafeJoin extends Range {
  keys: NullSafeKey[];
  /** Whether the whole `ON` is one `OR`, with no parentheses around it. */
  isBare: boolean;
}

/** A value of each type that does not change the type of an `IFNULL` around it. */
const STAND_INS: Record<string, string | undefined> = {
  ...Object.fromEntries(NUMBERS.map((name) => [name, '0'])),
  STRING: "''",
  BYTES: "b''",
  BOOL: 'FALSE',
  DATE: "'1970-01-01'",
  DATETIME: "'1970-01-01'",
  TIMESTAMP: "'1970-01-01'",
  TIME: "'00:00:00'",
  INTERVAL: 'INTERVAL 0 DAY',
};

/** Adds an equality that each comparison implies. The comparison stays, so the equality may be loose, and never too strict. */
export const nullSafeKey: Rewrite<NullSafeJoin, NullSafeJoin> = {
  searchesJoins: true,
  sites: (semantics, selects) =>
    pairingsIn(semantics, selects).flatMap((pairing) => {
      const { type, on } = pairing.join.node;
      const keys = termsOf(on, 'AND').flatMap((term) => {
        const key = nullSafeKeyIn(semantics, term);
        if (!key || (key.isOperator ? type !== 'FULL' : key.isPlain)) return [];
        const [first, second] = key.operands.map((operand) => sourceOf(semantics, pairing, operand));
        return [first, second].every((side) => side !== 'mixed' && side !== 'constant') && first !== second ? key : [];
      });
      const isBare = on?.kind === 'logical' && on.operator === 'OR';
      return keys.length > 0 ? { start: pairing.start, end: pairing.end, keys, isBare } : [];
    }),
  plan(semantics, site) {
    for (const { term: test } of site.keys) {
      if (!standsAlone(semantics, test, site.isBare)) refuse('template', `A template may change ${semantics.quote(test)}.`);
      if (!semantics.isRepeatable(test))
        refuse('unrepeatable', `${semantics.quote(test)} would be evaluated twice, and may return different values.`);
      if (hasPositionalParameter(test)) refuse('positional-parameter', 'A positional parameter (`?`) cannot be repeated.');
    }
    return site;
  },
  write(semantics, { keys, isBare }) {
    const { sql } = writerFor(semantics);
    const equalities = keys.map((key) => ({ key, ...equalityFor(semantics, key) }));
    const unsure = equalities.flatMap(({ key, isProven }) => (isProven ? [] : key.operands.map((each) => semantics.quote(each))));
    return {
      title: 'Add a NULL-safe equality',
      assumes:
        unsure.length > 0
          ? [
              `Both sides of each comparison have the same type, which contains no float, interval or collated string: ${unsure.join(', ')}. Otherwise equal values can differ as JSON, and would not match.`,
            ]
          : [],
      movesTemplates: true,
      edits: equalities.flatMap(({ key, text }) => {
        // An `OR` among other terms has parentheses of its own, before which the equality goes.
        const { start, end } = key.term;
        return isBare ? [inserting(start, sql`${text} AND (`), inserting(end, ')')] : inserting(start, sql`${text} AND `);
      }),
    };
  },
};

function equalityFor(semantics: Semantics, { operands, isOperator }: NullSafeKey): { text: string; isProven: boolean } {
  const writer = writerFor(semantics);
  const { sql } = writer;
  const types = operands.map((operand) => semantics.types.of(operand));
  const equality = (keyOf: (value: string) => string): string =>
    operands.map((operand) => keyOf(semantics.textOf(unparenthesized(operand)))).join(' = ');
  const isExact = areSameType(types) && types.every(isExactAsJson);
  const standIn = types.map((type) => STAND_INS[type?.name ?? '']).find(Boolean);
  if (isExact || !standIn) {
    if (!isExact && types.some(Boolean))
      refuse(
        'unsupported-type',
        `Equal values of ${semantics.quote(operands[0])} can differ as JSON. Compare its fields one by one.`,
      );
    return { text: equality((value) => sql`TO_JSON_STRING(${value})`), isProven: isExact };
  }
  // Under `IS NOT DISTINCT FROM` NaN matches NaN, which `=` never does.
  const mayHoldNan = isOperator && standIn === '0' && types.some((type) => (type?.name ?? 'FLOAT64') === 'FLOAT64');
  const keyOf = (value: string): string =>
    mayHoldNan ? sql`IF(NOT IS_NAN(${value}), ${value}, 0)` : sql`IFNULL(${value}, ${writer.keyword(standIn)})`;
  return { text: equality(keyOf), isProven: true };
}

function isExactAsJson(type: SqlType | undefined): boolean {
  return isComparableAsText(type) && isUncollated(type);
}
