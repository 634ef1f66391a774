import { memoized } from '../../format/collections';
import { conditionsOf } from '../../semantics/scope/conditions';
import type { Input, Scope } from '../../semantics/scope/model';
import type { Expression, QueryBody } from '../../syntax/tree';
import { groupKeysOf } from './keys';
import type { Semantics } from '../../semantics/semantics';

/** Where work on one worker, or a needless shuffle, starts to take minutes. */
export const MANY_ROWS = 10_000_000;
export const GIB = 1024 ** 3;

export function selectsOf(semantics: Semantics, body: QueryBody): Scope[] {
  if (body.kind === 'set-operation') return body.operands.flatMap((operand) => selectsOf(semantics, operand));
  if (body.kind === 'parenthesized-query') return selectsOf(semantics, body.query.body);
  const scope = body.kind === 'select' ? semantics.resolution.scopeOf.get(body) : undefined;
  return scope ? [scope] : [];
}

/** Some inputs and all that they read. `enters` says which queries to look into. */
export function inputsUnder(
  semantics: Semantics,
  inputs: Input[],
  enters: (scope: Scope, input: Input) => boolean = () => true,
): Input[] {
  const reached = new Set(inputs);
  for (const input of reached) {
    for (const scope of input.query ? selectsOf(semantics, input.query.body) : [])
      if (enters(scope, input)) for (const inner of scope.inputs) reached.add(inner);
  }
  return [...reached];
}

/** Whether a scope gives about a row for each that it reads. */
export function keepsRows(semantics: Semantics, { node }: Scope): boolean {
  return node.kind === 'select' && !node.distinct && !node.qualify && !semantics.isAggregated(node);
}

/** Of the inputs under each input, the table that ranks highest, through the scopes that `enters`. One pass serves a whole statement. */
function bestTables(
  enters: (semantics: Semantics, scope: Scope, input: Input) => boolean,
  rank: (table: Input) => number,
): (semantics: Semantics, inputs: Input[]) => Input | undefined {
  const bestOf = (tables: (Input | undefined)[]): Input | undefined =>
    tables.reduce((best, table) => (table && (!best || rank(table) > rank(best)) ? table : best), undefined);
  const tablesIn = memoized((semantics: Semantics) => {
    const best = new Map<Input, Input | undefined>();
    // Inner scopes come first.
    for (const input of semantics.inputs) {
      const scopes = input.query ? selectsOf(semantics, input.query.body).filter((scope) => enters(semantics, scope, input)) : [];
      best.set(
        input,
        input.kind === 'table' && semantics.isLarge(input)
          ? input
          : bestOf(scopes.flatMap(({ inputs }) => inputs.map((inner) => best.get(inner)))),
      );
    }
    return best;
  });
  return (semantics, inputs) => bestOf(inputs.map((input) => tablesIn(semantics).get(input)));
}

/** The largest table whose rows reach some inputs one for one, filters aside. */
export const largestTableOf = bestTables(
  (semantics, scope, { query }) => !query?.limit && query?.pipes.length === 0 && keepsRows(semantics, scope),
  ({ metadata }) => metadata?.rows ?? 0,
);

/** The heaviest table that some inputs read in any way. One of unknown size ranks just below 10 GiB. */
export const heaviestTableOf = bestTables(
  () => true,
  ({ metadata }) => metadata?.bytes ?? 10 * GIB - 1,
);

/** Whether table metadata shows that `table` brings many rows to a scope: it is large, and nothing on the way filters it. */
export function surelyHasManyRows(semantics: Semantics, scope: Scope, table: Input): boolean {
  if ((table.metadata?.rows ?? 0) < MANY_ROWS) return false;
  const scopes = new Set([scope, ...inputsUnder(semantics, scope.inputs).map((input) => input.scope)]);
  return [...scopes].every(
    (each) => !semantics.hasObscuredFilters(each) && conditionsOf(each).every(({ node }) => semantics.ownersIn(node).size > 1),
  );
}

/** The names of columns that have about a value for each person or thing. A bare `id` is more often a lookup table's. */
const IDENTIFIER = /_id$|(^|_)(key|uuid|guid|email|phone|ip|url|user|customer|geom|geometry|geography|location)$/;

/** Whether an input is a table's rows, or its groups by an id. Groups by anything else are a short list more often than not. */
export function likelyHasManyRows(semantics: Semantics, input: Input): boolean {
  return semantics.isLarge(input) && tableOfManyRows(semantics, [input]) !== undefined;
}

const tableOfManyRows = bestTables(staysMany, () => 0);

function staysMany(semantics: Semantics, scope: Scope): boolean {
  const select = scope.node;
  if (select.kind !== 'select') return false;
  const isOneById = conditionsOf(scope).some(({ node }) => {
    const [use, another] = node.kind === 'binary' && node.operator === '=' ? semantics.columnsIn(node) : [];
    return scope.inputs.length === 1 && !another && /^(key_)?id$/.test(use?.name.key ?? '');
  });
  const keys = select.distinct
    ? select.items.map(({ expression }) => expression)
    : semantics.isAggregated(select)
      ? groupKeysOf(semantics, select)
      : undefined;
  const isIdentifier = (key: Expression): boolean =>
    key.kind === 'star' || semantics.columnsIn(key).some(({ path }) => IDENTIFIER.test(path.parts.at(-1)?.key ?? ''));
  return !isOneById && (keys?.some(isIdentifier) ?? true);
}
