import * as z from 'zod/mini';
import { optionalNumber as number } from '../../format/json';

/** The fields of a job, by their names in the REST API. An INFORMATION_SCHEMA row is brought to this form first. */

const list = <Schema extends z.ZodMiniType>(schema: Schema): z.ZodMiniDefault<z.ZodMiniArray<Schema>> =>
  z._default(z.array(schema), []);
const text = z.optional(z.string());
const flag = z.pipe(
  z.optional(z.unknown()),
  z.transform((value) => value === true || value === 'true'),
);
const time = z.pipe(z.optional(z.union([z.string(), z.number(), z.object({ value: z.string() })])), z.transform(epochMs));
const table = z.pipe(
  z.object({ projectId: text, datasetId: text, tableId: text }),
  z.transform(({ projectId, datasetId, tableId }) => [projectId, datasetId, tableId].filter(Boolean).join('.')),
);
const error = z.optional(z.object({ reason: text, message: text }));

const stage = z.object({
  id: number,
  name: text,
  inputStages: list(number),
  status: text,
  startMs: number,
  endMs: number,
  slotMs: number,
  recordsRead: number,
  recordsWritten: number,
  shuffleOutputBytes: number,
  shuffleOutputBytesSpilled: number,
  parallelInputs: number,
  computeMode: text,
  waitMsAvg: number,
  waitMsMax: number,
  readMsAvg: number,
  readMsMax: number,
  computeMsAvg: number,
  computeMsMax: number,
  writeMsAvg: number,
  writeMsMax: number,
  steps: list(z.object({ kind: text, substeps: list(z.string()) })),
});

const insights = z.object({
  stagePerformanceStandaloneInsights: list(
    z.object({
      stageId: number,
      slotContention: flag,
      insufficientShuffleQuota: flag,
      highCardinalityJoins: list(z.object({ leftRows: number, rightRows: number, outputRows: number })),
      partitionSkew: z.optional(z.object({ skewSources: list(z.unknown()) })),
    }),
  ),
  stagePerformanceChangeInsights: list(
    z.object({ stageId: number, inputDataChange: z.optional(z.object({ recordsReadDiffPercentage: number })) }),
  ),
});

const queryStatistics = z.object({
  statementType: text,
  cacheHit: flag,
  totalBytesProcessed: number,
  totalBytesProcessedAccuracy: text,
  totalBytesBilled: number,
  totalSlotMs: number,
  referencedTables: list(table),
  schema: z.optional(z.object({ fields: list(z.unknown()) })),
  queryPlan: list(stage),
  timeline: list(z.object({ elapsedMs: number, totalSlotMs: number, estimatedRunnableUnits: number })),
  queryInfo: z.optional(z.object({ resourceWarning: text })),
  performanceInsights: z.optional(insights),
  biEngineStatistics: z.optional(
    z.object({ biEngineMode: text, accelerationMode: text, biEngineReasons: list(z.object({ code: text, message: text })) }),
  ),
  materializedViewStatistics: z.optional(
    z.object({
      materializedView: list(
        z.object({ tableReference: z.optional(table), chosen: flag, estimatedBytesSaved: number, rejectedReason: text }),
      ),
    }),
  ),
});

export const savedJob = z.object({
  jobReference: z.optional(z.object({ jobId: text, projectId: text, location: text })),
  state: text,
  errorResult: error,
  status: z.optional(z.object({ state: text, errorResult: error })),
  configuration: z.optional(
    z.object({
      jobType: text,
      dryRun: flag,
      query: z.optional(z.object({ query: text, destinationTable: z.catch(z.optional(table), undefined) })),
      copy: z.optional(z.unknown()),
      load: z.optional(z.unknown()),
      extract: z.optional(z.unknown()),
    }),
  ),
  statistics: z.optional(
    z.object({
      creationTime: time,
      startTime: time,
      endTime: time,
      totalSlotMs: number,
      totalBytesProcessed: number,
      reservationId: text,
      reservationUsage: list(z.object({ name: text })),
      parentJobId: text,
      sessionInfo: z.optional(z.object({ sessionId: text })),
      numChildJobs: number,
      scriptStatistics: z.optional(
        z.object({ stackFrames: list(z.object({ startLine: number, startColumn: number, procedureId: text, text })) }),
      ),
      query: z.optional(queryStatistics),
    }),
  ),
});

export type SavedJob = z.output<typeof savedJob>;
export type SavedStage = z.output<typeof stage>;
export type SavedInsights = z.output<typeof insights>;

/** The API gives milliseconds. Exports give seconds, microseconds, or a date in UTC that may not say so. */
function epochMs(saved: string | number | { value: string } | undefined): number | undefined {
  const written = String(typeof saved === 'object' ? saved.value : (saved ?? '')).trim();
  const count = Number(written);
  if (written !== '' && Number.isFinite(count)) return count < 1e11 ? count * 1000 : count < 1e14 ? count : count / 1000;
  const iso = written
    .replace(/ ?UTC$/, '')
    .replace(' ', 'T')
    .replace(/(:\d\d(?:\.\d+)?[+-]\d\d)$/, '$1:00');
  const parsed = Date.parse(/(Z|[+-]\d\d:\d\d)$/.test(iso) ? iso : `${iso}Z`);
  return Number.isNaN(parsed) ? undefined : parsed;
}
