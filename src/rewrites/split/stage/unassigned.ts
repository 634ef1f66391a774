import { memoized } from '../../../format/collections';
import { typeOfConstant } from '../../../semantics/filters/carrying';
import type { InheritedBound } from '../../../semantics/filters/certain';
import { conditionsOf, survivesFailing } from '../../../semantics/scope/conditions';
import { isPseudoColumn, type Input } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { literalIn } from '../../../semantics/types/supertype';
import { MOMENTS } from '../../../semantics/types/type';
import { atomsOf } from '../../../syntax/predicates';
import { contains, RangeSet, startingIn, textOf } from '../../../syntax/range';
import type { Expression, Node } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';
import type { Filter, Uncarried } from './filters';
import type { Reads } from './reads';

/**
 * Returns the filters that BigQuery may apply while reading a table, but that staging cannot apply because the column's
 * owner or type is unknown. Refuses if staging could then copy all partitions of a table.
 */
export function unassignedFilters(
  block: Block,
  reads: Reads,
  filters: Filter[],
  inherited: InheritedBound[],
  uncarried: Uncarried[],
): Expression[] {
  const { semantics } = block;
  const unassigned: Expression[] = [];
  const [applied, filtered] = [new Set(filters.map(({ node }) => node)), new Set(filters.map(({ input }) => input))];
  const conditions = [...new Set(reads.inputs.map(({ scope }) => scope))].flatMap(conditionsOf);
  for (const { node, join } of conditions) {
    for (const atom of applied.has(node) ? [] : atomsOf(node).filter((test) => findAll(test, 'subquery').length === 0)) {
      const uses = block.outwardUses(atom);
      const columns = uses.filter(({ kind }) => kind !== 'variable');
      const unclear = uses.find((use) => !block.ownerOf(use).certain);
      if (!unclear || new Set(columns.map(({ path }) => semantics.signatureOf(path))).size !== 1) continue;
      const candidates = columns
        .flatMap((use) => block.ownerOf(use).inputs)
        .filter((input) => reads.isStaged(input) && !survivesFailing(input, join));
      const exposed = candidates.find((input) => input.kind === 'table' || readsWholeTable(block, input));
      if (exposed && mayPrune(block, atom)) {
        const advice =
          unclear.kind === 'variable' ? 'Supply table metadata.' : 'Qualify the column with its alias, or supply table metadata.';
        refuse(
          'unassigned-filter',
          `It is unclear which table ${semantics.quote(unclear.path)} belongs to, so the script cannot apply ${semantics.quote(atom)} early and could copy all of ${semantics.nameOf(exposed)}. ${advice}`,
        );
      }
      if (candidates.length > 0) unassigned.push(atom);
    }
  }

  for (const { bound, owner } of inherited.filter(({ owner: { certain } }) => !certain)) {
    const candidates = owner.inputs.filter(reads.isStaged);
    const exposed = candidates.find((input) => !filtered.has(input) && readsWholeTable(block, input));
    if (exposed && mayPrune(block, bound.node)) {
      refuse(
        'unassigned-filter',
        `The script cannot apply the later filter ${semantics.quote(bound.node)} early, and could copy all of ${semantics.nameOf(exposed)}. Filter that input in the same \`SELECT\` as the join, with a qualified column.`,
      );
    }
    if (candidates.length > 0) unassigned.push(bound.node);
  }
  for (const left of uncarried.filter((each) => isMissed(block, filtered, each))) {
    const [test, name] = [semantics.quote(left.bound.node), semantics.nameOf(left.input)];
    const messages = {
      error: `${test} could fail on rows of ${name} that never join, so the script cannot apply it there, and could copy all of those rows. Filter that input too, or compare the column without a function.`,
      variable: `A column or an alias would hide the variable in ${test}, so the script cannot apply that filter early and could copy all of ${name}. Rename the variable.`,
      types: `The types of the join keys are unknown, so the script cannot apply ${test} to ${name}, and could copy all of it. Filter that input too, or supply table metadata.`,
    };
    if (left.obstacle || mayCopyHistory(block, filtered, left)) refuse('unassigned-filter', messages[left.obstacle ?? 'types']);
    unassigned.push(left.bound.node);
  }
  return [...new Set(unassigned)];
}

/** Whether omitting a bound could copy all partitions of a table. Dates and times usually prune, and other types seldom do. */
export function mayCopyHistory(block: Block, filtered: ReadonlySet<Input>, left: Uncarried): boolean {
  const typed = left.bound.constants.filter((constant) => literalIn(constant)?.type !== 'STRING');
  const known = [...left.types, ...typed.map((constant) => typeOfConstant(block.semantics, constant))];
  return isMissed(block, filtered, left) && known.every((type) => !type || MOMENTS.includes(type.name));
}

function isMissed(block: Block, filtered: ReadonlySet<Input>, { bound, input }: Uncarried): boolean {
  const { metadata } = input;
  // The query reads all of such a table too.
  if (metadata?.type === 'TABLE' && !metadata.partitioning && !metadata.clustering?.length) return false;
  return !filtered.has(input) && readsWholeTable(block, input) && mayPrune(block, bound.node);
}

/** Partitions are pruned by comparing a date or an integer. A test for a boolean, NULL or ordinary text prunes none. */
function mayPrune({ semantics }: Block, test: Expression): boolean {
  const operands =
    test.kind === 'binary'
      ? [test.left, test.right]
      : test.kind === 'in'
        ? test.values
        : test.kind === 'between'
          ? [test.low, test.high]
          : [];
  const isWords = (operand: Expression): boolean =>
    operand.kind === 'literal' &&
    (operand.type === 'BOOL' || (operand.type === 'STRING' && !/^\W+\d/.test(textOf(semantics.script.text, operand))));
  const isOnPseudoColumn = semantics.usesIn(test).some(({ name }) => isPseudoColumn(name.key));
  return isOnPseudoColumn || (operands.length > 0 && !operands.some(isWords));
}

/** Whether some table under an input is read with no `WHERE` between it and the input. */
function readsWholeTable({ semantics }: Block, input: Input): boolean {
  if (input.kind === 'table') return true;
  const reached = new Set<Node>([input.cte ?? input.node]);
  for (const range of reached) {
    const filtering = new RangeSet(
      startingIn(filteringNodes(semantics), range, ({ start }) => start).filter((node) => contains(range, node)),
    );
    for (const inner of semantics.inputsIn(range)) {
      if (filtering.contains(inner.node)) continue;
      if (inner.kind === 'table') return true;
      if (inner.cte) reached.add(inner.cte);
    }
  }
  return false;
}

/** The nodes of the scopes that have a `WHERE`, in the order written. */
const filteringNodes = memoized(({ resolution }: Semantics) =>
  resolution.scopes
    .flatMap(({ node, filters }) => (filters.length > 0 ? node : []))
    .sort((first, second) => first.start - second.start),
);
