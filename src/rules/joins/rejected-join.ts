import { pairingsIn, sourceOf, type Pairing } from '../../rewrites/joins/pairing';
import { memoized } from '../../format/collections';
import { comparedForEquality, keysAmong, nullSafeKeyIn } from '../../semantics/joins/keys';
import { readsTable } from '../../semantics/readers';
import { rejectsNull } from '../../semantics/filters/null-rejection';
import { joinRange } from '../../semantics/joins/sites';
import { leftOf, rightOf, type ScopedJoin } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { assertedBy, termsOf, unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { reportAt, type Rule } from '../rule';

export const rejectedJoin: Rule = {
  name: 'rejected-join',
  title: 'BigQuery rejects a join without an equality',
  severity: 'warning',
  rewrites: ['null-safe-key'],
  doc: {
    harm: 'BigQuery rejects a `FULL JOIN` of tables that has no join key: "FULL OUTER JOIN cannot be used without a condition that is an equality of fields from both sides of the join". A range, an `OR` and `IS NOT DISTINCT FROM` do not count as a key. `a = b OR (a IS NULL AND b IS NULL)` counts only between plain columns. This comes from tests that BigQuery users ran, and is not in the documentation.\n\nThe fix for a NULL-safe comparison adds an equality that the comparison implies. It compares `TO_JSON_STRING` of both keys. For floats, mixed types and collated strings, equal values can have different text, so it uses `IFNULL` instead. The fix is safe if the types are known.',
    example:
      'SELECT c.id, k.page\nFROM shop.customers AS c\nFULL JOIN shop.clicks AS k ON k.customer_id IS NOT DISTINCT FROM c.id',
    silent: [
      'The condition has an equality between the sides, or is constant',
      'One side reads no table',
      '`WHERE` drops the unmatched rows of one side',
      'A template expression may supply the key',
    ],
  },
  check: (semantics) =>
    [...rejectedIn(semantics)].map((join) => {
      const key = termsOf(join.node.on, 'AND')
        .map((term) => nullSafeKeyIn(semantics, term))
        .find(Boolean);
      const reason = key?.isOperator
        ? '`IS NOT DISTINCT FROM` does not count as one'
        : key
          ? 'an `OR` with `IS NULL` counts as one only between plain columns'
          : 'this join has none';
      const advice = key
        ? 'Add an equality that is true for NULLs too, such as one between `TO_JSON_STRING` of both keys.'
        : "Write a `LEFT JOIN`, and add the other side's unmatched rows with `UNION ALL`.";
      return reportAt(
        joinRange(semantics, join),
        `BigQuery rejects a \`FULL JOIN\` with no equality between its sides, and ${reason}. ${advice}`,
      );
    }),
};

export function isRejected(semantics: Semantics, join: ScopedJoin): boolean {
  return rejectedIn(semantics).has(join);
}

const rejectedIn = memoized((semantics: Semantics) => {
  const hasFull = semantics.all('join').some(({ type, on }) => type === 'FULL' && on);
  return new Set((hasFull ? pairingsIn(semantics) : []).flatMap((pairing) => (lacksKey(semantics, pairing) ? pairing.join : [])));
});

function lacksKey(semantics: Semantics, pairing: Pairing): boolean {
  const { join, scope } = pairing;
  const { type, on } = join.node;
  if (type !== 'FULL' || !on || semantics.columnsIn(on).length === 0 || semantics.isObscured(join.node)) return false;
  if (termsOf(on, 'AND').some((term) => mayBeKey(semantics, pairing, term))) return false;
  const sides = [leftOf(join), rightOf(join)];
  // BigQuery may then run it as a join of another type.
  const isNarrowed = termsOf(scope.node.where, 'AND').some((term) => sides.some((side) => rejectsNull(semantics, term, side)));
  return !isNarrowed && sides.every((side) => readsTable(semantics, side));
}

function mayBeKey(semantics: Semantics, pairing: Pairing, term: Expression): boolean {
  const nullSafe = nullSafeKeyIn(semantics, term);
  if (nullSafe && (nullSafe.isOperator || !nullSafe.isPlain)) return false;
  const test = assertedBy(semantics.script.text, term);
  if (findAll(test, 'template').length > 0) return true;
  const negated = test.kind === 'unary' ? unparenthesized(test.operand) : undefined;
  if (negated?.kind === 'binary' && /^(!=|<>)$/.test(negated.operator)) return true;
  const sources = comparedForEquality(test).map((operand) => sourceOf(semantics, pairing, operand));
  // BigQuery accepts a constant key too, so the analysis of keys is asked only about conditions that are not plain equalities.
  if (sources.length === 0) return keysAmong(semantics, [pairing.scope], false).tiedBy(test, true).length > 0;
  return !sources.includes('mixed') && !sources.includes('constant') && (sources[0] !== sources[1] || sources[0] === 'unsure');
}
