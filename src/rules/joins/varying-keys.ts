// SQL does not show whether an extra grouping column varies within a join's key, as a customer's pages do, or follows from
// the key, as a customer's name does. This file guesses from names, and the guess decides only the severity of a finding.
import { lastNamesIn } from '../../semantics/joins/comparisons';
import type { SelectScope, Semantics } from '../../semantics/semantics';
import type { Expression } from '../../syntax/tree';
import { hasOneRowFor } from '../analysis/builders';
import { describesKey, isNamedAfterKey, likelyVariesWithin } from '../analysis/column-names';
import { tableNameOf } from '../analysis/table-names';
import { keysOf } from './spare-keys';

/** `follows`: one value for each key is likely. `varies`: several values are likely. */
export type Variation = 'follows' | 'unknown' | 'varies';

/** Guesses whether a query has several rows for each value of its other keys, because of the `spare` keys. */
export function variationOf(semantics: Semantics, inner: SelectScope, spare: Expression[]): Variation {
  const keys = keysOf(semantics, inner.node)
    .filter((key) => !spare.includes(key))
    .flatMap((key) => lastNamesIn(semantics, key));
  const variations = spare.flatMap((key) =>
    semantics.columnsIn(key).map(({ path, owner }): Variation => {
      const name = path.parts.at(-1)?.key ?? '';
      const isInKeysTable = owner.inputs.some(
        (input) => isNamedAfterKey(tableNameOf(input), keys) || hasOneRowFor(semantics, input, keys),
      );
      if (isInKeysTable || describesKey(name, keys)) return 'follows';
      return likelyVariesWithin(name, keys) ? 'varies' : 'unknown';
    }),
  );
  return variations.includes('varies') ? 'varies' : variations.includes('unknown') ? 'unknown' : 'follows';
}
