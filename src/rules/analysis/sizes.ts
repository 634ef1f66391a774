import { conditionsOf } from '../../sql/scope/conditions';
import type { Input, Scope } from '../../sql/scope/model';
import type { Expression, QueryBody } from '../../sql/tree';
import { groupKeysOf } from './keys';
import type { Subject } from './subject';

/** Where work on one worker, or a needless shuffle, starts to take minutes. */
export const MANY_ROWS = 10_000_000;
export const GIB = 1024 ** 3;

export function selectsOf(subject: Subject, body: QueryBody): Scope[] {
  if (body.kind === 'set-operation') return body.operands.flatMap((operand) => selectsOf(subject, operand));
  if (body.kind === 'parenthesized-query') return selectsOf(subject, body.query.body);
  const scope = body.kind === 'select' ? subject.resolution.scopeOf.get(body) : undefined;
  return scope ? [scope] : [];
}

/** Some inputs and all that they read. `enters` says which queries to look into. */
export function inputsUnder(
  subject: Subject,
  inputs: Input[],
  enters: (scope: Scope, input: Input) => boolean = () => true,
): Input[] {
  const reached = new Set(inputs);
  for (const input of reached) {
    for (const scope of input.query ? selectsOf(subject, input.query.body) : [])
      if (enters(scope, input)) for (const inner of scope.inputs) reached.add(inner);
  }
  return [...reached];
}

/** Whether a scope gives about a row for each that it reads. */
export function keepsRows(subject: Subject, { node }: Scope): boolean {
  return node.kind === 'select' && !node.distinct && !node.qualify && !subject.isAggregated(node);
}

/** The largest table whose rows reach a scope one for one, filters aside. */
export function largestTableOf(subject: Subject, inputs: Input[]): Input | undefined {
  const tables = inputsUnder(
    subject,
    inputs,
    (scope, { query }) => !query?.limit && query?.pipes.length === 0 && keepsRows(subject, scope),
  );
  return tables
    .filter((input) => input.kind === 'table' && subject.isLarge(input))
    .sort((first, second) => (second.facts?.rows ?? 0) - (first.facts?.rows ?? 0))[0];
}

/** Whether table facts show that `table` brings many rows to a scope: it is large, and nothing on the way filters it. */
export function surelyHasManyRows(subject: Subject, scope: Scope, table: Input): boolean {
  if ((table.facts?.rows ?? 0) < MANY_ROWS) return false;
  const scopes = new Set([scope, ...inputsUnder(subject, scope.inputs).map((input) => input.scope)]);
  return [...scopes].every(
    (each) => !subject.hasObscuredFilters(each) && conditionsOf(each).every(({ node }) => subject.ownersIn(node).size > 1),
  );
}

/** The names of columns that have about a value for each person or thing. A bare `id` is more often a lookup table's. */
const IDENTIFIER = /_id$|(^|_)(key|uuid|guid|email|phone|ip|url|user|customer|geom|geometry|geography|location)$/;

/** Whether an input is a table's rows, or its groups by an id. Groups by anything else are a short list more often than not. */
export function likelyHasManyRows(subject: Subject, input: Input): boolean {
  const staysMany = (scope: Scope): boolean => {
    const select = scope.node;
    if (select.kind !== 'select') return false;
    const isOneById = conditionsOf(scope).some(({ node }) => {
      const [use, another] = node.kind === 'binary' && node.operator === '=' ? subject.columnsIn(node) : [];
      return scope.inputs.length === 1 && !another && /^(key_)?id$/.test(use?.name.key ?? '');
    });
    const keys = select.distinct
      ? select.items.map(({ expression }) => expression)
      : subject.isAggregated(select)
        ? groupKeysOf(subject, select)
        : undefined;
    const isIdentifier = (key: Expression): boolean =>
      key.kind === 'star' || subject.columnsIn(key).some(({ path }) => IDENTIFIER.test(path.parts.at(-1)?.key ?? ''));
    return !isOneById && (keys?.some(isIdentifier) ?? true);
  };
  return (
    subject.isLarge(input) &&
    inputsUnder(subject, [input], staysMany).some((each) => each.kind === 'table' && subject.isLarge(each))
  );
}
