import { nameOfItem, termsOf } from '../../sql/predicates';
import { conditionsOf, survivesFailing } from '../../sql/scope/conditions';
import { ownerIn, viewOf } from '../../sql/scope/lookup';
import { columnOf, type Input, type Owner } from '../../sql/scope/model';
import type { Expression, Name, Select } from '../../sql/tree';
import { columnKeys } from '../analysis/equalities';
import { outletOf, shapeOfSelect } from '../analysis/readers';
import { reducesWithin, reductionsOf } from '../analysis/reductions';
import { fieldsOf, type StatementIndex } from '../../sql/statement-index';
import { starsOf } from '../arrays/star-columns';
import { boundOf, passedName, signatureOfBound, type Bound } from './bounds';

/** A bound that a later query puts on a column. */
export interface InheritedBound {
  bound: Bound;
  column: Pick<Name, 'key' | 'value'>;
  /** Uncertain where the bound cannot safely be applied, though BigQuery may well apply it. */
  owner: Owner;
}

const MAX_DEPTH = 30;

/**
 * The bounds that a `SELECT`'s readers and its `HAVING` put on its inputs' columns. BigQuery carries `WHERE day = …` down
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
  const fromReaders = boundsOnOutput(statement, select, known, depth).flatMap(({ bound, column, owner: { certain } }) => {
    const item = select.items.find((candidate) => nameOfItem(candidate)?.key === column.key);
    const source = item ? boundThrough(statement, bound, item.expression) : boundUnderStar(statement, select, bound, column);
    if (!source) return [];
    const signatures = [
      ...columnKeys({ ...source.owner, certain: true }, source.column).map(({ signature }) => signature),
      ...(item ? [statement.signatureOf(item.expression)] : []),
    ];
    const isSafe = reducesWithin(statement, select, reductions, signatures) && reductions.doubtful.length === 0;
    return isSafe ? [{ ...source, owner: { ...source.owner, certain: certain && source.owner.certain } }] : [];
  });
  // Outside an aggregate, `HAVING` can test only what all rows of a group agree on.
  const fromHaving = termsOf(select.groupBy?.hasSets === false ? select.having : undefined, 'AND').flatMap(
    (node) => writtenBound(statement, node) ?? [],
  );
  const inherited = [...fromReaders, ...fromHaving];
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
    `${String(owner.certain)} ${column.key} ${signatureOfBound(statement, bound, () => '')}`;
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
  const own = conditionsOf(scope).flatMap(({ node, join }) =>
    survivesFailing(input, join) ? [] : (writtenBound(statement, node) ?? []),
  );
  const further = scope.node.kind === 'select' ? inheritedBounds(statement, scope.node, known, depth + 1) : [];
  return [...own, ...further]
    .filter(({ owner }) => owner.inputs.includes(input))
    .map((inherited) => ({
      ...inherited,
      owner: { inputs: [input], certain: inherited.owner.certain && inherited.owner.inputs.length === 1 },
    }));
}

function writtenBound(statement: StatementIndex, node: Expression): InheritedBound | undefined {
  const bound = boundOf(statement, node, ({ kind }) => kind === 'variable' || kind === 'clock');
  if (!bound || fieldsOf(bound.use).length > 0) return undefined;
  const { item, name, owner } = bound.use;
  const found = item ? boundThrough(statement, bound, item.expression) : { bound, column: name, owner };
  const mayBeHidden = statement.usesIn(node).some((use) => use.kind === 'variable' && use.owner.inputs.length > 0);
  return found && { ...found, owner: { ...found.owner, certain: found.owner.certain && !mayBeHidden } };
}

/** A bound on an item, as one on the input's column that the item passes on. */
function boundThrough(statement: StatementIndex, bound: Bound, item: Expression): InheritedBound | undefined {
  const use = passedName(statement, item);
  if (use?.kind !== 'column' || fieldsOf(use).length > 0) return undefined;
  const through = statement.useOf(item) ? bound.through : [...bound.through, item];
  return { bound: { ...bound, through }, column: use.name, owner: use.owner };
}

function boundUnderStar(
  statement: StatementIndex,
  select: Select,
  bound: Bound,
  name: InheritedBound['column'],
): InheritedBound | undefined {
  const stars = starsOf({ select });
  const scope = statement.resolution.scopeOf.get(select);
  if (!scope || stars.some(({ replace }) => replace.some(({ alias }) => alias?.key === name.key))) return undefined;
  const passing = stars.filter(({ except }) => !except.some(({ key }) => key === name.key));
  if (passing.some(({ qualifier }) => !qualifier))
    return { bound, column: name, owner: ownerIn(viewOf(scope, undefined), name).owner };

  const starred = passing.flatMap((star) => statement.resolution.stars.get(star) ?? []);
  const owner = starred.find(({ shape }) => columnOf(shape, name.key));
  const inputs = owner ? [owner] : starred.filter(({ shape }) => shape.unknownRuns > 0);
  return {
    bound,
    column: name,
    owner: { inputs, certain: owner !== undefined || (inputs.length === 1 && starred.length === passing.length) },
  };
}
