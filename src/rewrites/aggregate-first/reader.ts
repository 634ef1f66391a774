import { isMergeable } from '../../semantics/functions';
import { nullingJoin } from '../../semantics/scope/conditions';
import type { Input } from '../../semantics/scope/model';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import { fieldsOf } from '../../semantics/statement-index';
import { inserting, type Edit } from '../../syntax/edit';
import { nameOfItem } from '../../syntax/predicates';
import type { Call, Expression, Item } from '../../syntax/tree';
import type { Writer } from '../../syntax/writer';
import { columnUsesOf, requireKnownUses } from '../joins/owners';
import { plainReadersOf } from '../joins/repeats';
import { isAlwaysWith } from '../joins/templates';
import { refuse } from '../refusal';
import { aggregatesOf } from './aggregates';

/** How a later query aggregates the rows that a join's `SELECT` passes on. */
export interface Reading {
  aggregates: Call[];
  /** For an aggregate of a plain column that nothing else reads, the expression that the column is. */
  sources: Map<Call, Expression>;
  /** The items that it reads in any other way. */
  outputs: Item[];
  /** Whether an outer join of its own can put NULLs in the place of a row. */
  isNulled: boolean;
  assumes: string[];
}

/** Returns the only reader of a `SELECT`, if that reader's query aggregates. */
export function aggregatingReaderOf(semantics: Semantics, scope: SelectScope): Input | undefined {
  const [reader, another] = plainReadersOf(semantics, scope);
  const select = reader?.scope.node;
  return !another && select?.kind === 'select' && !select.privacy && semantics.isAggregated(select) ? reader : undefined;
}

export function readingOf(semantics: Semantics, { node: { items } }: SelectScope, reader: Input): Reading {
  const scope = reader.scope as SelectScope;
  const assumes = requireKnownUses(semantics, scope, reader);
  const aggregates = aggregatesOf(semantics, { scope });
  const uses = columnUsesOf(semantics, reader);
  if (semantics.isStarred(reader) || uses.some(({ kind }) => kind === 'row') || scope.joins.some(({ node }) => node.natural))
    refuse('column-names', `The whole row of ${semantics.nameOf(reader)} is read. List its columns instead.`);
  const joined = scope.joins.flatMap(({ using }) => using).map(({ name }) => name.key);
  const sources = new Map<Call, Expression>();
  const outputs = items.filter((item) => {
    const name = nameOfItem(item)?.key;
    const calls = uses
      .filter((use) => use.name.key === name)
      .map((use) =>
        aggregates.find(
          (call) => isMergeable(call) && semantics.useOf(call.args[0] ?? call) === use && fieldsOf(use).length === 0,
        ),
      );
    const isOutput = name === undefined || /\{/.test(name) || joined.includes(name) || calls.includes(undefined);
    for (const call of isOutput ? [] : calls) if (call) sources.set(call, item.expression);
    return isOutput;
  });
  return { aggregates, sources, outputs, isNulled: nullingJoin(reader) !== undefined, assumes };
}

/** Adds some columns to the select list, for its reader. */
export function editsPassing(semantics: Semantics, writer: Writer, { node: select }: SelectScope, columns: string[]): Edit[] {
  const last = select.items.at(-1);
  if (!last || columns.length === 0) return [];
  if (!isAlwaysWith(semantics, select, last)) refuse('template', 'A template decides how the select list of the join ends.');
  const isListed = /[\r\n]/.test(semantics.textOf({ start: select.start, end: last.start }));
  return [
    inserting(last.end, columns.map((column) => `,${isListed ? `\n${writer.marginAt(last.start)}` : ' '}${column}`).join('')),
  ];
}
