import { DAY_MS, formatDay, formatInstant, formatPeriod } from '../format/dates';
import { counted, formatBytes, formatDuration, formatRoundDollars, joinedParts } from '../format/figures';
import { projectName } from '../format/job-list';
import { labelText } from '../format/plain-text';
import { DEFAULT_PRICES, qualifierOf, type Prices } from '../format/prices';
import { fingerprintOf, textHashOf } from '../jobs/history/fingerprint';
import type { Job } from '../jobs/job';
import type { JobReport } from '../jobs/report';
import type { Model } from '../project/models/model';
import { isProduction, targetNote } from '../workload/runs/model-runs';
import type { FileStatement } from '../workload/runs/shaped-runs';
import type { RunFinder, StatementRuns } from '../workload/runs/statement-runs';

/** The best kind first. */
const MATCHES = {
  model: 'That job built this model.',
  exact: 'That job ran exactly this SQL.',
  similar: 'That job ran this SQL with other values.',
  shaped: 'That job ran this SQL with its template filled in, or inside a statement that stores its rows.',
  script: 'That job was a script that contains this statement. The figures are for the whole script.',
};

const LAST_RUN = 'Last run';

export interface SqlHashes {
  fingerprint: string;
  textHash: number;
}

export interface ProjectRuns {
  project: string;
  finder: RunFinder;
}

/** A statement's runs in one project. `row` is its last run. */
export interface RunMatch {
  project: string;
  kind: keyof typeof MATCHES;
  runs: StatementRuns;
  row?: number;
}

export function hashesOf(sql: string): SqlHashes {
  return { fingerprint: fingerprintOf(sql), textHash: textHashOf(sql) };
}

/** `hashes` are the statement as it is written, and for a model as it is compiled. */
export function bestMatchOf(projects: ProjectRuns[], hashes: SqlHashes[], model?: Model): RunMatch | undefined {
  const matches = projects.flatMap(({ project, finder }): RunMatch[] => {
    const built = model && finder.ofModel(model);
    if (built) return [{ project, kind: 'model', runs: built, row: built.last }];
    return hashes.flatMap(({ fingerprint, textHash }): RunMatch | [] => {
      const own = finder.ofStatement(fingerprint);
      const [runs, exact] = [own ?? finder.ofScriptsWith(fingerprint), own?.lastWith(textHash)];
      return runs ? { project, kind: exact ? 'exact' : own ? 'similar' : 'script', runs, row: exact ?? runs.last } : [];
    });
  });
  return bestOf(matches);
}

/** Matches by shape, for a statement whose text no job has, such as a template. */
export function shapedMatchOf(projects: ProjectRuns[], written: FileStatement): RunMatch | undefined {
  return bestOf(
    projects.flatMap(({ project, finder }): RunMatch | [] => {
      const runs = finder.ofShape(written);
      return runs ? { project, kind: 'shaped', runs, row: runs.last } : [];
    }),
  );
}

function bestOf(matches: RunMatch[]): RunMatch | undefined {
  const rankOf = ({ kind }: RunMatch): number => Object.keys(MATCHES).indexOf(kind);
  const isInProduction = ({ runs }: RunMatch): number => Number(isProduction(runs.ofModel?.target));
  const spendOf = ({ runs }: RunMatch): number => runs.totals().tally.knownDollars(DEFAULT_PRICES);
  return matches.sort(
    (one, other) => rankOf(one) - rankOf(other) || isInProduction(other) - isInProduction(one) || spendOf(other) - spendOf(one),
  )[0];
}

/** Writes a lens, such as "312 runs, $1,840 in 30 days · Last run 47 min, 6 TiB spilled · Jun 30 by etl", and its tooltip. */
export function lensTextFor(
  { project, kind, runs }: RunMatch,
  last: { job: Job; report: JobReport } | undefined,
  isBlock: boolean,
  prices: Prices,
): { label: string; details: string; basis: string } {
  const { runs: count, tally, period } = runs.totals();
  const { dollars, accuracy } = tally.spend(prices);
  const sum = counted(count, 'run') + (dollars === undefined ? '' : `, ${qualifierOf(accuracy)}${formatRoundDollars(dollars)}`);
  const days = period && count > 1 ? ` in ${counted(Math.ceil((period.endMs - period.startMs) / DAY_MS), 'day')}` : '';
  const isPartOfScript = !isBlock && (kind === 'script' || last?.report.statementType === 'SCRIPT');
  const { user, id, startMs, createdMs: time = startMs } = last?.job ?? {};
  const outcome = last && outcomeOf(last, isPartOfScript);
  const target = runs.ofModel?.target;
  const briefly = joinedParts(
    [time !== undefined && formatDay(time), user && `by ${user.replace(/@.*/, '')}`, targetNote(target)],
    ' ',
  );
  const fully = [time !== undefined && formatInstant(time), user && `by ${labelText(user)}`, id && `job ${labelText(id)}`];
  return {
    label: joinedParts(
      [!isPartOfScript && count > 0 && sum + days, joinedParts([outcome, briefly], outcome === LAST_RUN ? ' ' : ' · ')],
      ' · ',
    ),
    basis: MATCHES[kind],
    details: joinedParts(
      [
        `${sum}${period ? `, ${formatPeriod(period)}` : ''}`,
        `From: ${projectName(project)}${target ? `, target ${target}` : ''}`,
        outcome && joinedParts([outcome, joinedParts(fully, ', ')], ': '),
        outcome && MATCHES[kind],
        'Only the jobs that were imported or fetched are counted.',
      ],
      '\n',
    ),
  };
}

function outcomeOf({ job, report: { state, totals } }: { job: Job; report: JobReport }, isPartOfScript: boolean): string {
  const { elapsedMs, spilledBytes = job.spilledBytes } = totals;
  const time = elapsedMs === undefined ? undefined : formatDuration(elapsedMs);
  if (isPartOfScript) return `Last run in a script${time ? ` of ${time}` : ''}`;
  const ending = state === 'done' || !state ? time : `${state}${time ? ` after ${time}` : ''}`;
  const spill = spilledBytes === undefined ? undefined : spilledBytes === 0 ? 'no spill' : `${formatBytes(spilledBytes)} spilled`;
  return `${LAST_RUN} ${joinedParts([ending, spill], ', ')}`.trim();
}
