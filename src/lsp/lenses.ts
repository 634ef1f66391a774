import type { CodeLens } from 'vscode-languageserver/node';
import type { TextDocument } from 'vscode-languageserver-textdocument';
import { labelOf } from '../bigquery/dry-run/estimate';
import { labelText } from '../format/plain-text';
import { ESTIMATE_COMMAND, PARAMETERS_COMMAND, SHOW_RUN_COMMAND, TUNE_COMMAND } from '../protocol/online';
import { isAbove } from '../service/estimates';
import type { LastRun } from '../service/last-run';
import type { MaybeEstimated } from '../service/model-estimate';
import type { Range } from '../syntax/range';
import { splitLoopsIn } from '../bigquery/tune/loop';
import { placeOf, positionsOf } from './documents';
import type { Session } from './session';

export function lensesOf(
  { documents, settings, link }: Session,
  document: TextDocument,
  estimates: MaybeEstimated[],
  lastRuns: LastRun[],
): CodeLens[] {
  const { uri } = document;
  const lens = ({ start }: Range, title: string, command: string, argument: object): CodeLens => ({
    range: positionsOf(document, { start, end: start }),
    command: { title, command, arguments: [argument] },
  });
  const estimateLens = ({ unit: { statement }, estimate, isRepeated }: MaybeEstimated): CodeLens => {
    if (!estimate) return lens(statement, 'Estimating…', ESTIMATE_COMMAND, { uri });
    const missing = estimate.kind === 'skipped' ? estimate.missingParameters : undefined;
    if (missing)
      return lens(statement, labelText(`Set @${missing.join(', @')} to estimate`), PARAMETERS_COMMAND, { uri, missing });
    const sign = isAbove(estimate, settings.warnAboveBytes) ? '$(warning) ' : '';
    return lens(statement, sign + labelText(labelOf(estimate, isRepeated, settings.prices.perTiB)), ESTIMATE_COMMAND, { uri });
  };
  const loops = link ? splitLoopsIn(documents.scriptOf(document)) : [];
  return [
    ...estimates.map(estimateLens),
    ...lastRuns.map(({ unit, label, run }) =>
      lens(unit.statement, `${label} · Plan`, SHOW_RUN_COMMAND, { key: run.key, child: run.job.id }),
    ),
    ...loops.map(({ declaration }) => lens(declaration, 'Tune chunk size…', TUNE_COMMAND, placeOf(document, declaration))),
  ];
}
