import { memoized, weaklyMemoized } from '../../../format/collections';
import type { Input, NameUse, Owner, Scope } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { termsOf } from '../../../syntax/predicates';
import { contains, type Range } from '../../../syntax/range';
import type { Limit, Node, OrderItem, Select, Subquery } from '../../../syntax/tree';
import { findAll } from '../../../syntax/walk';

/** The `SELECT` that contains the join, with its own `ORDER BY` and `LIMIT`. */
export class Block {
  readonly orderBy: OrderItem[];
  readonly limit?: Limit;
  readonly range: Range;
  /** Variables that an input with unknown columns could hide. The script checks that none does. */
  readonly checkedVariables: NameUse[];
  private readonly narrowed = new Map<NameUse, Owner>();

  constructor(
    readonly semantics: Semantics,
    readonly scope: Scope,
    readonly select: Select,
  ) {
    const parent = semantics.parentOf(select);
    this.orderBy = parent?.kind === 'query' ? parent.orderBy : [];
    this.limit = parent?.kind === 'query' ? parent.limit : undefined;
    this.range = { start: select.start, end: (this.limit ?? this.orderBy.at(-1) ?? select).end };

    const variables = semantics.usesIn(this.range).filter((use) => use.kind === 'variable');
    this.checkedVariables = variables.filter((use) => use.owner.inputs.some((input) => input.scope === scope));
    for (const use of this.checkedVariables) {
      this.narrowed.set(use, { inputs: use.owner.inputs.filter((input) => input.scope !== scope), certain: false });
    }
    for (const subquery of [select, ...this.orderBy].flatMap((node) => findAll(node, 'subquery')).reverse()) {
      this.keepNamesInside(subquery);
    }
  }

  /** The possible owners of a name, without the inputs that the script's checks rule out. */
  ownerOf(use: NameUse): Owner {
    return this.narrowed.get(use) ?? use.owner;
  }

  /** The uses that are certainly of an input's columns. */
  certainUsesOf(input: Input): NameUse[] {
    return this.certainAmong(this.semantics.usesOf(input, this.certainAmong));
  }

  private readonly certainAmong = weaklyMemoized((uses: NameUse[]) =>
    uses.filter((use) => use.kind === 'column' && this.ownerOf(use).certain),
  );

  /** The names in `range` that refer, or may refer, to something outside the range. */
  outwardUses(range: Range): NameUse[] {
    return this.semantics.usesIn(range).filter((use) => {
      if (use.item) return !contains(range, use.item);
      return outermostOf(this.ownerOf(use).inputs).some((input) => !contains(range, input.node));
    });
  }

  /** Whether a node can be evaluated in a statement of its own. */
  isSelfContained(node: Node): boolean {
    return !this.semantics.seesLocals(node) && this.outwardUses(node).length === 0;
  }

  readsTables(range: Range): boolean {
    return this.semantics
      .inputsIn(range)
      .some(({ kind, cte, node }) => kind === 'table' || node.kind === 'table-function' || (cte && !contains(range, cte)));
  }

  /** A string that is equal for expressions with the same value. Two calls of `RAND()` get different strings. */
  identityOf(node: Node): string {
    return this.semantics.hasRandom(node) ? `@${node.start}` : this.semantics.signatureOf(node);
  }

  /** Whether an expression is the same for every row. */
  isConstant(node: Node): boolean {
    return this.outwardUses(node).length === 0 && !this.semantics.hasRandom(node);
  }

  /**
   * Without a schema, the `id` of `IN (SELECT id FROM t)` could be the outer query's. Where no term compares or
   * combines it with another column, it is taken to be the subquery's own; if it is not, staging fails on its name.
   */
  private keepNamesInside(subquery: Subquery): void {
    const outward = this.outwardUses(subquery);
    const inside = (use: NameUse): Owner['inputs'] => this.ownerOf(use).inputs.filter((input) => contains(subquery, input.node));
    if (subquery.form === 'exists' || !this.readsTables(subquery) || outward.some((use) => use.item ?? inside(use).length === 0))
      return;

    const terms = [
      ...findAll(subquery, 'select').flatMap(({ items, where, having }) => [
        ...items,
        ...termsOf(where, 'AND'),
        ...termsOf(having, 'AND'),
      ]),
      ...findAll(subquery, 'join').flatMap(({ on }) => termsOf(on, 'AND')),
    ];
    const isOutward = new Set(outward);
    const mayCorrelate = terms.some((term) => {
      const uses = this.semantics.usesIn(term).filter(({ kind }) => kind === 'column' || kind === 'row');
      return uses.some((use) => isOutward.has(use)) && new Set(uses.map(({ path }) => this.semantics.signatureOf(path))).size > 1;
    });
    if (mayCorrelate) return;
    for (const use of outward) this.narrowed.set(use, { inputs: inside(use), certain: inside(use).length === 1 });
  }
}

/** The input that starts first and the one that ends last. A range that contains these contains all. */
function outermostOf(inputs: Input[]): Input[] {
  return inputs.length > 2 ? firstAndLastOf(inputs) : inputs;
}

const firstAndLastOf = memoized((inputs: Input[]) => [
  inputs.reduce((first, input) => (input.node.start < first.node.start ? input : first)),
  inputs.reduce((last, input) => (input.node.end > last.node.end ? input : last)),
]);
