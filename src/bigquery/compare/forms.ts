import { InputError } from '../../format/input-error';
import type { ParameterValues } from '../../format/parameter-values';
import { tokensIn, type Script, type Unit } from '../../semantics/script';
import { contains, textOf } from '../../syntax/range';
import type { Query } from '../../syntax/tree';
import { findAll } from '../../syntax/walk';
import { Definitions } from '../dry-run/definitions';
import { estimateFrom, apiQueryFor, type Estimated, type ResultColumn } from '../dry-run/estimate';
import { planDryRun } from '../dry-run/request';
import type { DryRuns } from '../dry-runs';

/** The query that contains a join, before or after the rewrite. Only this query runs, not the statement around it. */
export interface Form {
  definitions: Definitions;
  unit: Unit;
  query: Query;
}

export interface Forms {
  original: Form;
  rewrite: Form;
  /** What the user should know about how the two queries were obtained. */
  notes: string[];
}

export type EstimatedForm = Estimated & { columns?: ResultColumn[] };

/** Returns the outermost query around an offset, before and after the rewrite. Throws an `InputError` if it cannot run alone. */
export function formsOf(before: Script, after: Script, offset: number, notes: string[] = []): Forms {
  const site = { start: offset, end: offset };
  const index = before.units.findLastIndex(({ statement }) => contains(statement, site));
  const [unit, rewritten] = [before.units[index], after.units[index]];
  const position = queriesOf(unit).findIndex((query) => contains(query, site));
  const [query, rewrittenQuery] = [queriesOf(unit)[position], queriesOf(rewritten)[position]];
  if (!unit || !query)
    throw new InputError('This join is part of the `UPDATE` or `MERGE` itself, so it cannot run without changing the table.');
  if (!rewritten || !rewrittenQuery || wordsAround(before, query) !== wordsAround(after, rewrittenQuery))
    throw new InputError(
      'The rewrite changes more than one query, so it cannot be compared with the original as a single query.',
    );
  if (unit.statement.kind === 'create-function' && unit.statement.parameters.length > 0)
    throw new InputError("This query is a function's body, and cannot run without the arguments of a call.");
  const isCorrelated = [...unit.resolution.uses.values()].some(
    ({ path, owner }) => contains(query, path) && owner.certain && owner.inputs.some(({ node }) => !contains(query, node)),
  );
  if (isCorrelated) throw new InputError('This subquery reads the rows that its statement changes, so it cannot run alone.');
  return {
    original: { definitions: new Definitions(before), unit, query },
    rewrite: { definitions: new Definitions(after), unit: rewritten, query: rewrittenQuery },
    notes,
  };
}

function queriesOf(unit: Unit | undefined): Query[] {
  return unit ? findAll(unit.statement, 'query', ({ kind }) => kind !== 'query' && kind !== 'body') : [];
}

function wordsAround(script: Script, { start, end }: Query): string {
  const tokens = [...tokensIn(script, { start: 0, end: start }), ...tokensIn(script, { start: end, end: script.text.length })];
  return tokens.map((token) => textOf(script.text, token)).join(' ');
}

/** Dry-runs the original and the rewrite. */
export function estimateForms(
  dryRuns: DryRuns,
  { original, rewrite }: Forms,
  values: ParameterValues,
  signal: AbortSignal,
): Promise<[EstimatedForm, EstimatedForm]> {
  const estimate = async ({ definitions, unit, query }: Form): Promise<EstimatedForm> => {
    const planned = planDryRun(definitions, unit, true, query);
    const apiQuery = apiQueryFor(planned, values);
    if ('kind' in apiQuery) return { ...planned, estimate: apiQuery };
    const reply = await dryRuns.ask(apiQuery, signal);
    const columns = reply.rejection === undefined ? reply.columns : undefined;
    return { ...planned, estimate: estimateFrom(definitions.script, planned, reply), columns };
  };
  return Promise.all([estimate(original), estimate(rewrite)]);
}
