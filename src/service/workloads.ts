import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { formatPeriod } from '../format/dates';
import { textHashOf } from '../jobs/history/fingerprint';
import type { ProjectContext } from '../project/projects';
import { textOf } from '../syntax/range';
import { adviceFor } from '../workload/advice';
import { ADVISED_GROUPS } from '../workload/advice/reads';
import { History } from '../workload/history';
import type { Period, QueryGroup, WorkloadReport } from '../workload/report';
import { fixFirstOf } from '../workload/sources/fix-first';
import { bestOf, lineOf, type Place } from '../workload/sources/place';
import { withShortTitles } from '../workload/sources/titles';
import { comparisonOf, spanOf, summarize } from '../workload/summarize';
import { streamJobs, type ReadOptions } from './job-files';
import type { SavedJobs } from './plans';
import type { Session } from './session';
import { checkGroups, projectOf } from './workload-checks';
import { placesOf, type FileSearch } from './workload-files';

const PAUSE_EVERY_MS = 30;

export interface WorkloadRequest {
  /** Where the queries' files are. A group's `file` begins with its folder as it is given here. */
  folders?: string[];
  /** By default, the period of all jobs. */
  period?: Partial<Period>;
  /** The period to compare it with. */
  before?: Period;
  maxGroups?: number;
  /** What the reader must know of how the jobs were loaded. */
  notes?: string[];
  onStep?: (step: string) => void;
  signal?: AbortSignal;
}

/** Reads many jobs, and reports where the money goes and what to do about it. */
export class Workloads {
  constructor(
    private readonly session: Session,
    private readonly contextOf: (file: string, folders: ReadonlySet<string>) => Promise<ProjectContext>,
  ) {}

  /** Reads exports, job lists and audit logs. Without inputs, it returns an empty history to `add` to. */
  async read(inputs: SavedJobs[], options: ReadOptions = {}, history = new History()): Promise<History> {
    if (inputs.length > 0) await streamJobs(inputs, history.add, options);
    return history;
  }

  /** Sends nothing. Throws the signal's reason once it is cancelled. */
  async report(history: History, request: WorkloadRequest = {}): Promise<WorkloadReport> {
    const { folders = [], before, maxGroups, notes = [] } = request;
    const { session } = this;
    const options = { prices: session.settings.prices, period: periodOf(history, request.period), before, maxGroups };
    const pause = pauser(request);
    const named = new Set(folders.map((folder) => path.resolve(folder)));
    const search: FileSearch = { session, folders, pause, contextOf: (file) => this.contextOf(file, named) };

    await pause('Adding up the jobs');
    // These groups may be one statement before and after an edit, which only their file can show.
    const asked = new Map<string, QueryGroup>();
    const report = summarize(history, { ...options, fileOf: (group) => void asked.set(group.key, group) });
    const places = await placesOf([...report.groups.filter(({ key }) => !asked.has(key)), ...asked.values()], search);
    for (const [key, found] of places) if (found.length > 1) places.set(key, lastRunAmong(found, history, key));
    const placeOf = (key: string): Place | undefined => (places.get(key)?.length === 1 ? places.get(key)?.[0] : undefined);
    const names = [...asked.keys()].flatMap((key) => nameOf(placeOf(key)) ?? []);
    if (new Set(names).size < names.length)
      report.changes = comparisonOf(history, { ...options, fileOf: ({ key }) => nameOf(placeOf(key)) }).changes;

    for (const group of report.groups) {
      const [place, found = []] = [placeOf(group.key), places.get(group.key)];
      if (found.length > 1) group.possibleFiles = found.map(({ candidate }) => candidate.file);
      if (place) Object.assign(group, { file: place.candidate.file, line: lineOf(place), match: place.match });
    }
    const span = report.totals.jobs === 0 ? spanOf(history).span : undefined;
    const empty = span ? [`No job ran in this period. The jobs are from ${formatPeriod(span)}.`] : [];
    const isUnplaced = folders.length > 0 && report.groups.length > 0 && [...places.values()].every(({ length }) => length === 0);
    const unplaced = isUnplaced ? ['None of these queries was found in your SQL files.'] : [];
    const limits = await checkGroups(history, report.groups, placeOf, search);
    await pause('Looking at tables and slots');
    // The advice must not depend on how many groups are listed.
    const isShort = report.otherGroups && report.groups.length < ADVISED_GROUPS;
    const unlisted = isShort
      ? summarize(history, { ...options, maxGroups: ADVISED_GROUPS }).groups.slice(report.groups.length)
      : [];
    const { catalog } = await projectOf(search);
    const advice = adviceFor(history, { ...report, groups: [...report.groups, ...unlisted] }, catalog);
    if (report.tables.length === 0 && advice.tables.length > 0)
      limits.push(
        `The jobs have no referenced_tables, so the tables were taken from the SQL${report.groups.length + unlisted.length >= ADVISED_GROUPS ? ` of the ${ADVISED_GROUPS} most expensive queries` : ''}.`,
      );
    return withShortTitles({
      ...report,
      ...advice,
      fixFirst: fixFirstOf(report.groups),
      notes: [...notes, ...empty, ...unplaced, ...report.notes, ...limits],
    });
  }
}

/** A start or an end that is not given is taken from the jobs. */
function periodOf(history: History, { startMs, endMs }: Partial<Period> = {}): Period | undefined {
  const given = startMs ?? endMs;
  if (given === undefined) return undefined;
  const { span = { startMs: given, endMs: given } } = spanOf(history);
  return { startMs: startMs ?? Math.min(span.startMs, given - 1), endMs: endMs ?? Math.max(span.endMs, given + 1) };
}

/** Among files that fit a group equally well, returns those whose exact text ran last. */
function lastRunAmong(places: Place[], { ledger, rows }: History, key: string): Place[] {
  const runs = ledger.rowsOf(key);
  return bestOf(places, ({ candidate, statements: [statement] }) => {
    const hash = statement && textHashOf(textOf(candidate.text, statement));
    return runs.reduce(
      (last, row) => (rows.integers.textHash.get(row) === hash ? Math.max(last, rows.timeOf(row) || 0) : last),
      -1,
    );
  });
}

function nameOf(place: Place | undefined): string | undefined {
  return place && `${place.candidate.file}:${lineOf(place)}`;
}

/** Returns a function that reports each new step, and now and then lets the server answer requests and notice a cancellation. */
function pauser({ onStep, signal }: WorkloadRequest): (step: string) => Promise<void> {
  let last = { step: '', at: 0 };
  return async (step) => {
    if (step !== last.step) onStep?.(step);
    if (step !== last.step || Date.now() - last.at >= PAUSE_EVERY_MS) last = await setImmediate({ step, at: Date.now() });
    signal?.throwIfAborted();
  };
}
