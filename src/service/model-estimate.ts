import { totalOf, type Estimate, type Estimated } from '../dry-run/estimate';
import { plannedDryRuns, type Planned } from '../dry-run/request';
import { positionCounter } from '../format/lines';
import { mainUnitOf } from '../history/job-keys';
import { COMPILE_COMMANDS, isStale, type Model } from '../models/model';
import { textOf } from '../sql/range';
import { readScript, tokensIn, type Script, type Unit } from '../sql/script';

/** What is dry-run for a file, and how the estimates of that show in the file. */
export interface Estimation {
  script: Script;
  plans: Planned[];
  /** A model has one entry for all of its compiled SQL, which has no estimate until every part has. */
  inFile: (parts: MaybeEstimated[]) => MaybeEstimated[];
}

export type MaybeEstimated = Planned & { estimate?: Estimate };

export function estimationOf(source: Script, model: Model | undefined): Estimation {
  const unit = model && mainUnitOf(source);
  if (!model || !unit || model.compiledSql === source.text)
    return { script: source, plans: plannedDryRuns(source), inFile: (parts) => parts };
  const command = COMPILE_COMMANDS[model.tool];
  const whole = { unit, isRepeated: false, reason: `the model has no compiled SQL. Run ${command}` };
  const script = readScript(model.compiledSql ?? '');
  const plans = plannedDryRuns(script);
  const caveat = isStale(model, source.text) ? `The source is newer than the compiled SQL: run ${command}.` : undefined;
  const inFile = (parts: MaybeEstimated[]): MaybeEstimated[] => {
    if (plans.length === 0) return [{ ...whole, estimate: { kind: 'skipped', reason: whole.reason } }];
    return parts.length < plans.length
      ? []
      : [
          {
            ...whole,
            estimate: settled(parts).length === parts.length ? onModel(source, unit, script, settled(parts), caveat) : undefined,
          },
        ];
  };
  return { script, plans, inFile };
}

export function settled(parts: MaybeEstimated[]): Estimated[] {
  return parts.filter((part): part is Estimated => part.estimate !== undefined);
}

function onModel(source: Script, unit: Unit, compiled: Script, parts: Estimated[], caveat: string | undefined): Estimate {
  const estimates = parts.map(({ estimate }) => estimate);
  const error = estimates.find((estimate) => estimate.kind === 'error');
  if (error && caveat) return { kind: 'skipped', reason: `BigQuery rejects the compiled SQL. ${caveat}` };
  if (error) {
    // The word that BigQuery points at is placed only where the source has it once.
    const tokens = tokensIn(source, unit.statement);
    const [same, another] = tokens.filter((token) => textOf(source.text, token) === textOf(compiled.text, error.range));
    const { start, end } = (another ? undefined : same) ?? tokens[0] ?? unit.statement;
    return {
      kind: 'error',
      range: { start, end },
      message: `${error.message} (line ${positionCounter(compiled.text)(error.range.start).line} of the compiled SQL)`,
    };
  }
  const figures = estimates.filter((estimate) => estimate.kind === 'figure');
  const skipped = estimates.find((estimate) => estimate.kind === 'skipped');
  if (skipped && (figures.length === 0 || skipped.missingParameters)) return skipped;
  const total = totalOf(parts);
  const tables = [...new Set(figures.flatMap((figure) => figure.tables))];
  return {
    kind: 'figure',
    ...total,
    ...(caveat && { accuracy: 'about' }),
    tables,
    caveat,
    note: "This is the model's compiled query, without the `MERGE` of an incremental run.",
  };
}
