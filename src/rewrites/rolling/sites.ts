import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { RangeSet } from '../../syntax/range';
import { equalitiesOf, type Equality } from '../joins/keys';
import { inputsOn, pairingsIn, searchOfJoins, SIDES, type Pairing, type Side } from '../joins/pairing';
import { boundsIn, type Bound } from './bounds';

/** A range join whose rows are aggregated. The span is the range of rows that each row matches. */
export interface RollingJoin extends Pairing {
  equalities: Equality[];
  /** The likeliest comes first. */
  framings: Framing[];
}

/** An input that only the aggregates read, so a window can replace its rows. It is the only input on its side. */
export interface Framing {
  side: Side;
  input: Input;
  bounds: Bound[];
}

export function rollingJoinsIn(semantics: Semantics, selects?: SelectScope[]): RollingJoin[] {
  return spannedJoinsIn(semantics, selects).flatMap((site) => {
    const framings = site.framings.filter((framing) => !isShown(semantics, site, framing));
    return framings.length > 0 ? { ...site, framings } : [];
  });
}

/** Like `rollingJoinsIn`, but includes inputs that the query also groups by, as for active users by country. */
export const spannedJoinsIn = searchOfJoins((semantics, scope): RollingJoin[] =>
  pairingsIn(semantics, [scope]).flatMap((pairing) => {
    if (!semantics.multiRowCallsOf(pairing.scope.node).some(({ over }) => !over)) return [];
    const equalities = equalitiesOf(semantics, pairing);
    const sides = pairing.kept.includes('right') ? SIDES : SIDES.toReversed();
    const framings = sides.flatMap((side) => framingOf(semantics, pairing, equalities, side) ?? []);
    return framings.length > 0 ? { ...pairing, equalities, framings } : [];
  }),
);

function framingOf(semantics: Semantics, pairing: Pairing, equalities: Equality[], side: Side): Framing | undefined {
  const { join, terms } = pairing;
  if ((side === 'left' ? join.middle - join.start : join.end - join.middle) > 1) return undefined;
  const [input] = inputsOn(join, side);
  const bounds = terms.flatMap((term) =>
    equalities.some((key) => key.term === term) ? [] : boundsIn(semantics, pairing, side, term),
  );
  // Bounds on several columns describe an interval.
  const axes = bounds.map(({ current, framed }) => {
    const columns = [current, framed].flatMap((value) => semantics.columnsIn(value));
    return [...new Set(columns.map(({ path }) => semantics.signatureOf(path)))].sort().join();
  });
  return !input || input.kind === 'array' || new Set(axes).size !== 1 ? undefined : { side, input, bounds };
}

/** Whether the query reads an input outside its aggregates and conditions. */
export function isShown(semantics: Semantics, { join, scope, equalities }: RollingJoin, { side, input }: Framing): boolean {
  const keys = equalities.map((equality) => semantics.signatureOf(equality[side]));
  const parts = new RangeSet([
    ...semantics.multiRowCallsOf(scope.node).filter(({ over }) => !over),
    ...conditionsOf(scope).map(({ node }) => node),
  ]);
  return semantics
    .usesOf(input)
    .some(
      ({ owner, path, name }) =>
        owner.certain &&
        !parts.contains(path) &&
        !keys.includes(semantics.signatureOf(path)) &&
        !join.using.some((column) => column.name.key === name.key),
    );
}
