import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { atomsOf } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import { childrenOf, findAll } from '../../syntax/walk';
import { areDatesOrTimes } from '../as-of/time';
import { namesDay } from '../day-ranges/joined-range';
import { isInLayout } from './read-filters';

/**
 * Whether a filter may let BigQuery skip data of some inputs. Without table metadata, it is expected to if it compares with a
 * date, a parameter or a template expression.
 */
export function mayPrune(semantics: Semantics, term: Expression, inputs: readonly Input[]): boolean {
  const prunes = (key: string): boolean => key.startsWith('_') || inputs.some((input) => isInLayout(input, key));
  const operands = atomsOf(term)
    .flatMap((atom) => (atom.kind === 'is' ? [] : childrenOf(atom)))
    .filter((operand): operand is Expression => operand.kind !== 'name');
  return (
    semantics.usesIn(term).some(({ kind, name }) => kind === 'variable' || prunes(name.key)) ||
    areDatesOrTimes(semantics.types, operands) ||
    namesDay(semantics, term) ||
    semantics.hasTemplateIn(term) ||
    findAll(term, 'parameter').length > 0
  );
}
