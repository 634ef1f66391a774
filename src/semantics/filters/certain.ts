import { nameOfItem, termsOf } from '../../syntax/predicates';
import type { Expression, Name, Select } from '../../syntax/tree';
import { reducesWithin, reductionsOf } from '../grouping';
import { resultUseOf, shapeOfSelect, starsOf } from '../readers';
import { conditionsOf, survivesFailing } from '../scope/conditions';
import { ownerIn, viewOf } from '../scope/lookup';
import { columnOf, type Column, type Input, type Owner } from '../scope/model';
import type { Semantics } from '../semantics';
import { columnSignature, fieldsOf } from '../statement-index';
import type { SqlType } from '../types/type';
import { boundOf, passedName, signatureOfBound, type Bound } from './bounds';
import { carried } from './carrying';

/** A bound that a later query puts on a column. */
export interface InheritedBound {
  bound: Bound;
  column: Pick<Name, 'key' | 'value'>;
  /** Not certain if the bound cannot safely be applied, although BigQuery may still apply it. */
  owner: Owner;
}

const MAX_DEPTH = 30;

/**
 * The bounds that a `SELECT`'s readers and its `HAVING` put on its inputs' columns. BigQuery carries `WHERE day = …` down
 * through CTEs to prune partitions, and a rewrite that reads the inputs apart must too. `possible.ts` has the filters that may apply.
 */
export function inheritedBounds(
  semantics: Semantics,
  select: Select,
  known = new Map<Select, InheritedBound[]>(),
  depth = 0,
): InheritedBound[] {
  const cached = known.get(select);
  if (cached) return cached;
  known.set(select, []);
  const reductions = reductionsOf(semantics, select);
  const fromReaders = boundsOnOutput(semantics, select, known, depth).flatMap(({ bound, column, owner: { certain } }) => {
    const item = select.items.find((candidate) => nameOfItem(candidate)?.key === column.key);
    const source = item ? boundThrough(semantics, bound, item.expression) : boundUnderStar(semantics, select, bound, column);
    if (!source) return [];
    const signatures = [
      ...source.owner.inputs.map(({ node }) => columnSignature(String(node.start), source.column.key)),
      ...(item ? [semantics.signatureOf(item.expression)] : []),
    ];
    const isSafe = reducesWithin(semantics, select, reductions, signatures) && reductions.doubtful.length === 0;
    return isSafe ? [{ ...source, owner: { ...source.owner, certain: certain && source.owner.certain } }] : [];
  });
  // Outside an aggregate, `HAVING` can test only what all rows of a group agree on.
  const fromHaving = termsOf(select.groupBy?.hasSets === false ? select.having : undefined, 'AND').flatMap(
    (node) => writtenBound(semantics, node) ?? [],
  );
  const inherited = [...fromReaders, ...fromHaving];
  known.set(select, inherited);
  return inherited;
}

/** Returns the bounds on the select's output columns. A bound is certain only if every reader has it. */
export function boundsOnOutput(
  semantics: Semantics,
  select: Select,
  known = new Map<Select, InheritedBound[]>(),
  depth = 0,
): InheritedBound[] {
  const { readers, isLimited, isUntraced, isOperand, rename } = resultUseOf(semantics, select);
  if (isLimited || isUntraced || select.valueTable || depth > MAX_DEPTH) return [];
  const byReader = readers.map((reader) => boundsOnInput(semantics, reader, known, depth));
  if (byReader.some((bounds) => bounds.length === 0)) return [];
  const signatureOf = ({ bound, column, owner }: InheritedBound): string =>
    `${String(owner.certain)} ${column.key} ${signatureOfBound(semantics, bound, () => '')}`;
  const shape = shapeOfSelect(semantics, select);
  const ownNames = shape.columns.flatMap(({ name }) => name ?? []);

  return (byReader[0] ?? []).flatMap((inherited) => {
    const { key } = inherited.column;
    const column = ownNames.find((name) => rename(name.key) === key) ?? (rename(key) === key ? inherited.column : undefined);
    const isShared = byReader.every((bounds) => bounds.some((other) => signatureOf(other) === signatureOf(inherited)));
    const isBoundByAll = byReader.every((bounds) => bounds.some((other) => other.column.key === key));
    if (!column || !isBoundByAll) return [];
    // A set operation can widen a column's type, or give it a collation.
    const typesOf = (own: Column | undefined): (SqlType | undefined)[] => [
      readers[0] && semantics.types.ofColumn(readers[0], key),
      own && semantics.types.ofShapeColumn(own),
    ];
    const { bound } = inherited;
    const holds = isOperand ? carried(semantics, bound, bound.use.path, typesOf(columnOf(shape, column.key))) : 'yes';
    if (holds === 'no') return [];
    const certain = inherited.owner.certain && isShared && holds !== 'unknown';
    const isForDatesOnly =
      holds === 'uncollated' ||
      byReader.flat().some((other) => other.bound.isForDatesOnly && signatureOf(other) === signatureOf(inherited));
    return { bound: { ...bound, isForDatesOnly }, column, owner: { inputs: [], certain } };
  });
}

function boundsOnInput(
  semantics: Semantics,
  input: Input,
  known: Map<Select, InheritedBound[]>,
  depth: number,
): InheritedBound[] {
  const { scope } = input;
  const own = conditionsOf(scope).flatMap(({ node, join }) =>
    survivesFailing(input, join) ? [] : (writtenBound(semantics, node) ?? []),
  );
  const further = scope.node.kind === 'select' ? inheritedBounds(semantics, scope.node, known, depth + 1) : [];
  return [...own, ...further]
    .filter(({ owner }) => owner.inputs.includes(input))
    .map((inherited) => ({
      ...inherited,
      owner: { inputs: [input], certain: inherited.owner.certain && inherited.owner.inputs.length === 1 },
    }));
}

function writtenBound(semantics: Semantics, node: Expression): InheritedBound | undefined {
  const bound = boundOf(semantics, node, ({ kind }) => kind === 'variable' || kind === 'clock');
  if (!bound || fieldsOf(bound.use).length > 0) return undefined;
  const { item, name, owner } = bound.use;
  const found = item ? boundThrough(semantics, bound, item.expression) : { bound, column: name, owner };
  const mayBeHidden = semantics.usesIn(node).some((use) => use.kind === 'variable' && use.owner.inputs.length > 0);
  return found && { ...found, owner: { ...found.owner, certain: found.owner.certain && !mayBeHidden } };
}

/** Turns a bound on an item into a bound on the input column that the item passes on. */
function boundThrough(semantics: Semantics, bound: Bound, item: Expression): InheritedBound | undefined {
  const use = passedName(semantics, item);
  if (use?.kind !== 'column' || fieldsOf(use).length > 0) return undefined;
  const through = semantics.useOf(item) ? bound.through : [...bound.through, item];
  return { bound: { ...bound, through }, column: use.name, owner: use.owner };
}

function boundUnderStar(
  semantics: Semantics,
  select: Select,
  bound: Bound,
  name: InheritedBound['column'],
): InheritedBound | undefined {
  const stars = starsOf(select);
  const scope = semantics.resolution.scopeOf.get(select);
  if (!scope || stars.some(({ replace }) => replace.some(({ alias }) => alias?.key === name.key))) return undefined;
  const passing = stars.filter(({ except }) => !except.some(({ key }) => key === name.key));
  if (passing.some(({ qualifier }) => !qualifier))
    return { bound, column: name, owner: ownerIn(viewOf(scope, undefined), name).owner };

  const starred = passing.flatMap((star) => semantics.resolution.stars.get(star) ?? []);
  const owner = starred.find(({ shape }) => columnOf(shape, name.key));
  const inputs = owner ? [owner] : starred.filter(({ shape }) => shape.unknownRuns > 0);
  return {
    bound,
    column: name,
    owner: { inputs, certain: owner !== undefined || (inputs.length === 1 && starred.length === passing.length) },
  };
}
