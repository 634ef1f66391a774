import { InputError } from '../format/input-error';
import type { DocumentPlace, EditorSplitChoices, WrittenSplit } from '../protocol/requests';
import { adviceFor } from '../service/last-run';
import { splitTargetIn, type SplitTarget } from '../service/model-split';
import { splitAt, splitChoicesAt } from '../service/splits';
import type { SplitOptions } from '../split/options';
import { joinsArray, joinSitesAt, startOf } from '../split/sites';
import { edited } from '../sql/edit';
import { positionsOf, type Spot } from './documents';
import type { PastRuns } from './past-runs';
import type { Session } from './session';

/** Throws a `Refusal` or an `InputError`. */
export function splitTargetAt({ documents }: Session, { document, script, range }: Spot): SplitTarget {
  const surroundings = documents.surroundings.get(document);
  if (surroundings?.foreignness) throw new InputError(`This file is not BigQuery SQL: ${surroundings.foreignness}.`);
  return splitTargetIn(script, range, surroundings ?? {}, documents.catalog);
}

export function choicesAt(session: Session, place: DocumentPlace, pastRuns: PastRuns): EditorSplitChoices {
  const spot = session.documents.at(place);
  const { document, script, range } = spot;
  const target = splitTargetAt(session, spot);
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
