import { groupKeysOf, type Reductions } from '../../../semantics/grouping';
import type { NameUse } from '../../../semantics/scope/model';
import { coerces } from '../../../semantics/types/supertype';
import { replacing } from '../../../syntax/edit';
import { unparenthesized } from '../../../syntax/predicates';
import { contains, RangeSet, startingIn } from '../../../syntax/range';
import type { Call, Expression, Node, Path, Subquery } from '../../../syntax/tree';
import { walk } from '../../../syntax/walk';
import { refuse } from '../../refusal';
import type { Block } from '../analysis/block';
import { Flow } from '../arrays/flow';
import { nestedArraysOf } from '../arrays/nested';
import type { Collector } from './collector';

/** Moves the row-level parts of a block's clauses into the loop, and leaves what reduces rows for the end. */
export class Lifter {
  /** In the order written. */
  private readonly reducing: Call[];
  /** The aggregates that read each row. `GROUPING` is left out: its operand must stay written like the grouping key. */
  private readonly aggregates: Set<Call>;
  private readonly inAggregates: RangeSet;
  private readonly inGroupKeys: RangeSet;
  private readonly pathKeys: Path[];
  /** The number of parts in the shortest of `pathKeys`. */
  private readonly shortestKey: number;

  /** `outputNames` are names that mean a column of the output, and stay as they are. */
  constructor(
    private readonly block: Block,
    private readonly reductions: Reductions,
    private readonly collector: Collector,
    private readonly outputNames: NameUse[],
  ) {
    this.reducing = [...reductions.aggregates, ...reductions.windows, ...reductions.doubtful].sort(
      (first, second) => first.start - second.start,
    );
    this.aggregates = new Set(reductions.aggregates.filter(({ name }) => name !== 'GROUPING'));
    this.inAggregates = new RangeSet([...this.aggregates]);
    const groupKeys = groupKeysOf(block.semantics, block.select);
    this.inGroupKeys = new RangeSet(groupKeys);
    this.pathKeys = groupKeys.map(unparenthesized).filter((key) => key.kind === 'path');
    this.shortestKey = this.pathKeys.reduce((least, { parts }) => Math.min(least, parts.length), Infinity);
  }

  /** Stores the whole value if the loop can compute it, and otherwise the columns in it. */
  liftWhole(expression: Expression): void {
    const isLiftable =
      this.isRowLevel(expression) &&
      !coerces(expression) &&
      !['star', 'interval', 'keyword', 'named-argument'].includes(expression.kind);
    const { semantics } = this.block;
    // If the struct's columns are stored separately, its arrays can get flags.
    const nestsArray = (): boolean =>
      nestedArraysOf(semantics, { expressions: [expression], flow: new Flow(semantics).fromNode(expression) }).length > 0;
    if (isLiftable && !this.block.isConstant(expression) && !nestsArray())
      this.collector.replace(expression, this.collector.store(expression));
    else this.liftColumns(expression);
  }

  /** Stores only columns, not expressions, because a branch of an `IF` could fail if it were computed for every row. */
  liftColumns(root: Node, reusesStored = false): void {
    const { collector, block } = this;
    walk(root, (node) => {
      const stored = reusesStored && this.isRowLevel(node) && node.kind !== 'order-item' ? collector.nameOf(node) : undefined;
      if (stored) collector.replace(node as Expression, stored);
      else if (node.kind === 'path') this.liftPath(block.semantics.useOf(node));
      else if (node.kind === 'subquery') this.liftSubquery(node);
      else if (node.kind === 'call' && this.aggregates.has(node)) this.liftOperands([...node.args, ...node.modifierOperands]);
      else if (node.kind === 'call' && node.over && !this.reductions.isGrouped) this.liftOperands([...node.args, node.over]);
      else if (node.kind === 'window' && !this.reductions.isGrouped) this.liftOperands([...node.partitionBy, ...node.orderBy]);
      else return true;
      return false;
    });
  }

  /** The operands of an aggregate or a window are computed for every row in any case. */
  private liftOperands(operands: (Call['modifierOperands'][number] | NonNullable<Call['over']>)[]): void {
    for (const operand of operands) {
      if (operand.kind === 'window') this.liftColumns(operand);
      else this.liftWhole(operand.kind === 'order-item' ? operand.expression : operand);
    }
  }

  private liftPath(use: NameUse | undefined): void {
    if (!use || this.outputNames.includes(use) || this.block.ownerOf(use).inputs.length === 0) return;
    const { path } = use;
    // `GROUP BY a.address` allows `a.address.city`, which must then stay a field of that key.
    const key =
      this.isAggregated(path) || path.parts.length <= this.shortestKey
        ? undefined
        : this.pathKeys.find((candidate) => this.isPrefix(candidate, use));
    const prefixEnd = key?.kind === 'path' ? path.parts[key.parts.length - 1]?.end : undefined;
    if (key && prefixEnd) this.collector.edits.push(replacing({ start: path.start, end: prefixEnd }, this.collector.store(key)));
    else this.collector.replace(path, this.collector.store(path));
  }

  private liftSubquery(subquery: Subquery): void {
    const { block } = this;
    const outward = block.outwardUses(subquery).filter((use) => !use.item && !this.outputNames.includes(use));
    if (outward.length === 0) return;
    const isPerRow = !this.reductions.isGrouped || this.isAggregated(subquery) || this.inGroupKeys.contains(subquery);
    if (isPerRow && !block.semantics.seesLocals(subquery) && this.isRowLevel(subquery) && subquery.form !== 'in') {
      this.collector.replace(subquery, this.collector.store(subquery));
      return;
    }
    for (const use of outward) {
      const isPlaced =
        block.ownerOf(use).inputs.every(({ scope }) => scope === block.scope) && block.semantics.parentOf(use.path);
      if (!isPlaced)
        refuse(
          'ambiguous-name',
          `It is unclear whether ${block.semantics.quote(use.path)} belongs to the subquery or to the join. Qualify it with its table's alias, use \`UNNEST\` for an array, or supply table metadata.`,
        );
      this.liftPath(use);
    }
  }

  private isRowLevel(node: Node): boolean {
    const readsOutput = this.block.outwardUses(node).some((use) => use.item !== undefined || this.outputNames.includes(use));
    return !readsOutput && !startingIn(this.reducing, node, ({ start }) => start).some((call) => contains(node, call));
  }

  private isAggregated(node: Node): boolean {
    return this.inAggregates.contains(node);
  }

  private isPrefix(key: Expression, { path }: NameUse): boolean {
    return (
      key.kind === 'path' &&
      key.parts.length < path.parts.length &&
      key.parts.every((part, index) => part.key === path.parts[index]?.key)
    );
  }
}
