import { HOUR_MS } from '../format/dates';
import { addTo, lazily, rankedBy } from '../format/collections';
import { patternOf } from '../jobs/history/fingerprint';
import { STAGING_SUFFIX } from '../jobs/history/stable-name';
import { asLabel } from './attribution';
import type { History } from './history';
import type { QueryGroup } from './report';
import { targetOf, withoutComments } from './titles';

/**
 * The share of words that two queries must have in common, if their model, table or file does not prove that they are one
 * statement.
 */
const SIMILAR = 0.5;
/** If no other query writes the table, it is enough that one query contains this share of the other's words. */
const MOSTLY = 0.75;
/** A table or file with more queries than this is a scratch area, and does not identify any one query. */
const MOST_IN_PLACE = 100;

/** A group with all its runs, whatever the period. */
export interface GroupRuns {
  /** Built from only the first and last runs. */
  group: QueryGroup;
  runs: Int32Array;
}

/**
 * One version of a statement. When a model becomes incremental, its `MERGE` is a companion of the query that reads its sources.
 */
export interface Version {
  main: GroupRuns;
  companions: GroupRuns[];
}

interface Candidate extends GroupRuns {
  firstMs: number;
  lastMs: number;
  /** Such as `INSERT` or `MERGE`. */
  verb: string;
  /** Without its staging suffix. */
  target?: string;
  isStaging: boolean;
  words: () => Set<number>;
}

/**
 * Returns each statement among the groups as a list of versions. A version ends before the next begins, in the same model,
 * table or file.
 */
export function statementsAmong(
  history: History,
  texts: GroupRuns[],
  fileOf?: (group: QueryGroup) => string | undefined,
): Version[][] {
  const candidates = texts.map((text) => candidateOf(history, text)).sort((one, other) => one.firstMs - other.firstMs);
  const firstEnd = Math.min(...candidates.map(({ lastMs }) => lastMs));
  const lastStart = Math.max(...candidates.map(({ firstMs }) => firstMs));
  const places = new Map<string, Candidate[]>();
  for (const each of candidates) {
    const { group, target, runs } = each;
    // dbt's --empty run builds the model from no rows.
    if (/\bwhere\s+false\s+limit\s+0\b/i.test(group.sql ?? '')) continue;
    if (group.modelId) addTo(places, `model ${asLabel(group.modelId)} ${history.modelOf(runs.at(-1) ?? 0)?.target}`, each);
    if (target) addTo(places, `table ${target}`, each);
    const file = !group.modelId && !target && (each.firstMs > firstEnd || each.lastMs < lastStart) && fileOf?.(group);
    if (file) addTo(places, `file ${file}`, each);
  }

  const [next, previous] = [new Map<GroupRuns, Candidate>(), new Map<GroupRuns, Candidate>()];
  const shared = [...places].filter(([, { length }]) => length > 1 && length <= MOST_IN_PLACE);
  for (const [, peers] of shared)
    for (const { older, newer } of editsAmong(history, peers)) {
      if (next.has(older) || previous.has(newer)) continue;
      next.set(older, newer);
      previous.set(newer, older);
    }

  const hosts = new Map<GroupRuns, GroupRuns>();
  for (const [, peers] of shared.filter(([place]) => place.startsWith('model ')))
    for (const each of peers.filter((peer) => !next.has(peer) && !previous.has(peer))) {
      const host = peers.find(
        (peer) =>
          peer.isStaging &&
          peer.target === each.target &&
          ((previous.has(peer) && Math.abs(peer.firstMs - each.firstMs) < HOUR_MS) ||
            (next.has(peer) && Math.abs(peer.lastMs - each.lastMs) < HOUR_MS)),
      );
      if (host) hosts.set(each, host);
    }
  const companions = new Map<GroupRuns, GroupRuns[]>();
  for (const [companion, host] of hosts) addTo(companions, host, companion);
  return candidates
    .filter((each) => !previous.has(each) && !hosts.has(each))
    .map((first) => {
      const versions: Version[] = [];
      for (let main: GroupRuns | undefined = first; main; main = next.get(main))
        versions.push({ main, companions: companions.get(main) ?? [] });
      return versions;
    });
}

/** Returns pairs of groups that may be one statement before and after an edit, the most likely first. */
function editsAmong(history: History, peers: Candidate[]): { older: Candidate; newer: Candidate }[] {
  const edits = peers.flatMap((older, at) => {
    const rivals = peers.filter((peer) => peer !== older && isSameKind(peer, older));
    const isAlone = !rivals.some((peer) => !succeeds(history, older, peer) && !succeeds(history, peer, older));
    const successors = peers.slice(at + 1).filter((peer) => rivals.includes(peer) && succeeds(history, older, peer));
    // A version that began after another successor ended is that successor's next version.
    const firstEnd = Math.min(...successors.map(({ lastMs }) => lastMs));
    return successors.flatMap((newer) => {
      const { similarity, overlap } = likenessOf(older, newer);
      // A table that is replaced has one statement. But several statements may append to one table, or be in one file.
      const isSure =
        isAlone &&
        (older.target ?? older.group.modelId) !== undefined &&
        (older.verb === 'CREATE' || older.group.modelId !== undefined || older.runs.length > 1 || overlap >= MOSTLY);
      return isSure || similarity >= SIMILAR ? { older, newer, score: similarity - (newer.firstMs > firstEnd ? 1 : 0) } : [];
    });
  });
  return rankedBy(edits, ({ score }) => score);
}

function isSameKind(one: Candidate, other: Candidate): boolean {
  const agree = (a: string | undefined, b: string | undefined): boolean => a === undefined || b === undefined || a === b;
  const [model, otherModel] = [one, other].map(({ group }) => group.modelId && asLabel(group.modelId));
  // An edit may change the kind of statement that fills a table, but a `DELETE` never becomes an `INSERT`.
  const fills = ({ verb, isStaging, group, runs }: Candidate): boolean =>
    ['CREATE', 'SELECT', 'INSERT', 'MERGE'].includes(verb) && !isStaging && !group.modelId && runs.length > 1;
  return (one.verb === other.verb || (fills(one) && fills(other))) && agree(one.target, other.target) && agree(model, otherModel);
}

function succeeds({ rows }: History, older: Candidate, newer: Candidate): boolean {
  // Two texts that ran once each, one after the other, are the steps of one run.
  if (older.lastMs < newer.firstMs) return older.runs.length + newer.runs.length > 2 || newer.firstMs - older.lastMs > HOUR_MS;
  if (!(older.firstMs < newer.firstMs && older.lastMs < newer.lastMs)) return false;
  // The new text may be tried by hand while the old one is still scheduled.
  const trials = newer.runs.filter((row) => rows.timeOf(row) <= older.lastMs).length;
  const late = older.runs.filter((row) => rows.timeOf(row) >= newer.firstMs).length;
  return trials <= 2 && 3 * trials < newer.runs.length && 3 * late < older.runs.length;
}

function likenessOf(one: Candidate, other: Candidate): { similarity: number; overlap: number } {
  const common = [...one.words()].filter((word) => other.words().has(word)).length;
  const sizes = [one.words().size, other.words().size] as const;
  return { similarity: common && common / (sizes[0] + sizes[1] - common), overlap: common / Math.min(...sizes) };
}

function candidateOf({ rows }: History, { group, runs }: GroupRuns): Candidate {
  const { sql, destination, firstMs = 0, lastMs = 0 } = group;
  const word = sql ? /[a-z]+/i.exec(withoutComments(sql))?.[0] : rows.traitsOf(runs[0] ?? 0).statementType?.split('_')[0];
  const { type } = rows.traitsOf(runs[0] ?? 0);
  return {
    group,
    runs,
    firstMs,
    lastMs,
    verb: type === 'QUERY' || sql ? (word ?? '').toUpperCase().replace(/^(WITH|FROM)$/, 'SELECT') : type,
    target: destination && targetOf(destination),
    isStaging: STAGING_SUFFIX.test(destination ?? ''),
    words: lazily(() => {
      const { codes, count } = patternOf(sql ?? '');
      return new Set(codes.subarray(0, count));
    }),
  };
}
