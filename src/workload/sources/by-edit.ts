import { DAY_MS } from '../../format/dates';
import { mainOf, shareIn, type GroupWithSql, type Place } from './place';

/** One version must contain this share of the other's names. A fix may add a filter, or list the columns of a `*`. */
const LEAST_SHARE = 0.75;
const TABLE = /(?<= (?:FROM|JOIN) ) \S+ (?: [.-] {2}\S+ )*/g;

/**
 * Finds the file of a query that has since been edited, so the file no longer contains its SQL. The new version must start soon
 * after the old one stopped, and have the same user, the same tables and mostly the same names.
 */
export function placesByEdit(old: GroupWithSql, matched: { origin: GroupWithSql; place: Place }[]): Place[] {
  const { runs, firstMs = NaN, lastMs = NaN, users, destination, modelId } = old;
  const ran = mainOf(old.pieces);
  if (!ran || ran.isCut || runs < 2 || (destination ?? modelId) !== undefined) return [];
  const soon = lastMs + Math.max(DAY_MS, (3 * (lastMs - firstMs)) / (runs - 1));
  const tablesOf = ({ shapes }: typeof ran): string => [...new Set(shapes[0]?.words.match(TABLE))].sort().join();
  const successors = matched.filter(({ origin }) => {
    const { firstMs: start = NaN } = origin;
    const next = start > lastMs && start <= soon && origin.users[0] === users[0] && mainOf(origin.pieces);
    return (
      next &&
      next.kind === ran.kind &&
      tablesOf(next) === tablesOf(ran) &&
      Math.max(shareIn(ran, next), shareIn(next, ran)) >= LEAST_SHARE
    );
  });
  return successors.map(({ place }) => ({ ...place, match: 'edited' }));
}
