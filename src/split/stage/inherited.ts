import { nameOfItem } from '../../sql/predicates';
import { conditionsOf, survivesFailing } from '../../sql/scope/conditions';
import { ownerIn, viewOf } from '../../sql/scope/lookup';
import { columnOf, type Input, type Owner } from '../../sql/scope/model';
import type { Name, Select } from '../../sql/tree';
import { columnKeys } from '../analysis/equalities';
import { outletOf, shapeOfSelect } from '../analysis/readers';
import { reducesWithin, reductionsOf } from '../analysis/reductions';
import { fieldsOf, type StatementIndex } from '../analysis/statement';
import { boundOf, type Bound } from './bounds';

/** A bound that a later query puts on a column. */
export interface InheritedBound {
  bound: Bound;
  column: Pick<Name, 'key' | 'value'>;
  /** Uncertain where the bound cannot safely be applied, though BigQuery may well apply it. */
  owner: Owner;
}

const MAX_DEPTH = 30;

/**
 * The bounds that the readers of a `SELECT` put on its inputs' columns. BigQuery carries `WHERE day = …` down
 * through CTEs to prune partitions, and staging must too, or it copies a table's whole history.
 */
export function inheritedBounds(
  statement: StatementIndex,
  select: Select,
  known = new Map<Select, InheritedBound[]>(),
  depth = 0,
): InheritedBound[] {
  const cached = known.get(select);
  if (cached) return cached;
  known.set(select, []);
  const reductions = reductionsOf(statement, select);
  const inherited = boundsOnOutput(statement, select, known, depth).flatMap(({ bound, column, owner: { certain } }) => {
    const source = sourceOf(statement, select, column);
    if (!source) return [];
    const signatures = columnKeys({ ...source.owner, certain: true }, source.column).map(({ signature }) => signature);
    const isSafe = reducesWithin(statement, select, reductions, signatures) && reductions.doubtful.length === 0;
    return isSafe ? [{ bound, column: source.column, owner: { ...source.owner, certain: certain && source.owner.certain } }] : [];
  });
  known.set(select, inherited);
  return inherited;
}

/** Bounds by the names of the select's own output. One is certain only if every reader has it. */
export function boundsOnOutput(
  statement: StatementIndex,
  select: Select,
  known = new Map<Select, InheritedBound[]>(),
  depth = 0,
): InheritedBound[] {
  const { readers, isLimited, isUntraced, rename } = outletOf(statement, select);
  if (isLimited || isUntraced || select.valueTable || depth > MAX_DEPTH) return [];
  const byReader = readers.map((reader) => boundsOnInput(statement, reader, known, depth));
  if (byReader.some((bounds) => bounds.length === 0)) return [];
  const signatureOf = ({ bound, column, owner }: InheritedBound): string =>
    `${String(owner.certain)} ${column.key} ${statement.signatureOf(bound.node, () => '')}`;
  const ownNames = shapeOfSelect(statement, select).columns.flatMap(({ name }) => name ?? []);

  return (byReader[0] ?? []).flatMap((inherited) => {
    const { key } = inherited.column;
    const column = ownNames.find((name) => rename(name.key) === key) ?? (rename(key) === key ? inherited.column : undefined);
    const isShared = byReader.every((bounds) => bounds.some((other) => signatureOf(other) === signatureOf(inherited)));
    const isBoundByAll = byReader.every((bounds) => bounds.some((other) => other.column.key === key));
    return column && isBoundByAll
      ? [{ ...inherited, column, owner: { inputs: [], certain: inherited.owner.certain && isShared } }]
      : [];
  });
}

function boundsOnInput(
  statement: StatementIndex,
  input: Input,
  known: Map<Select, InheritedBound[]>,
  depth: number,
): InheritedBound[] {
  const { scope } = input;
  const own = conditionsOf(scope).flatMap(({ node, join }): InheritedBound[] => {
    const bound = survivesFailing(input, join)
      ? undefined
      : boundOf(statement, node, ({ kind }) => kind === 'variable' || kind === 'clock');
    if (!bound || fieldsOf(bound.use).length > 0) return [];
    const mayBeHidden = statement.usesIn(node).some(({ kind, owner }) => kind === 'variable' && owner.inputs.length > 0);
    return [{ bound, column: bound.use.name, owner: { ...bound.use.owner, certain: bound.use.owner.certain && !mayBeHidden } }];
  });
  const further = scope.node.kind === 'select' ? inheritedBounds(statement, scope.node, known, depth + 1) : [];
  return [...own, ...further]
    .filter(({ owner }) => owner.inputs.includes(input))
    .map((inherited) => ({
      ...inherited,
      owner: { inputs: [input], certain: inherited.owner.certain && inherited.owner.inputs.length === 1 },
    }));
}

/** The input's column that a select passes on under this name. */
function sourceOf(
  statement: StatementIndex,
  select: Select,
  name: InheritedBound['column'],
): Omit<InheritedBound, 'bound'> | undefined {
  const item = select.items.find((candidate) => nameOfItem(candidate)?.key === name.key);
  if (item) {
    const use = statement.useOf(item.expression);
    return use?.kind === 'column' && fieldsOf(use).length === 0 ? { column: use.name, owner: use.owner } : undefined;
  }
  const stars = select.items.flatMap(({ expression }) => (expression.kind === 'star' ? expression : []));
  const scope = statement.resolution.scopeOf.get(select);
  if (!scope || stars.some(({ replace }) => replace.some(({ alias }) => alias?.key === name.key))) return undefined;
  const passing = stars.filter(({ except }) => !except.some(({ key }) => key === name.key));
  if (passing.some(({ qualifier }) => !qualifier)) return { column: name, owner: ownerIn(viewOf(scope, undefined), name).owner };

  const starred = passing.flatMap((star) => statement.resolution.stars.get(star) ?? []);
  const owner = starred.find(({ shape }) => columnOf(shape, name.key));
  const inputs = owner ? [owner] : starred.filter(({ shape }) => shape.unknownRuns > 0);
  return {
    column: name,
    owner: { inputs, certain: owner !== undefined || (inputs.length === 1 && starred.length === passing.length) },
  };
}
