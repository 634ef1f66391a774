import { InputError } from '../format/input-error';
import type { DocumentPlace, EditorSplitChoices, WrittenSplit } from '../protocol/requests';
import { adviceFor } from '../service/last-run';
import { splitTargetIn, type SplitTarget } from '../service/model-split';
import { splitAt, splitChoicesAt } from '../service/splits';
import type { SplitOptions } from '../rewrites/split/options';
import { joinsArray, joinSitesAt, startOf } from '../rewrites/split/sites';
import { edited } from '../syntax/edit';
import { positionsOf, type DocumentRange } from './documents';
import type { PastRuns } from './past-runs';
import type { Session } from './session';

/** Throws a `Refusal` or an `InputError`. */
export function splitTargetAt({ documents }: Session, { document, script, range }: DocumentRange): SplitTarget {
  const projectContext = documents.projectContexts.get(document);
  if (projectContext?.skipReason) throw new InputError(`This file is not BigQuery SQL: ${projectContext.skipReason}.`);
  return splitTargetIn(script, range, projectContext ?? {}, documents.catalog);
}

export function choicesAt(session: Session, place: DocumentPlace, pastRuns: PastRuns): EditorSplitChoices {
  const selection = session.documents.at(place);
  const { document, script, range } = selection;
  const target = splitTargetAt(session, selection);
  const choices = splitChoicesAt(target.script, target.range);
  const [site] = target.script === script ? [] : joinSitesAt(script, range).filter(({ join }) => !joinsArray(join));
  const offset = site ? startOf(site.join) : choices.offset;
  return {
    ...choices,
    advice: adviceFor(pastRuns.of(document), offset),
    range: positionsOf(document, { start: offset, end: offset }),
  };
}

export async function splitOf(session: Session, place: DocumentPlace, options: SplitOptions): Promise<WrittenSplit> {
  const { script, range, isNewFile } = splitTargetAt(session, session.documents.at(place));
  const { edit, summary } = await splitAt(script, range, { ...options, pricePerTiB: session.settings.prices.perTiB });
  if (isNewFile) return { summary, newFile: edited(script.text, [edit]) };
  return { summary, edit: { range: positionsOf(session.documents.unchangedAt(place), edit), newText: edit.text } };
}
