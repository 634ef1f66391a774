import { sum, sumOf } from '../../format/collections';
import { capitalized, formatDuration, listed } from '../../format/figures';
import { accuracyOfSum, formatPriced, qualifierOf, type Accuracy } from '../../format/prices';
import { accuracyOf, bytesOf, trainsModel } from '../../jobs/cost';
import type { Job } from '../../jobs/job';
import { firstFrom, type Range } from '../../syntax/range';
import { tablesOf, tokensIn, type Script } from '../../semantics/script';
import { queryParameter, type ParameterValues, type QueryParameter } from '../../format/parameter-values';
import { DRIVE_REFUSAL } from '../problems';
import type { DryRunRequest, Planned } from './request';

export interface Figure {
  kind: 'figure';
  /** Undefined if BigQuery does not know. */
  bytes?: number;
  /** The part of `bytes` that trains a model, at a higher price. */
  modelBytes?: number;
  accuracy: Accuracy;
  tables: string[];
  location?: string;
  columnCount?: number;
  note?: string;
  /** A warning that must be shown wherever the figure is shown. */
  caveat?: string;
  /** Present if the figure is no longer fresh. */
  ageMs?: number;
}

export type Amount = Pick<Figure, 'bytes' | 'modelBytes' | 'accuracy'>;

export interface Skipped {
  kind: 'skipped';
  reason: string;
  missingParameters?: string[];
}

export type Estimate = Figure | Skipped | { kind: 'error'; message: string; range: Range };

export type Estimated = Planned & { estimate: Estimate };

/** SQL and its parameters, ready to send to BigQuery. */
export interface ApiQuery {
  sql: string;
  parameters: QueryParameter[];
}

/** A column of a query's result, as the API describes it. */
export interface ResultColumn {
  name: string;
  type?: string;
  mode?: string;
  fields?: ResultColumn[];
}

/** A dry run's job, or the error with which BigQuery rejected the SQL. */
export type Reply = { job: Job; columns?: ResultColumn[]; rejection?: undefined } | { rejection: string };

const POSITION = /\s*(?:at \[|\[at )(\d+):(\d+)\](?![^]*\[(?:at )?\d+:\d+\])/;

/** Returns the query to send for a statement, or the reason that there is none. */
export function apiQueryFor(planned: Planned, values: ParameterValues): ApiQuery | Skipped {
  const { request } = planned;
  return request ? apiQueryOf(request.sql.text, request.parameters, values) : { kind: 'skipped', reason: planned.reason };
}

export function apiQueryOf(sql: string, parameters: string[], values: ParameterValues): ApiQuery | Skipped {
  const missingParameters = parameters.filter((name) => !Object.hasOwn(values, name));
  if (missingParameters.length > 0)
    return { kind: 'skipped', reason: `no value for ${listed(missingParameters.map((name) => `@${name}`))}`, missingParameters };
  return { sql, parameters: parameters.map((name) => queryParameter(name, values[name] ?? '')) };
}

export function estimateFrom(script: Script, planned: Planned, reply: Reply): Estimate {
  const { request } = planned;
  if (!request) return { kind: 'skipped', reason: planned.reason };
  if (reply.rejection === undefined) return figureOf(reply.job, planned, request);
  const message = reply.rejection.replace(/^Query error: /, '').replace(POSITION, '');
  if (DRIVE_REFUSAL.test(message)) return { kind: 'skipped', reason: message };
  if (request.dependsOnEarlier && !message.startsWith('Syntax error'))
    return { kind: 'skipped', reason: `it may need the statements before it to run first. BigQuery says: ${message}` };
  const [, line, column] = POSITION.exec(reply.rejection) ?? [];
  // The position in a view's error is one in the view's own text.
  const isOurs = line !== undefined && !/^(Within|failed to parse view)|; failed to parse view/i.test(message);
  return {
    kind: 'error',
    message,
    range: isOurs
      ? wordAt(script, planned, request.sql.sourceOf(Number(line), Number(column)))
      : placeNamedIn(script, planned, message),
  };
}

function figureOf(job: Job, { unit }: Planned, request: DryRunRequest): Figure {
  const { tables, location, columnCount, statementType } = job;
  const isModel = trainsModel({ statementType, sql: request.sql.text });
  // A dry run cannot measure a model that is trained outside BigQuery.
  const bytes = isModel && job.bytesProcessed === 0 ? undefined : bytesOf(job, 'bytesProcessed');
  const figure: Figure = {
    kind: 'figure',
    bytes,
    ...(isModel && { modelBytes: bytes }),
    accuracy: accuracyOf(job),
    tables,
    location,
    columnCount,
  };
  if (request.hasUnknownVariable)
    return {
      ...figure,
      accuracy: 'about',
      note: 'A variable gets its value only when the script runs, so a dry run cannot use it for partition pruning.',
    };
  if (request.readsFilledTable)
    return {
      ...figure,
      accuracy: 'about',
      note: "An earlier statement writes to a table that this statement reads, and a dry run uses the table's current size.",
    };
  if (statementType === 'SCRIPT' && unit.statement.kind !== 'query-statement')
    return {
      ...figure,
      accuracy: 'at least',
      note: 'BigQuery treats this statement as a script, and a dry run covers only part of a script.',
    };
  return figure;
}

/** BigQuery reports only where an error starts. An error at the end of the statement is placed on its last token. */
function wordAt({ tokens }: Script, { unit: { statement } }: Planned, offset: number): Range {
  const index = firstFrom(tokens, offset + 1, ({ start }) => start) - 1;
  const token = tokens[offset === statement.end && tokens[index]?.start === offset ? index - 1 : index];
  const { start, end } = token ?? statement;
  return { start: offset < end ? Math.max(start, offset) : start, end };
}

/** An error with no position tends to name a table or its dataset. */
function placeNamedIn(script: Script, { unit }: Planned, message: string): Range {
  const words = new Set(message.split(/[^\w*-]+/));
  const { statement } = unit;
  const names = [...tablesOf(unit).map(({ name }) => name), ...(statement.kind === 'insert' ? [statement.target] : [])];
  const named = [-1, -2].flatMap((part) => names.filter(({ parts }) => words.has(parts.at(part) ?? '.')));
  const { start, end } = named[0] ?? tokensIn(script, statement)[0] ?? statement;
  return { start, end };
}

/** Such as "at most 12 GiB ($0.07)". */
export function figureLabel({ bytes, modelBytes, accuracy }: Amount, pricePerTiB: number): string {
  if (bytes === undefined) return 'size and cost unknown';
  return qualifierOf(accuracy) + formatPriced(bytes, pricePerTiB, modelBytes);
}

/** What follows a figure, such as ", 25 min ago". */
export function ageLabel({ ageMs }: Figure): string {
  return ageMs === undefined ? '' : `, ${formatDuration(ageMs - (ageMs % 60_000))} ago`;
}

export function labelOf(estimate: Estimate, isRepeated: boolean, pricePerTiB: number): string {
  if (estimate.kind === 'error') return `BigQuery rejects it: ${estimate.message}`;
  if (estimate.kind === 'skipped') return `Not estimated: ${estimate.reason}`;
  return (
    capitalized(figureLabel(estimate, pricePerTiB)) +
    (isRepeated ? ' for each pass of the loop' : '') +
    ageLabel(estimate) +
    (estimate.caveat ? `. ${estimate.caveat}` : '')
  );
}

export function totalOf(parts: Estimated[]): Amount {
  const figures = parts.flatMap(({ estimate }) => (estimate.kind === 'figure' && estimate.bytes !== undefined ? estimate : []));
  const isPartial = figures.length < parts.length || parts.some(({ isRepeated }) => isRepeated);
  const modelBytes = sumOf(figures.map((figure) => figure.modelBytes));
  return {
    bytes: figures.length === 0 && parts.length > 0 ? undefined : sum(figures.map(({ bytes = 0 }) => bytes)),
    ...(modelBytes && { modelBytes }),
    accuracy: accuracyOfSum([...figures.map(({ accuracy }) => accuracy), isPartial ? 'at least' : 'exactly']),
  };
}
