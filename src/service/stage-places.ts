import { fingerprintOf, textHashOf } from '../jobs/history/fingerprint';
import { mainUnitOf } from '../jobs/history/job-keys';
import { carrierOf } from '../jobs/places/carry';
import type { SqlPlace } from '../jobs/places/place';
import { readScript, type Script } from '../semantics/script';
import { textOf, type Range } from '../syntax/range';
import type { LastRun } from './last-run';

export interface OpenFile<File> {
  file: File;
  script: Script;
  lastRuns: LastRun[];
}

/**
 * Finds parts of a job's SQL in the best file that contains them all. The job's exact statement is best, then the same statement
 * with other literals, then a model or an edited statement whose last run is this job. The first file wins a tie.
 */
export function findPlaces<File>(
  files: OpenFile<File>[],
  sql: string,
  places: SqlPlace[],
): { file: File; ranges: Range[] } | undefined {
  const main = mainUnitOf(readScript(sql));
  const jobText = main ? textOf(sql, main.statement) : sql;
  const [exact, similar] = [textHashOf(jobText), fingerprintOf(jobText)];
  const matches = files.flatMap(({ file, script, lastRuns }) =>
    script.units.flatMap((unit) => {
      const text = textOf(script.text, unit.statement);
      const ran = lastRuns.some((run) => run.unit === unit && run.job?.sql === sql);
      const rank = [textHashOf(text) === exact, fingerprintOf(text) === similar, ran].indexOf(true);
      return rank < 0 ? [] : { file, script, unit, rank };
    }),
  );
  for (const { file, script, unit } of matches.sort((first, second) => first.rank - second.rank)) {
    const ranges = places.map(carrierOf(sql, script, unit));
    if (ranges.every((range) => range !== undefined)) return { file, ranges };
  }
  return undefined;
}
