import { boundOf, type Bound } from '../../semantics/filters/bounds';
import { carried, raisesOn } from '../../semantics/filters/carrying';
import { inheritedBounds } from '../../semantics/filters/certain';
import { isWithin, nullingJoin } from '../../semantics/scope/conditions';
import { soleOwner, type Input, type ScopedJoin } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import { fieldsOf } from '../../semantics/statement-index';
import { MOMENTS } from '../../semantics/types/type';
import { unparenthesized } from '../../syntax/predicates';
import type { Expression } from '../../syntax/tree';
import type { Pairing } from './pairing';
import { isFixedWith } from './templates';

/** A bound on a column of the join's scope. */
export interface ColumnBound {
  bound: Bound;
  input: Input;
  column: { key: string; value: string };
  isCertain: boolean;
}

/** The bounds that nobody wrote on a column, but that follow from the query's readers and from `terms`, which hold together. */
export function impliedBounds(semantics: Semantics, pairing: Pairing, terms: Expression[]): ColumnBound[] {
  const { own, inherited } = boundsIn(semantics, pairing, terms);
  return [...inherited, ...acrossKeys(semantics, pairing, terms, [...own, ...inherited])];
}

/** The bounds that the scope's own terms and its readers put on plain columns. */
function boundsIn(
  semantics: Semantics,
  { scope, join }: Pairing,
  terms: Expression[],
): Record<'own' | 'inherited', ColumnBound[]> {
  const own = terms.flatMap((term) => {
    const bound = boundOf(semantics, term, ({ kind }) => kind === 'variable' || kind === 'clock');
    const input = bound?.use.kind === 'column' && fieldsOf(bound.use).length === 0 ? soleOwner(bound.use.owner) : undefined;
    return bound && input ? { bound, input, column: bound.use.name, isCertain: isFixedWith(semantics, join.node, term) } : [];
  });
  const inherited = inheritedBounds(semantics, scope.node).flatMap(({ bound, column, owner }) =>
    owner.inputs.map((input) => ({
      bound,
      input,
      column,
      isCertain:
        soleOwner(owner) !== undefined &&
        isFixedWith(semantics, join.node, bound.node) &&
        (!bound.isForDatesOnly || MOMENTS.includes(semantics.types.ofColumn(input, column.key)?.name ?? '')),
    })),
  );
  return { own, inherited };
}

/** BigQuery prunes an input by a bound on a column that its own equals. */
function acrossKeys(semantics: Semantics, { scope, join }: Pairing, terms: Expression[], bounds: ColumnBound[]): ColumnBound[] {
  type Column = Omit<ColumnBound, 'bound'>;
  if (bounds.length === 0) return [];
  const columnOf = (expression: Expression): Column[] => {
    const use = semantics.useOf(expression);
    const input = use?.kind === 'column' && fieldsOf(use).length === 0 ? soleOwner(use.owner) : undefined;
    return use && input ? [{ input, column: use.name, isCertain: true }] : [];
  };
  const written = terms.flatMap((term) => {
    const test = unparenthesized(term);
    const isEquality = test.kind === 'binary' && test.operator === '=' && isFixedWith(semantics, join.node, term);
    return isEquality ? [[test.left, test.right].flatMap(columnOf)] : [];
  });
  const isNulledBelow = ({ start, end }: ScopedJoin): boolean =>
    scope.inputs.slice(start, end).some((input) => nullingJoin(input, join));
  const holds = (other: ScopedJoin): boolean =>
    other === join ||
    (other.node.type === 'INNER' && (isWithin(join, other) || (isWithin(other, join) && !isNulledBelow(other))));
  const implied = scope.joins
    .filter((other) => other.using.length > 0 && holds(other))
    .flatMap(({ using }) =>
      using.flatMap(({ name: column, left, right }) =>
        left.inputs.flatMap((one) =>
          right.inputs.map((other) =>
            [one, other].map((input): Column => ({ input, column, isCertain: [left, right].every(soleOwner) })),
          ),
        ),
      ),
    );
  const keys = [...written, ...implied].flatMap((pair) => [pair, pair.toReversed()]);
  const reached = [...bounds];
  const isAt = (one: Column, other: Column): boolean => one.input === other.input && one.column.key === other.column.key;
  for (const known of reached)
    for (const [from, to] of keys) {
      const { bound, isCertain } = known;
      if (!from || !to || !isAt(from, known) || reached.some((other) => other.bound === bound && isAt(other, to))) continue;
      const types = [from, to].map((key) => semantics.types.ofColumn(key.input, key.column.key));
      const risk = raisesOn(semantics, bound, bound.use.path);
      const cannotRaise = risk === 'none' || (risk === 'text' && MOMENTS.includes(types[1]?.name ?? ''));
      reached.push({
        ...to,
        bound,
        isCertain: isCertain && to.isCertain && cannotRaise && carried(semantics, bound, bound.use.path, types) === 'yes',
      });
    }
  return reached.slice(bounds.length);
}
