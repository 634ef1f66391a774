import { plannedChecks, withChecksApplied } from '../bigquery/dry-run/checks';
import { totalOf, type Estimate, type Estimated } from '../bigquery/dry-run/estimate';
import { plannedDryRuns, type Planned } from '../bigquery/dry-run/request';
import { maxOf } from '../format/collections';
import { positionCounter } from '../format/lines';
import { mainUnitOf } from '../jobs/history/job-keys';
import { COMPILE_COMMANDS, stalenessOf, type Model } from '../project/models/model';
import { textOf } from '../syntax/range';
import { readScript, tokensIn, type Script, type Unit } from '../semantics/script';

/** The SQL that is dry-run for a file, and how its estimates map back to the file. */
export interface Estimation {
  script: Script;
  plans: Planned[];
  /** A model has one entry for all of its compiled SQL, which has no estimate until every part has. */
  inFile: (parts: MaybeEstimated[]) => MaybeEstimated[];
}

export type MaybeEstimated = Planned & { estimate?: Estimate };

export function estimationOf(source: Script, model: Model | undefined): Estimation {
  const unit = model && mainUnitOf(source);
  const header = model?.ddl?.header.trim() && model.compiledSql !== undefined ? `${model.ddl.header.trim()}\n` : '';
  if (!model || !unit || (model.compiledSql === source.text && !header))
    return { script: source, plans: plansOf(source), inFile: withChecksApplied };
  const command = COMPILE_COMMANDS[model.tool];
  const whole = { unit, isRepeated: false, reason: `the model has no compiled SQL. Run ${command}` };
  const script = readScript(header + (model.compiledSql ?? ''));
  const plans = plansOf(script);
  const staleness = stalenessOf(model, source.text);
  const compiled = {
    script,
    model,
    headerLines: header.split('\n').length - 1,
    caveat: staleness && `${staleness}: run ${command}.`,
  };
  const inFile = (parts: MaybeEstimated[]): MaybeEstimated[] => {
    if (plans.every(({ isCheck }) => isCheck)) return [{ ...whole, estimate: { kind: 'skipped', reason: whole.reason } }];
    if (parts.length < plans.length) return [];
    const shown = withChecksApplied(parts);
    const isSettled = settled(shown).length === shown.length;
    return [{ ...whole, estimate: isSettled ? onModel(source, unit, compiled, settled(shown)) : undefined }];
  };
  return { script, plans, inFile };
}

function plansOf(script: Script): Planned[] {
  return [...plannedDryRuns(script), ...plannedChecks(script)];
}

export function settled(parts: MaybeEstimated[]): Estimated[] {
  return parts.filter((part): part is Estimated => part.estimate !== undefined);
}

interface Compiled {
  script: Script;
  model: Model;
  /** The number of lines in dbt's `sql_header`, which the script has and the compiled file does not. */
  headerLines: number;
  caveat?: string;
}

function onModel(
  source: Script,
  unit: Unit,
  { script: compiled, model, headerLines, caveat }: Compiled,
  parts: Estimated[],
): Estimate {
  const estimates = parts.map(({ estimate }) => estimate);
  const error = estimates.find((estimate) => estimate.kind === 'error');
  if (error && caveat) return { kind: 'skipped', reason: `BigQuery rejects the compiled SQL. ${caveat}` };
  if (error?.message.startsWith('Not found: Table') && error.message.includes(`:${model.relation?.slice(-2).join('.')} `))
    return { kind: 'skipped', reason: "it reads the model's own table, which does not exist yet" };
  if (error) {
    const line = positionCounter(compiled.text)(error.range.start).line - headerLines;
    // Underline the word that BigQuery points at only if it occurs once in the model.
    const tokens = tokensIn(source, unit.statement);
    const [same, another] = tokens.filter((token) => textOf(source.text, token) === textOf(compiled.text, error.range));
    const { start, end } = (another ? undefined : same) ?? tokens[0] ?? unit.statement;
    return {
      kind: 'error',
      range: { start, end },
      message: `${error.message} (${line > 0 ? `line ${line} of the compiled SQL` : 'in `sql_header`'})`,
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
    ageMs: maxOf(figures.map(({ ageMs }) => ageMs)),
    note: "This is the model's compiled query, without dbt's hooks and the `MERGE` of an incremental run.",
  };
}
