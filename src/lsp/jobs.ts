import path from 'node:path';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import type { JobText } from '../jobs/read/jobs';
import type { StageClues } from '../jobs/report';
import type { JobSource, StageLocation } from '../protocol/requests';
import type { LastRun } from '../service/last-run';
import { locateInTemplate, locateStage, unitsOfJob } from '../jobs/locate';
import { readText } from '../project/files';
import { placeOf, type Documents } from './documents';

export function textsOf(sources: JobSource[]): Promise<JobText[]> {
  return Promise.all(
    sources.map(async (source) =>
      'path' in source
        ? { source: path.basename(source.path), text: await readText(source.path) }
        : { source: source.name, text: source.text },
    ),
  );
}

/** Looks in the open documents, files before untitled ones. */
export function locateInDocuments(
  documents: Documents,
  sql: string,
  clues: StageClues,
  lastRunsIn: (document: TextDocument) => LastRun[],
): StageLocation {
  const isUntitled = ({ uri }: { uri: string }): number => Number(uri.startsWith('untitled:'));
  for (const document of documents.all().sort((first, second) => isUntitled(first) - isUntitled(second))) {
    const script = documents.scriptOf(document);
    const units = unitsOfJob(script, sql);
    const model = lastRunsIn(document).find(({ run }) => run.job.sql === sql)?.unit;
    const found =
      units.length > 0
        ? locateStage(units, clues, documents.catalog)
        : model && locateInTemplate(script, model, sql, clues, documents.catalog);
    if (!found) continue;
    if (!found.range) return { isOpen: true, reason: found.reason };
    const { range, joinOffset } = found;
    return {
      place: placeOf(document, range),
      join: joinOffset === undefined ? undefined : placeOf(document, { start: joinOffset, end: joinOffset }),
    };
  }
  const isOpen = documents.all().some((document) => document.getText() === sql);
  return { isOpen, reason: "The job's SQL does not read as a GoogleSQL query, so no place in it can be named." };
}
