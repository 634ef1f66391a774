// Without table metadata, each of many names may belong to each of many inputs. Here a name is followed once for all of them.
import { memoized, weaklyMemoized } from '../../../format/collections';
import type { Input, NameUse } from '../../../semantics/scope/model';
import type { Semantics } from '../../../semantics/semantics';
import { fieldsOf } from '../../../semantics/statement-index';
import type { Node } from '../../../syntax/tree';
import type { Block } from '../analysis/block';
import { Flow, UNKNOWN_COLUMNS, unknownColumnsAmong, wholeRowsOf } from './flow';

/** The columns of unknown owner that may be this input's. It may leave out those where nothing can tell NULL from `[]`. */
export function unplacedUsesOf(block: Block, input: Input): NameUse[] {
  const { semantics } = block;
  const pick = wholeRowsOf(semantics, input).length > 0 ? undefined : mayBeReadForNull(semantics);
  return semantics.usesOf(input, pick).filter((use) => use.kind === 'column' && !block.ownerOf(use).certain);
}

const mayBeReadForNull = memoized((semantics: Semantics) =>
  weaklyMemoized((uses: NameUse[]) => {
    const keys = new Set(uses.map(({ name }) => name.key));
    // A qualified use of the same name may be of the same column.
    const alike = semantics.usesIn(semantics.node).filter(({ kind, name }) => kind === 'column' && keys.has(name.key));
    const tested = new Set(alike.filter((use) => isReadForNull(semantics, use)).map(({ name }) => name.key));
    const starred = new Set(
      uses[0]?.owner.inputs.flatMap((input) => (semantics.starsOver(input).length > 0 ? input.scope.node : [])),
    );
    const isTestedUnderStar = (key: string): boolean =>
      [...starred].some((node) => node.kind === 'select' && new Flow(semantics).fromOutput(node, key).mustKeepNull('real'));
    return uses.filter(({ name: { key } }) => tested.has(key) || isTestedUnderStar(key));
  }),
);

function isReadForNull(semantics: Semantics, use: NameUse): boolean {
  return fieldsOf(use).length === 0 && new Flow(semantics).fromNode(use.path).mustKeepNull('real');
}

/** Whether one of an input's unknown columns may be grouped, or read with all its nested fields. */
export function isUnknownColumnUsedWhole(semantics: Semantics, input: Input, passedOver: Node[]): boolean {
  const uses = unknownColumnsAmong(semantics.usesOf(input, readWhole(semantics)), input);
  const flow = new Flow(semantics, passedOver).fromRow(input, UNKNOWN_COLUMNS).fromCarriers(uses);
  return flow.isReadWhole() || flow.isGrouped();
}

const readWhole = memoized((semantics: Semantics) =>
  weaklyMemoized((uses: NameUse[]) => uses.filter((use) => new Flow(semantics).fromCarriers([use]).isReadWhole())),
);
