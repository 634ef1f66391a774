import { rejectsNull } from '../../semantics/filters/null-rejection';
import { nullingJoin } from '../../semantics/scope/conditions';
import type { Input } from '../../semantics/scope/model';
import type { Semantics } from '../../semantics/semantics';
import type { Range } from '../../syntax/range';
import { strayTagsIn } from '../../syntax/template/branches';
import type { Expression, Node } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import { refuse } from '../refusal';
import { inputsOn, type Pairing, type Side } from './pairing';
import { filtersFor } from './read-filters';
import { assumedOfSecondRead } from './repeatable';

/** One side of a join, or the part of it that some values need, to be read again in a subquery. */
export interface SecondRead {
  inputs: Input[];
  /** For `FROM`, under the user's own aliases, so that the user's expressions can be copied as they are. */
  from: string;
  /** For `WHERE`. They keep the partitions pruned, and drop only rows that are in no pair that matters. */
  filters: string[];
  /** The user's own terms among them, and the constants of those that are carried over. */
  copied: Expression[];
  assumes: string[];
}

/**
 * If one input owns all the values, only that input is read. Otherwise the reads of a chain would double with each join. The
 * read has every row that the side takes the values from, and maybe more. `owners` are other inputs that are needed, as for
 * `USING`.
 */
export function secondReadOf(
  semantics: Semantics,
  writer: Writer,
  pairing: Pairing,
  side: Side,
  values: Expression[],
  owners: Input[] = [],
): SecondRead {
  const { join, terms } = pairing;
  const all = inputsOn(join, side);
  const [owner, another] = new Set(
    [...owners, ...values.flatMap((value) => [...semantics.ownersIn(value)])].filter((input) => all.includes(input)),
  );
  // Alone, an input lacks the NULL row that an outer join gives it.
  const standsAlone = (input: Input): boolean =>
    semantics.columnsIn(input.node).every((use) => use.owner.inputs.every(({ scope }) => scope !== input.scope)) &&
    (!nullingJoin(input, join) || terms.some((term) => rejectsNull(semantics, term, [input])));
  const inputs = owner && !another && standsAlone(owner) ? [owner] : all;
  const parts = inputs.length === 1 ? inputs.map(({ node }) => node) : partsOf(semantics, pairing, side);
  const range: Range = { start: parts[0]?.start ?? 0, end: parts.at(-1)?.end ?? 0 };
  if (strayTagsIn(semantics.textOf(range)).length > 0)
    refuse('template', 'A template decides what one side of the join reads, so the rewrite cannot read that side again.');
  const { filters, copied, assumes } = filtersFor(semantics, writer, pairing, side, inputs);
  return {
    inputs,
    from: writer.copy(range),
    filters,
    copied,
    assumes: [...assumedOfSecondRead(semantics, [...parts, ...values, ...copied]), ...assumes],
  };
}

/** The nodes that make up one side, in order. */
function partsOf(semantics: Semantics, { join: { node } }: Pairing, side: Side): Node[] {
  const chain = semantics.parentOf(node);
  return side === 'left' && chain?.kind === 'join-chain'
    ? [chain.first, ...chain.joins.slice(0, chain.joins.indexOf(node))]
    : [node.right];
}

/** `head` is `SELECT` or `SELECT DISTINCT`. */
export function selectFrom(
  writer: Writer,
  head: string,
  items: string[],
  { from, filters }: Pick<SecondRead, 'from' | 'filters'>,
): string {
  const { sql } = writer;
  const where = filters.length > 0 ? sql`\nWHERE ${filters.join(`\n${writer.indent(sql`AND `)}`)}` : '';
  return sql`${writer.selectList(head, items)}\nFROM ${from}${where}`;
}

/** A sentence for a benefit's `unless`, if a second read includes other joins. */
export function costOfReads(reads: SecondRead[]): string {
  return reads.some(({ inputs }) => inputs.length > 1)
    ? ' It also runs the earlier joins a second time, which may cost more than it saves.'
    : '';
}
