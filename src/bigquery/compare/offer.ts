import { sum } from '../../format/collections';
import { InputError } from '../../format/input-error';
import type { ParameterValues } from '../../format/parameter-values';
import { semanticsOf } from '../../semantics/semantics';
import { unusedPrefix } from '../../syntax/generated';
import { billedFigureOf, budgetOf, stepOf, withParameters, type Budget, type Step } from '../billed-session';
import type { ApiQuery, ResultColumn } from '../dry-run/estimate';
import { mayBill, planDryRun } from '../dry-run/request';
import type { DryRuns } from '../dry-runs';
import { setUpFor, withNumberedColumns } from '../set-up';
import { repeatabilityOf, type Repeatability } from './repeatability';
import { estimateForms, type Form, type Forms } from './forms';
import type { ResultTables } from './row-check';

/** Exactly what will run, for the user to agree to. */
export interface ComparisonOffer extends Budget, Repeatability {
  /** The variables, temporary functions and temporary tables that both forms need. */
  setUp: Step[];
  rewrite: ApiQuery;
  /** If BigQuery rejects the original, only the rewrite runs. */
  original: ApiQuery | { rejection: string };
  tables: ResultTables;
  columns: string[];
  /** The part of the estimate that is for checking the rows. */
  checkBytes: number;
}

/**
 * Sends only dry runs, and throws an `InputError` if nothing can run. A dry run does not show the size of a result, so each
 * result is assumed to be as large as what its query reads, unless an earlier comparison found `knownCheckBytes`.
 */
export async function offerComparison(
  dryRuns: DryRuns,
  forms: Forms,
  values: ParameterValues,
  signal: AbortSignal,
  knownCheckBytes?: number,
): Promise<ComparisonOffer> {
  const { definitions, unit, query } = forms.original;
  const { script } = definitions;
  const setUp = setUpFor(definitions, unit, query);
  for (const reader of [unit, ...setUp]) {
    const semantics = semanticsOf(script, reader);
    const encrypted = semantics.inputs.find(({ metadata }) => metadata?.encryptionKey);
    if (encrypted)
      throw new InputError(
        `${semantics.nameOf(encrypted)} has a customer-managed encryption key, which a temporary table would not have.`,
      );
  }
  const plans = setUp.filter((each) => mayBill(definitions, each)).map((each) => planDryRun(definitions, each, true));
  const [before, after] = await estimateForms(dryRuns, forms, values, signal);
  const rejection = before.estimate.kind === 'error' ? before.estimate.message : undefined;
  if (after.estimate.kind === 'error')
    throw new InputError(
      `Nothing was run. BigQuery rejects ${rejection === undefined ? 'the rewrite' : 'both the original and the rewrite'}: ${after.estimate.message}`,
    );
  const runs = (rejection === undefined ? [before, after] : [after]).map(billedFigureOf);
  const [originalColumns, rewriteColumns] = [before, after].map(({ columns }) => columns && describeColumns(columns));
  if (originalColumns && rewriteColumns && originalColumns !== rewriteColumns)
    throw new InputError(
      `Nothing was run. The original returns the columns ${originalColumns}, but the rewrite returns ${rewriteColumns}.`,
    );
  const figures = [...runs, ...(await dryRuns.estimateAll(script, plans, values, signal)).map(billedFigureOf)];
  const checkBytes = rejection === undefined ? (knownCheckBytes ?? sum(runs.map(({ bytes }) => bytes))) : 0;

  const prefix = unusedPrefix(forms.rewrite.definitions.script.text);
  const tables = { original: `${prefix}original`, rewrite: `${prefix}rewrite` };
  const columns = (after.columns ?? []).map(({ name }) => name);
  const stored = (name: keyof ResultTables): ApiQuery => intoTemporaryTable(forms[name], tables[name], columns.length, values);
  const repeatability = repeatabilityOf(forms.original, setUp);
  return {
    setUp: setUp.map((each) => stepOf(definitions, each, values)),
    rewrite: stored('rewrite'),
    original: rejection === undefined ? stored('original') : { rejection },
    ...{ tables, columns, checkBytes, ...repeatability, caveats: [...forms.notes, ...repeatability.caveats] },
    ...budgetOf(figures, sum(figures.map(({ bytes }) => bytes)) + checkBytes),
  };
}

/** The `WITH` stays outermost, as a recursive one must. A dry run counts the fields of `SELECT AS STRUCT` as columns. */
function intoTemporaryTable(
  { definitions: { script }, unit, query }: Form,
  table: string,
  count: number,
  values: ParameterValues,
): ApiQuery {
  const cut = query.with?.end ?? query.start;
  const [ctes, rest] = [script.text.slice(query.start, cut), script.text.slice(cut, query.end).trimStart()];
  const rows = unit.resolution.shapes.get(query)?.isValueTable ? `SELECT * FROM (${rest})` : rest;
  const lines = [`CREATE OR REPLACE TEMP TABLE ${table} AS`, ctes, withNumberedColumns(rows, count)];
  return withParameters(lines.filter(Boolean).join('\n'), script, query, values);
}

function describeColumns(columns: ResultColumn[]): string {
  const each = ({ name, type = '', mode, fields }: ResultColumn): string =>
    `${name} ${mode === 'REPEATED' ? 'ARRAY of ' : ''}${fields?.length ? describeColumns(fields) : type}`;
  return `(${columns.map(each).join(', ')})`;
}
