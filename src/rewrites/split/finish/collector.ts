import { itemNamedBy, itemsNamed, starsOf } from '../../../semantics/readers';
import { isReservedName } from '../../../semantics/storage';
import { replacing, type Edit } from '../../../syntax/edit';
import { nodesOf, type Fragment } from '../../../syntax/fragment';
import { nameOfItem, unparenthesized } from '../../../syntax/predicates';
import { quoteName } from '../../../syntax/quoting';
import { contains } from '../../../syntax/range';
import type { Expression, Node } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';
import type { Writer } from '../../../syntax/writer';
import type { Block } from '../analysis/block';
import { Flow } from '../arrays/flow';
import type { ArrayLoss } from '../arrays/guards';
import { arrayLossesOfExpression } from '../arrays/losses';
import { joinedRows, type Collection } from './finish';

/** Gathers the values that each chunk stores, and the edits that make the block read them back. */
export class Collector {
  readonly edits: Edit[] = [];
  readonly arrayLosses: ArrayLoss[] = [];
  /** The names of the stored values, stars aside. */
  readonly names: string[] = [];
  private readonly items: Fragment[] = [];
  private readonly nameBySignature = new Map<string, string>();
  private readonly isReadFromInnerScope: boolean;
  /** The names of the variables and the clock that the block reads. */
  private readonly captured: Set<string>;

  constructor(
    private readonly block: Block,
    private readonly writer: Writer,
  ) {
    this.isReadFromInnerScope = isReadFromInnerScope(block);
    this.captured = new Set(
      block.semantics.usesIn(block.range).flatMap(({ kind, name }) => (kind === 'variable' || kind === 'clock' ? name.key : [])),
    );
  }

  get loopNodes(): Node[] {
    const { from, where } = this.block.select;
    return [from ?? [], where ?? [], ...this.items.map(nodesOf)].flat();
  }

  /** Stores an expression once, however often it is written, and returns the name of its column. */
  store(expression: Expression): string {
    const { semantics } = this.block;
    const name = this.nameOf(expression) ?? this.storeNew(expression);
    this.arrayLosses.push(...arrayLossesOfExpression(semantics, name, expression, new Flow(semantics).fromNode(expression)));
    return name;
  }

  /** Stores a generated expression under the given name. */
  storeAs(name: string, value: Fragment): string {
    this.names.push(name);
    this.items.push([...value, this.writer.sql` AS ${quoteName(name)}`]);
    return name;
  }

  storeStar(star: Fragment): void {
    this.items.push(star);
  }

  nameOf(node: Node): string | undefined {
    return this.nameBySignature.get(this.block.identityOf(node));
  }

  /** Puts a stored column in the place of an expression. An item keeps the name it had, or its lack of one. */
  replace(expression: Expression, column: string): void {
    const { sql } = this.writer;
    const item = itemNamedBy(this.block.semantics, expression);
    if (!item) {
      this.edits.push(replacing(expression, quoteName(column)));
      return;
    }
    const name = nameOfItem(item)?.value;
    const quoted = quoteName(column);
    this.edits.push(
      replacing(
        item,
        name === undefined ? sql`COALESCE(${quoted})` : name === column ? quoted : sql`${quoted} AS ${quoteName(name)}`,
      ),
    );
  }

  /** Writes the query that selects the stored values from the joined rows. */
  writeSelect(head: string, edits: Edit[]): string {
    const { writer } = this;
    const items = this.items.map((item) => writer.fragment(item, edits));
    return `${writer.selectList(head, items)}\n${writer.copy(joinedRows(this.block), edits)}`;
  }

  /** `laterEdits` copy the user's text, so they are computed after the statement's other edits. */
  collection(laterEdits: (edits: Edit[]) => Edit[] = () => []): Collection {
    if (this.items.length === 0) this.storeAs(this.writer.name('row'), ['1']);
    return {
      arrayLosses: this.arrayLosses,
      editsOver: (source, edits) => [
        ...this.edits,
        ...laterEdits([...edits, ...this.edits]),
        replacing(joinedRows(this.block), this.writer.sql`FROM ${source}`),
      ],
    };
  }

  private storeNew(expression: Expression): string {
    const inner = unparenthesized(expression);
    const hint =
      inner.kind === 'path'
        ? inner.parts
            .slice(-2)
            .map(({ value }) => value.split('.').at(-1))
            .join('_')
        : inner.kind === 'call'
          ? (inner.name.split('.').at(-1) ?? '')
          : 'value';
    const name = this.outputNameOf(expression) ?? this.writer.name(hint);
    this.nameBySignature.set(this.block.identityOf(expression), name);
    if (inner.kind !== 'path' || inner.parts.at(-1)?.value !== name) return this.storeAs(name, [expression]);
    this.names.push(name);
    this.items.push([expression]);
    return name;
  }

  /** Returns the name of a whole select item, if the value can be stored under that name without changing its meaning. */
  private outputNameOf(expression: Expression): string | undefined {
    const { semantics, select } = this.block;
    const item = semantics.parentOf(expression);
    const name = item?.kind === 'item' && semantics.parentOf(item) === select ? nameOfItem(item) : undefined;
    if (!name || select.groupBy?.hasSets || starsOf(select).length > 0 || itemsNamed(select, name.key).length > 1)
      return undefined;
    return this.captured.has(name.key) || this.isReadFromInnerScope || isReservedName(name.key) ? undefined : name.value;
  }
}

/** In a subquery, lambda or `WITH` expression, a bare name could be taken for one of its own. */
function isReadFromInnerScope(block: Block): boolean {
  const scopes = [block.select, ...block.orderBy].flatMap((clause) => [
    ...findAll(clause, 'subquery'),
    ...findAll(clause, 'lambda'),
    ...findAll(clause, 'with-expression'),
  ]);
  return scopes.some((scope) => !contains(joinedRows(block), scope) && block.outwardUses(scope).length > 0);
}
