import { addTo } from '../../format/collections';
import { inserting } from '../../syntax/edit';
import type { Range } from '../../syntax/range';
import type { Node } from '../../syntax/tree';
import { writerFor, type Rewrite } from '../rewrite';
import { picksIn, type Picked } from './picks';

/** The `ARRAY_AGG` calls of one `SELECT` that have no `LIMIT`. The site's range is the first call's name. */
interface Unlimited extends Range {
  picks: [Picked, ...Picked[]];
}

export const limitArray: Rewrite<Unlimited, Unlimited> = {
  sites(semantics) {
    const bySelect = new Map<Node | undefined, Picked[]>();
    for (const pick of picksIn(semantics)) {
      const { modifiers, end } = pick.call;
      // A template expression at the end may generate a `LIMIT`.
      const isOpen = semantics.textOf(semantics.tokenAt(end, -2)).endsWith('}');
      if (!isOpen && !modifiers.includes('LIMIT')) addTo(bySelect, semantics.holderOf(pick.call), pick);
    }
    return [...bySelect.values()].flatMap(([first, ...others]) =>
      first ? { ...first.call.nameRange, picks: [first, ...others] } : [],
    );
  },
  plan: (_semantics, site) => site,
  write: (semantics, { picks }) => ({
    title: 'Add LIMIT to ARRAY_AGG',
    assumes: [],
    edits: picks.map(({ call, position }) =>
      inserting(semantics.tokenAt(call.end, -2).end, writerFor(semantics).sql` LIMIT ${position + 1}`),
    ),
  }),
};
