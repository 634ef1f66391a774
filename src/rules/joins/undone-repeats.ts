import { isGroupedAlready } from '../../rewrites/aggregate-first/grouped-join';
import { hiddenSqlIn } from '../../rewrites/joins/owners';
import { ignoresRepeats, plainReadersOf } from '../../rewrites/joins/repeats';
import { namesReadFrom } from '../../rewrites/rows/uses';
import { semiJoinsIn } from '../../rewrites/semi-join/filtering';
import { columnKeyOf } from '../../semantics/joins/comparisons';
import { itemNamed, plainSelectOf } from '../../semantics/readers';
import { leftOf, rightOf, type Input, type ScopedJoin } from '../../semantics/scope/model';
import { isSelect, type SelectScope, type Semantics } from '../../semantics/semantics';
import { contains } from '../../syntax/range';
import type { Expression, Name } from '../../syntax/tree';
import { isLarge } from '../analysis/sizes';
import { spareKeysOf } from './spare-keys';

/** An input that has several rows for its join key, in a query that removes the duplicates afterwards. */
interface UndoneRepeats {
  input: Input;
  keys: Name[];
  spare: Expression[];
  /** Whether a later join filters by the spare columns. Otherwise nothing uses them. */
  isFilteredBy: boolean;
}

export function undoneRepeatsAt(semantics: Semantics, scope: SelectScope, join: ScopedJoin): UndoneRepeats | undefined {
  const sides = join.middle - join.start === 1 ? [...rightOf(join), ...leftOf(join)] : rightOf(join);
  return sides.flatMap((input) => repeatsOf(semantics, scope, join, input) ?? []).at(0);
}

function repeatsOf(semantics: Semantics, scope: SelectScope, join: ScopedJoin, input: Input): UndoneRepeats | undefined {
  const inner = plainSelectOf(semantics, input);
  if (!inner) return undefined;
  const { distinct, groupBy, qualify } = inner.node;
  if (!(distinct || groupBy || qualify) || !isLarge(semantics, input) || isGroupedAlready(semantics, input)) return undefined;
  const compared = (join.node.on ? semantics.columnsIn(join.node.on) : []).filter(({ owner }) => owner.inputs.includes(input));
  const keys = [...new Map([...join.using, ...compared].map(({ name }) => [name.key, name])).values()];
  const items = keys.flatMap(({ key }) => itemNamed(inner.node, key) ?? []);
  // Without a ranking, only a column that is listed before the single key is taken to vary within it.
  if (items.length === 0 || (!qualify && (items.length > 1 || items[0] === inner.node.items[0]))) return undefined;
  const readLater = namesReadThroughStars(semantics, input);
  if (!readLater) return undefined;
  // An id that is listed before the key tends to vary within it, and a column after the key tends to be an attribute. The keys
  // of a ranking are taken to vary.
  const isFiner = (key: Expression): boolean => {
    const name = columnKeyOf(semantics, key);
    if (qualify) return !items.some((item) => semantics.columnsIn(item).some((use) => use.name.key === name));
    const item = inner.node.items.find(({ expression }) => semantics.signatureOf(expression) === semantics.signatureOf(key));
    return /(^|_)id$/.test(name ?? '') && items.length === 1 && items.every(({ start }) => item && item.start < start);
  };
  const spareBeside = (names: string[]): Expression[] =>
    spareKeysOf(semantics, input, inner, join, [...names, ...readLater]).filter(isFiner);
  const unused = spareBeside(namesReadFrom(semantics, input));
  const isLast = join.middle === scope.inputs.length - 1;
  const spare = unused.length > 0 || isLast ? unused : spareBeside(namesBesideLaterFilters(semantics, join, input));
  const isUndone = spare.length > 0 && ignoresRepeats(semantics, scope) && !hiddenSqlIn(semantics, scope);
  return isUndone ? { input, keys, spare, isFilteredBy: unused.length === 0 } : undefined;
}

/** Returns the columns that a query reads from an input, except those used only by a later join that filters. */
function namesBesideLaterFilters(semantics: Semantics, join: ScopedJoin, input: Input): string[] {
  const filters = semiJoinsIn(semantics, [join.scope].filter(isSelect)).filter(
    (site) => site.join.middle > join.middle && site.keeps === 'matched' && site.side === 'right',
  );
  const uses = semantics.usesOf(input).filter(({ path }) => !filters.some((site) => contains(site.join.node, path)));
  return [...uses, ...join.scope.joins.flatMap(({ using }) => using)].map(({ name }) => name.key);
}

/** Returns the names that later queries take from an input's `*`, or undefined if they may use all its columns. */
function namesReadThroughStars(semantics: Semantics, input: Input): string[] | undefined {
  if (semantics.usesOfColumn(input).length > 0) return undefined;
  if (!semantics.isStarred(input)) return [];
  const readers = plainReadersOf(semantics, input.scope as SelectScope);
  const isOpen = (reader: Input): boolean => semantics.isStarred(reader) || semantics.usesOfColumn(reader).length > 0;
  if (readers.length === 0 || readers.some(isOpen)) return undefined;
  return readers.flatMap((reader) => namesReadFrom(semantics, reader));
}
