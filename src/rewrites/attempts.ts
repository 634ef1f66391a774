import { groupedBy, memoized, once } from '../format/collections';
import { withRepositoryColumns, provenOf } from '../semantics/hints';
import { startOf } from '../semantics/joins/sites';
import { isSelect, type SelectScope, type Semantics } from '../semantics/semantics';
import type { Range } from '../syntax/range';
import { JOIN_REWRITES, MAJOR_REWRITES, REWRITES, type RewriteName } from '.';
import { fittedIn } from './fitting';
import { requireKnownColumns } from './joins/templates';
import { attempt, Refusal, TypeQuestion } from './refusal';
import type { JoinOptions, Proposal, Rewrite } from './rewrite';

/** Best first. */
export const JOIN_REWRITE_NAMES = Object.keys(JOIN_REWRITES) as RewriteName[];
export const MAJOR_REWRITE_NAMES = Object.keys(MAJOR_REWRITES) as RewriteName[];
/** These help only if a few keys have most of the rows, which a plan can show and the SQL cannot. */
export const SKEW_REWRITE_NAMES: RewriteName[] = ['hot-keys'];

/** A place where a rewrite may apply. */
export interface RewriteSite extends Range {
  name: RewriteName;
  semantics: Semantics;
  site: Range;
  /** Set if this is a site only when the repository's table metadata is believed. */
  assumption?: string;
  /** The same place, with its unqualified columns resolved by the repository's table metadata. */
  placed?: RewriteSite;
}

/** With `questions`, the proposal rests on guessed types: it shows what the rewrite would do, and must not be applied. */
export type Draft = Proposal & { name: RewriteName; questions: TypeQuestion[] };
export type Attempt = Draft | Refusal;

const sitesByScope = memoized<Semantics, Map<SelectScope | undefined, Map<RewriteName, RewriteSite[]>>>(() => new Map());
const sitesByStart = memoized((sites: RewriteSite[]) => groupedBy(sites, ({ start }) => start));
const scopesByJoinStart = memoized(
  ({ selects }: Semantics) => new Map(selects.flatMap((scope) => scope.joins.map((join) => [startOf(join), scope] as const))),
);
const attemptsWithoutTypes = memoized((site: RewriteSite) => attemptEither(site, {}));

/** In the order of `names`, without the rewrites that ask the user first. It may leave out the joins that are not in `joinStarts`. */
export function sitesIn(given: Semantics, names: RewriteName[], joinStarts?: Iterable<number>): RewriteSite[] {
  const semantics = provenOf(given);
  const scopeAt = scopesByJoinStart(semantics);
  const scopes = [...new Set([...(joinStarts ?? scopeAt.keys())].flatMap((start) => scopeAt.get(start) ?? []))];
  return names.flatMap((name) =>
    [...(searchesJoins(name) ? scopes : []), undefined].flatMap((scope) => sitesNamed(semantics, name, scope)),
  );
}

function searchesJoins(name: RewriteName): boolean {
  const rewrite: Rewrite = REWRITES[name];
  return rewrite.searchesJoins === true;
}

/**
 * The sites at the joins of `scope`, or all other sites if there is no scope. A rewrite that does not search joins has only
 * those.
 */
function sitesNamed(proven: Semantics, name: RewriteName, scope: SelectScope | undefined): RewriteSite[] {
  const known = once(sitesByScope(proven), scope, () => new Map<RewriteName, RewriteSite[]>());
  return once(known, name, () => sitesOf(proven, name, scope));
}

function sitesOf(proven: Semantics, name: RewriteName, scope: SelectScope | undefined): RewriteSite[] {
  const rewrite: Rewrite = REWRITES[name];
  if (rewrite.asksUser) return [];
  const inReading = (semantics: Semantics, assumption?: string): RewriteSite[] => {
    const own = scope && semantics.resolution.scopeOf.get(scope.node);
    return rewrite
      .sites(semantics, own && isSelect(own) ? [own] : [])
      .filter(({ start }) => !rewrite.searchesJoins || scopesByJoinStart(proven).get(start) === scope)
      .map((site) => ({ start: site.start, end: site.end, name, semantics, site, assumption }));
  };
  const [own, placed] = [inReading(proven), withRepositoryColumns(proven)];
  if (!placed) return own;
  const others = new Map(inReading(placed.semantics, placed.assumption).map((site) => [site.start, site]));
  const paired = own.map((site) => ({ ...site, placed: others.get(site.start) }));
  for (const { start } of own) others.delete(start);
  return [...paired, ...others.values()];
}

/** The sites that start at an offset. */
export function sitesFrom(given: Semantics, offset: number, names: RewriteName[], isSkewed: boolean): RewriteSite[] {
  const semantics = provenOf(given);
  return names
    .filter((name) => isSkewed || !SKEW_REWRITE_NAMES.includes(name))
    .flatMap((name) => {
      const scope = searchesJoins(name) ? scopesByJoinStart(semantics).get(offset) : undefined;
      return sitesByStart(sitesNamed(semantics, name, scope)).get(offset) ?? [];
    });
}

export function attemptAt(site: RewriteSite, types: JoinOptions['types'] = {}): Attempt {
  return Object.keys(types).length > 0 ? attemptEither(site, types) : attemptsWithoutTypes(site);
}

/** Returns the first of the named rewrites that is recommended at an offset. */
export function bestAt(semantics: Semantics, offset: number, names: RewriteName[], isSkewed = false): Draft | undefined {
  for (const name of names)
    for (const site of sitesFrom(semantics, offset, [name], isSkewed)) {
      const outcome = attemptAt(site);
      if (!(outcome instanceof Refusal) && !outcome.benefit?.whyNoGain) return outcome;
    }
  return undefined;
}

/** The repository's metadata is used only if the rewrite is refused without it. */
function attemptEither(at: RewriteSite, types: Record<string, string>): Attempt {
  const outcome = attemptWith(at, types);
  if (!(outcome instanceof Refusal))
    return at.assumption ? { ...outcome, assumes: [at.assumption, ...outcome.assumes] } : outcome;
  const placed = at.placed && attemptEither(at.placed, types);
  return placed && !(placed instanceof Refusal) ? placed : outcome;
}

/** A question is worth asking only if some answer leads to a rewrite. */
function attemptWith(at: RewriteSite, types: Record<string, string>): Attempt {
  const { name, semantics, site } = at;
  const rewrite = REWRITES[name] as Rewrite<Range, unknown, JoinOptions>;
  const outcome = attempt(() => {
    const scope = name in JOIN_REWRITES ? scopesByJoinStart(semantics).get(site.start) : undefined;
    if (scope) requireKnownColumns(semantics, scope);
    return fittedIn(semantics.script, rewrite.write(semantics, rewrite.plan(semantics, site, { types })));
  });
  if (!(outcome instanceof Refusal)) return { ...outcome, name, questions: [] };
  if (!(outcome instanceof TypeQuestion) || outcome.columns.every((column) => Object.hasOwn(types, column))) return outcome;
  const questions = [outcome, ...outcome.following];
  const suggested = withSuggestions(at, types, questions);
  if (suggested) return suggested;
  let refusal: Refusal | undefined;
  for (const choice of outcome.choices) {
    const answers = questions.flatMap(({ columns }) => columns).map((column) => [column, choice] as const);
    const answered = attemptWith(at, { ...types, ...Object.fromEntries(answers) });
    if (!(answered instanceof Refusal)) return { ...answered, questions: [...questions, ...answered.questions] };
    refusal ??= answered;
    if (answered.code !== 'unsupported-type') break;
  }
  return refusal ?? outcome;
}

/** Tries the rewrite with the types from the repository. They may be out of date, so a refusal leaves the question open. */
function withSuggestions(at: RewriteSite, types: Record<string, string>, questions: TypeQuestion[]): Draft | undefined {
  const fresh = questions.flatMap(({ suggestions }) => suggestions).filter(({ column }) => !Object.hasOwn(types, column));
  const draft =
    fresh.length > 0 && attemptWith(at, { ...types, ...Object.fromEntries(fresh.map(({ column, type }) => [column, type])) });
  if (!draft || draft instanceof Refusal) return undefined;
  return { ...draft, assumes: [...fresh.map(({ assumption }) => assumption), ...draft.assumes] };
}
