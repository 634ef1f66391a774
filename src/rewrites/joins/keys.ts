import { soleOwner, type Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { SqlType } from '../../semantics/types/type';
import { unparenthesized } from '../../syntax/predicates';
import { quoteName } from '../../syntax/quoting';
import type { Expression, Name } from '../../syntax/tree';
import { opposite, sourceOf, type Pairing, type Side } from './pairing';

/** An equality between the two sides of a join. */
export interface Equality extends Record<Side, Expression> {
  term: Expression;
}

/** The equalities written with `=`. For `USING`, see `usingKeysOf`. */
export function equalitiesOf(semantics: Semantics, pairing: Pairing, terms = pairing.terms): Equality[] {
  return terms.flatMap((term) => {
    const test = unparenthesized(term);
    if (test.kind !== 'binary' || test.operator !== '=') return [];
    const side = sourceOf(semantics, pairing, test.left);
    if ((side !== 'left' && side !== 'right') || sourceOf(semantics, pairing, test.right) !== opposite(side)) return [];
    return side === 'left' ? { term, left: test.left, right: test.right } : { term, left: test.right, right: test.left };
  });
}

/** The columns of `USING` that certainly belong to one input on each side. */
export function usingKeysOf({ join }: Pick<Pairing, 'join'>): ({ name: Name } & Record<Side, Input>)[] {
  return join.using.flatMap(({ name, ...owners }) => {
    const [left, right] = [soleOwner(owners.left), soleOwner(owners.right)];
    return left && right ? { name, left, right } : [];
  });
}

/** A column as it is written in its input's scope. */
export function columnOn(semantics: Semantics, input: Input, name: string): string {
  return [semantics.qualifierOf(input) ?? [], name].flat().map(quoteName).join('.');
}

/** Types whose equal values have the same text, unless a collation applies. FLOAT64 is left out because `0.0` equals `-0.0`. */
const TYPES_WITH_ONE_TEXT = /^(INT64|NUMERIC|BIGNUMERIC|BOOL|STRING|BYTES|DATE|DATETIME|TIME|TIMESTAMP)$/;

/** Whether keys of this type can be compared by their text, their JSON or a hash of either. The caller checks the collation. */
export function isComparableAsText(type: SqlType | undefined): boolean {
  return TYPES_WITH_ONE_TEXT.test(type?.name ?? '');
}
