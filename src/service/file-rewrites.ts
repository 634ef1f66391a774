import { SPLIT_TITLE } from '../format/chunks';
import { addTo } from '../format/collections';
import { excerpt, listed } from '../format/figures';
import { InputError } from '../format/input-error';
import { REWRITES, type RewriteName } from '../rewrites';
import { MAJOR_REWRITE_NAMES, sitesFrom, SKEW_REWRITE_NAMES, type RewriteSite } from '../rewrites/attempts';
import type { JoinOptions } from '../rewrites/rewrite';
import { joinsArray, joinSites, joinSitesAt } from '../semantics/joins/sites';
import { unreadMessage, type Script } from '../semantics/script';
import { contains, overlaps, type Range } from '../syntax/range';
import type { FileSplits } from './file-splits';
import { modelKindOf, type Finding } from './findings';
import { analysisAt, rewritesFor } from './fixes';
import { PlaceBudget } from './place-budget';
import { outcomesOf, sitesAt, type RewriteOffer, type RewriteRefusal, type Rewrites } from './rewrites';
import type { Source } from './source';
import { checkedTypes } from './stated-types';

const NAMES = Object.keys(REWRITES) as RewriteName[];
/** Each attempt reads the whole statement, and a cursor in a select list points at all of its joins. */
const MOST_PLACES_FROM_WANTED = 10;

export interface RewriteRequest extends JoinOptions {
  /** By default, the whole file. If nothing in the range has a rewrite, the statement around it is used. */
  range?: Range;
  /** By default, all rewrites. */
  name?: string;
  /** Whether a plan shows skew at the range. An open file's last run counts too. */
  isSkewed?: boolean;
  /** Whether to plan a split of each join too, which takes longer than all the rest. */
  withSplit?: boolean;
  /** For code actions: tries only what the range points at, and does not explain why a file or statement has no rewrites. */
  isAtCursor?: boolean;
  /** Called with the offers of each place in turn. Once it returns true, only a few more places are tried. */
  isGoodEnough?: (offers: RewriteOffer[]) => boolean;
}

/** Implements `SqlFile.rewrites`. Throws an `InputError` for a name, a column or a type that does not exist. */
export function rewritesIn(source: Source, splits: FileSplits, findings: Finding[], request: RewriteRequest): Rewrites {
  const { range, name, isAtCursor, isGoodEnough = (): boolean => isAtCursor === true } = request;
  const names = NAMES.filter((each) => name === undefined || each === name);
  if (names.length === 0) throw new InputError(`No rewrite is named ${excerpt(name ?? '')}. The rewrites are ${listed(NAMES)}.`);
  const obstacle = obstacleIn(source);
  if (obstacle) return { offers: [], refusals: isAtCursor ? [] : [obstacle] };
  source.requireValidText();
  const { script } = source;
  const types = checkedTypes(request.types, script.text);

  // The user means what begins inside the range, so that comes before the join or subquery around it.
  const isAside = (offset: number): number => Number(range !== undefined && !contains(range, { start: offset, end: offset }));
  const byPlace = (first: number, second: number): number => isAside(first) - isAside(second) || first - second;
  const at = (place: Range | undefined): Rewrites => {
    const places = new Map<number, [RewriteSite, Finding[]][]>();
    for (const entry of sitesWithFindings(source, findings, names, { ...request, range: place }))
      addTo(places, entry[0].start, entry);
    const found: Rewrites[] = [];
    let most = Infinity;
    const budget = new PlaceBudget();
    for (const [offset, sites] of [...places].sort(([first], [second]) => byPlace(first, second))) {
      if (found.length >= most) break;
      if (!sites.some(([site]) => budget.allows(site.semantics.unit, offset))) continue;
      const outcomes = outcomesOf(new Map(sites), types);
      if (isGoodEnough(outcomes.offers)) most = Math.min(most, found.length + MOST_PLACES_FROM_WANTED);
      found.push(outcomes);
    }
    found.push({ offers: [], refusals: budget.refusals() });
    if (request.withSplit && names.includes('split')) found.push(splitsAt(script, splits, place));
    return { offers: found.flatMap(({ offers }) => offers), refusals: found.flatMap(({ refusals }) => refusals) };
  };
  const near = at(range);
  const isEmpty = near.offers.length + near.refusals.length === 0 && range && joinSitesAt(script, range).length === 0;
  const around = isEmpty && !isAtCursor && script.units.findLast(({ statement }) => overlaps(statement, range));
  const { offers, refusals } = around ? at(around.statement) : near;

  const rankOf = ({ name: own, benefit }: RewriteOffer): number =>
    own === 'split' ? 2 : Number(benefit?.whyNoGain !== undefined);
  offers.sort(
    (first, second) =>
      byPlace(first.offset, second.offset) ||
      rankOf(first) - rankOf(second) ||
      NAMES.indexOf(first.name) - NAMES.indexOf(second.name),
  );
  const unread = isAtCursor ? [] : [...unreadAt(script, range), ...(offers.length > 0 ? [] : emptyLineAt(script, range))];
  return { offers, refusals: [...unread, ...refusals].sort((first, second) => (first.offset ?? 0) - (second.offset ?? 0)) };
}

function obstacleIn({ context, isOpen, otherDialect }: Source): RewriteRefusal | undefined {
  if (otherDialect) return { code: 'dialect', message: otherDialect };
  if (!context) return { code: 'project', message: "This file's project is still being read. Try again." };
  return isOpen && context.isGenerated
    ? { code: 'template', message: 'dbt generates this file. Rewrite its model instead.' }
    : undefined;
}

/** A major rewrite is offered wherever it applies. Other rewrites are offered only for a finding. */
function sitesWithFindings(
  { script, context, lastRuns }: Source,
  findings: Finding[],
  names: RewriteName[],
  { range, name, isSkewed }: RewriteRequest,
): Map<RewriteSite, Finding[]> {
  const model = modelKindOf(script, context?.settings.model);
  const skewedJoins = lastRuns.flatMap((run) => run.skewedJoins);
  const showsSkew = name !== undefined || isSkewed === true;
  const wanted = (some: RewriteName[]): RewriteName[] => some.filter((each) => names.includes(each));
  const sites = new Map<RewriteSite, Finding[]>(
    sitesAt(script, range, wanted(MAJOR_REWRITE_NAMES), model).map((site) => [site, []]),
  );
  for (const finding of findings.filter((each) => !range || overlaps(each, range))) {
    const fixes = wanted(rewritesFor(finding));
    const semantics = fixes.length > 0 ? analysisAt(script, finding, model) : undefined;
    for (const site of semantics ? sitesFrom(semantics, finding.start, fixes, true) : [])
      sites.set(site, [...(sites.get(site) ?? []), finding]);
  }
  const pays = (site: RewriteSite): boolean =>
    showsSkew || skewedJoins.includes(site.start) || !SKEW_REWRITE_NAMES.includes(site.name);
  return new Map([...sites].filter(([site]) => pays(site)));
}

function splitsAt(script: Script, splits: FileSplits, range: Range | undefined): Rewrites {
  const { offers, refusals }: Rewrites = { offers: [], refusals: [] };
  const budget = new PlaceBudget('split');
  for (const { start: offset, unit, join } of range ? joinSitesAt(script, range) : joinSites(script)) {
    // The joins of one `SELECT` share most of their plans.
    if (joinsArray(join) || !budget.allows(unit, join.scope.node.start, offset)) continue;
    const message = splits.offerAt({ start: offset, end: offset })?.refusal;
    if (message) refusals.push({ name: 'split', offset, code: 'split', message });
    else offers.push({ name: 'split', offset, title: SPLIT_TITLE, assumes: [], findings: [], isMajor: false });
  }
  return { offers, refusals: [...refusals, ...budget.refusals()] };
}

/** Reports a line with no statement, because "Nothing to rewrite" would hide that the line number is wrong. */
function emptyLineAt({ units, tags }: Script, range: Range | undefined): RewriteRefusal[] {
  const holders = [...units.map(({ statement }) => statement), ...tags];
  return range && !holders.some((holder) => overlaps(holder, range))
    ? [{ offset: range.start, code: 'no-join', message: 'No statement is on this line.' }]
    : [];
}

function unreadAt({ units }: Script, range: Range | undefined): RewriteRefusal[] {
  return units.flatMap(({ statement, problem }) =>
    problem && (!range || overlaps(statement, range))
      ? {
          offset: problem.start,
          code: 'unread-statement',
          message: unreadMessage(problem),
        }
      : [],
  );
}
