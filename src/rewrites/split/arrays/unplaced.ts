// Without table metadata, each of many names may belong to each of many inputs. Here a name is followed once for all of them.
import { groupedBy, lazily, memoized, weaklyMemoized } from '../../../format/collections';
import type { Input, NameUse } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { fieldsOf } from '../../../semantics/statement-index';
import type { Node, Select } from '../../../syntax/tree';
import type { Block } from '../analysis/block';
import { Flow, selectPassingOn, UNKNOWN_COLUMNS, unknownColumnsAmong, wholeRowsOf } from './flow';
import { unknownStarColumns, type UnknownStarColumn } from './star-columns';

/** The columns of unknown owner that may be this input's. It may leave out those where nothing can tell NULL from `[]`. */
export function unplacedUsesOf(block: Block, input: Input): NameUse[] {
  const { semantics } = block;
  const pick = wholeRowsOf(semantics, input).length > 0 ? undefined : sharedChecks(block).usesReadForNull;
  return semantics.usesOf(input, pick).filter((use) => use.kind === 'column' && !block.ownerOf(use).certain);
}

/** Like `unplacedUsesOf`, for the columns that later queries read through the block's `*`. */
export function starColumnsOf(block: Block, input: Input): UnknownStarColumn[] {
  const isReadAsRow = wholeRowsOf(block.semantics, input).length > 0;
  const columns = isReadAsRow ? unknownStarColumns(block) : sharedChecks(block).starColumnsReadForNull();
  return columns.filter(({ inputs }) => inputs.includes(input));
}

/** Whether one of an input's unknown columns may be grouped, or read with all its nested fields. */
export function isUnknownColumnUsedWhole(block: Block, input: Input): boolean {
  const { semantics } = block;
  const { usesReadWhole, isStarUsedWhole } = sharedChecks(block);
  const uses = [...wholeRowsOf(semantics, input), ...unknownColumnsAmong(semantics.usesOf(input, usesReadWhole), input)];
  const select = selectPassingOn(semantics, input, UNKNOWN_COLUMNS);
  return isReadWhole(semantics, uses) || (select !== undefined && isStarUsedWhole(select));
}

const sharedChecks = memoized((block: Block) => {
  const { semantics } = block;
  return {
    usesReadForNull: weaklyMemoized((uses: NameUse[]) => {
      const starred = uses[0]?.owner.inputs.filter((input) => semantics.starsOver(input).length > 0) ?? [];
      const selects = [...new Set(starred.map(({ scope }) => scope.node))];
      return uses.filter(({ name }) => mayBeReadForNull(semantics, name.key, selects));
    }),
    starColumnsReadForNull: lazily(() =>
      unknownStarColumns(block).filter(({ name }) => mayBeReadForNull(semantics, name.key, [block.select])),
    ),
    usesReadWhole: weaklyMemoized((uses: NameUse[]) => uses.filter((use) => isReadWhole(semantics, [use]))),
    isStarUsedWhole: weaklyMemoized((select: Select) => {
      const flow = new Flow(semantics).fromOutput(select, UNKNOWN_COLUMNS);
      return flow.isReadWhole() || flow.isGrouped();
    }),
  };
});

/** Whether any column of this name is read in a way that tells NULL from `[]`, by its name or through a `*` of these queries. */
function mayBeReadForNull(semantics: Semantics, key: string, starred: Node[]): boolean {
  return (
    keysReadForNull(semantics)(key) ||
    starred.some((node) => node.kind === 'select' && new Flow(semantics).fromOutput(node, key).mustKeepNull('real'))
  );
}

const keysReadForNull = memoized((semantics: Semantics) => {
  const columns = semantics.usesIn(semantics.node).filter((use) => use.kind === 'column' && fieldsOf(use).length === 0);
  const byKey = groupedBy(columns, ({ name }) => name.key);
  const isAnyRead = weaklyMemoized((uses: NameUse[]) =>
    uses.some(({ path }) => new Flow(semantics).fromNode(path).mustKeepNull('real')),
  );
  return (key: string): boolean => isAnyRead(byKey.get(key) ?? []);
});

function isReadWhole(semantics: Semantics, uses: NameUse[]): boolean {
  return new Flow(semantics).fromCarriers(uses).isReadWhole();
}
