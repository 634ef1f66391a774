import { rejectsNull } from '../../semantics/filters/null-rejection';
import { isMergeable } from '../../semantics/functions';
import { replacing, type Edit } from '../../syntax/edit';
import { unparenthesized } from '../../syntax/predicates';
import type { Call, Expression } from '../../syntax/tree';
import { isBlindToRepeats } from '../joins/repeats';
import { isCondition, type Tools } from './group-columns';
import { factorsOf, valueOf, type Grouping } from './grouping';
import { isSum, mergedAggregate, type PartialAggregate } from './partials';

export interface StoredPartial {
  name: string;
  text: string;
  merger: string;
}

/** Turns the query's aggregates into merges, and collects the partial aggregates that each grouped input must give. */
export class Merging {
  /** By their text. */
  private readonly stored: Map<Grouping, Map<string, StoredPartial>>;
  /** The first grouping that works out a measure or sums a factor. */
  private readonly owners: Map<Expression, Grouping>;
  private readonly summers: Map<Expression, Grouping>;

  constructor(
    private readonly tools: Tools,
    private readonly groupings: Grouping[],
  ) {
    this.stored = new Map(groupings.map((grouping) => [grouping, new Map<string, StoredPartial>()]));
    const byPart = (partsOf: (grouping: Grouping) => Expression[]): Map<Expression, Grouping> =>
      new Map(groupings.toReversed().flatMap((grouping) => partsOf(grouping).map((part) => [part, grouping] as const)));
    this.owners = byPart(({ measures }) => measures);
    this.summers = byPart(({ factors }) => factors);
  }

  /** The partial aggregates that the edits made so far need. */
  partialsOf(grouping: Grouping): StoredPartial[] {
    return [...(this.stored.get(grouping)?.values() ?? [])];
  }

  /** Whether a measure has a value in the row of NULLs that an outer join adds, as `IFNULL(b.v, 9)` has. No group holds that row. */
  countsNullRow({ input, isNulled, reading }: Grouping, call: Call): boolean {
    if (!isNulled) return false;
    const value = valueOf(call, reading);
    const mayBeFalse = call.name !== 'COUNTIF' && /^(logical|is|between|in)$/.test(unparenthesized(value).kind);
    return mayBeFalse || !rejectsNull(this.tools.semantics, value, [input]);
  }

  editsOf(call: Call): Edit[] {
    const { writer, types } = this.tools;
    const { sql } = writer;
    const owner = this.owners.get(call);
    if (!isMergeable(call) || (!owner && isBlindToRepeats(call))) return [];
    const merge = (partial: PartialAggregate): string => {
      const { merger, isCount, ofRow } = partial;
      const row = writer.fragment(ofRow);
      const stored = owner ? this.store(owner, partial) : row;
      const own = owner && this.countsNullRow(owner, call) ? sql`IF(${this.rowsOf(owner)} IS NULL, ${row}, ${stored})` : stored;
      const operands = [...(own === '1' ? [] : [own]), ...(merger === 'SUM' ? this.weightsBut([owner]) : [])];
      const merged = `${writer.keyword(merger)}(${operands.join(' * ')})`;
      return isCount && call.name !== 'AVG' ? sql`IFNULL(${merged}, 0)` : merged;
    };
    const text =
      this.productOf(call) ??
      mergedAggregate(writer, types, call, merge, owner && this.early(call, valueOf(call, owner.reading)));
    return [replacing(call, writer.atMargin(text, writer.marginAt(call.start)))];
  }

  /** `SUM(x * y)` as the sum of `x` times that of `y`, where a grouped input sums either. */
  private productOf(call: Call): string | undefined {
    const { writer, types } = this.tools;
    const owners = factorsOf(call).map((factor) => this.summers.get(factor));
    if (!owners.some(Boolean)) return undefined;
    const type = types.of(call)?.name ?? '';
    const operands = factorsOf(call).map((factor, index) => {
      const owner = owners[index];
      let operand = writer.copy(factor);
      const take = (partial: PartialAggregate): string =>
        (operand = owner ? this.store(owner, partial) : writer.fragment(partial.ofRow));
      if (owner || type !== 'FLOAT64')
        mergedAggregate(writer, types, { ...call, args: [factor] }, take, owner && this.early(call, factor));
      return operand;
    });
    const total = writer.sql`SUM(${[...operands, ...this.weightsBut(owners)].join(' * ')})`;
    return type === 'FLOAT64' ? total : writer.sql`CAST(${total} AS ${writer.keyword(type)})`;
  }

  private early(call: Call, value: Expression): string {
    const { safe } = this.tools;
    return isCondition(value) ? safe.ofTerm(value) : safe.of(value, isSum(call) ? 'NUMBER' : undefined);
  }

  /** How many rows of each other input a joined row stands for. */
  private weightsBut(owners: (Grouping | undefined)[]): string[] {
    return this.groupings
      .filter((grouping) => !owners.includes(grouping))
      .map((grouping) =>
        grouping.isNulled ? this.tools.writer.sql`IFNULL(${this.rowsOf(grouping)}, 1)` : this.rowsOf(grouping),
      );
  }

  rowsOf(grouping: Grouping): string {
    return this.store(grouping, { hint: 'rows', merger: 'SUM', ofRows: [this.tools.writer.sql`COUNT(*)`] });
  }

  private store(grouping: Grouping, { hint, merger, ofRows }: Pick<PartialAggregate, 'hint' | 'merger' | 'ofRows'>): string {
    const { semantics, writer } = this.tools;
    const [partials, text] = [this.stored.get(grouping), writer.fragment(ofRows)];
    const known = partials?.get(text);
    const label = this.groupings.length > 1 ? semantics.qualifierOf(grouping.input) : undefined;
    const name = known?.name ?? writer.name(`${label ?? ''} ${hint}`);
    if (!known) partials?.set(text, { name, text, merger });
    return name;
  }
}
