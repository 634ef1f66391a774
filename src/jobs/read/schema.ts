import * as z from 'zod/mini';
import { optionalNumber as number } from '../../format/json';
import { tableOf } from './values';

/** A job's plan and other details, with their REST API names. An INFORMATION_SCHEMA row is converted to this form first. */

const list = <Schema extends z.ZodMiniType>(schema: Schema): z.ZodMiniDefault<z.ZodMiniArray<Schema>> =>
  z._default(z.array(schema), []);
const text = z.optional(z.string());
const flag = z.pipe(
  z.optional(z.unknown()),
  z.transform((value) => value === true || value === 'true'),
);
const table = z.pipe(z.optional(z.unknown()), z.transform(tableOf));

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
  totalBytesProcessedAccuracy: text,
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
        z.object({ tableReference: table, chosen: flag, estimatedBytesSaved: number, rejectedReason: text }),
      ),
    }),
  ),
});

export const savedStatistics = z.object({
  sessionInfo: z.optional(z.object({ sessionId: text })),
  scriptStatistics: z.optional(
    z.object({ stackFrames: list(z.object({ startLine: number, startColumn: number, procedureId: text, text })) }),
  ),
  query: z.optional(queryStatistics),
});

export type SavedStage = z.output<typeof stage>;
export type SavedInsights = z.output<typeof insights>;
