import type { Insight, Job, Stage } from '../job';
import type { SavedInsights, SavedJob, SavedStage } from './schema';

export function jobFrom(saved: SavedJob): Job {
  const { configuration, statistics } = saved;
  const query = statistics?.query;
  const error = errorOf(saved);
  const destination = configuration?.query?.destinationTable;
  const isDryRun = configuration?.dryRun === true;
  const [frame] = statistics?.scriptStatistics?.stackFrames ?? [];
  const biEngine = query?.biEngineStatistics;
  const biEngineMode = [biEngine?.accelerationMode, biEngine?.biEngineMode].find((mode) => mode && !mode.endsWith('UNSPECIFIED'));
  // On-demand jobs name a stand-in reservation.
  const reservation = [statistics?.reservationId, statistics?.reservationUsage[0]?.name].find(
    (name) => name && !/^(unreserved|default-pipeline)$/.test(name),
  );
  const state = stateOf(saved, error);
  // A 0 is not yet a count, or may hide one: a job that was stopped can be billed, and so are a failed script's earlier statements.
  const isUnsettled =
    state === 'pending' || state === 'running' || error?.reason === 'stopped' || (error && query?.statementType === 'SCRIPT');
  const settled = (bytes: number | undefined): number | undefined => (bytes === 0 && isUnsettled ? undefined : bytes);
  return {
    id: saved.jobReference?.jobId,
    project: saved.jobReference?.projectId,
    location: saved.jobReference?.location,
    sessionId: statistics?.sessionInfo?.sessionId,
    type: typeOf(saved),
    state,
    isDryRun,
    // A dry run may claim a cache hit beside the bytes that it would read.
    isCacheHit: query?.cacheHit === true && !isDryRun,
    sql: configuration?.query?.query ?? frame?.text,
    statementType: query?.statementType,
    // A result with no destination goes to a hidden dataset, whose name starts with an underscore.
    destination: /^[^_]/.test(destination?.split('.').at(-2) ?? '_') ? destination : undefined,
    error,
    createdMs: statistics?.creationTime,
    startMs: statistics?.startTime,
    endMs: statistics?.endTime,
    slotMs: statistics?.totalSlotMs ?? query?.totalSlotMs,
    bytesProcessed: settled(query?.totalBytesProcessed ?? statistics?.totalBytesProcessed),
    accuracy: query?.totalBytesProcessedAccuracy,
    bytesBilled: isDryRun ? undefined : settled(query?.totalBytesBilled),
    columnCount: query?.schema?.fields.length,
    reservation,
    tables: query?.referencedTables ?? [],
    stages: query?.queryPlan.map(stageFrom) ?? [],
    timeline: (query?.timeline ?? []).flatMap(({ elapsedMs, totalSlotMs, estimatedRunnableUnits }) =>
      elapsedMs === undefined ? [] : { elapsedMs, totalSlotMs, runnableUnits: estimatedRunnableUnits },
    ),
    insights: query?.performanceInsights ? insightsFrom(query.performanceInsights) : [],
    resourceWarning: query?.queryInfo?.resourceWarning,
    biEngine: biEngine && biEngineMode ? { mode: biEngineMode, reasons: biEngine.biEngineReasons } : undefined,
    materializedViews: (query?.materializedViewStatistics?.materializedView ?? []).map((view) => ({
      table: view.tableReference ?? 'A materialized view',
      isChosen: view.chosen,
      bytesSaved: view.estimatedBytesSaved,
      rejectedReason: view.rejectedReason,
    })),
    parentId: statistics?.parentJobId,
    frame: frame && { line: frame.startLine, column: frame.startColumn, procedure: frame.procedureId, text: frame.text },
    childCount: statistics?.numChildJobs,
    children: [],
  };
}

/** An export can give an error whose fields are all NULL, which is none. */
function errorOf({ status, errorResult }: SavedJob): Job['error'] {
  const { reason, message } = status?.errorResult ?? errorResult ?? {};
  return (reason ?? message) ? { reason, message: message ?? reason ?? '' } : undefined;
}

function typeOf({ configuration, statistics }: SavedJob): string {
  const other = (['copy', 'load', 'extract'] as const).find((type) => configuration?.[type]);
  const isQuery = configuration?.query !== undefined || statistics?.query !== undefined;
  return other?.toUpperCase() ?? (isQuery ? 'QUERY' : (configuration?.jobType ?? 'UNKNOWN'));
}

/** A job that ran out of time is reported as stopped, like one that a person cancelled. */
function stateOf(saved: SavedJob, error: Job['error']): Job['state'] {
  if (error) return error.reason === 'stopped' && !/timed? ?out/i.test(error.message) ? 'cancelled' : 'failed';
  const state = saved.status?.state ?? saved.state;
  return (['pending', 'running', 'done'] as const).find((known) => known === state?.toLowerCase());
}

function stageFrom(saved: SavedStage, index: number): Stage {
  // The API may leave out an id of 0. The name holds it too, in hexadecimal.
  const inName = /^S([\dA-F]+):/.exec(saved.name ?? '')?.[1];
  const id = saved.id ?? (inName ? parseInt(inName, 16) : index);
  return {
    id,
    name: saved.name ?? `Stage ${id}`,
    inputs: saved.inputStages.flatMap((input) => input ?? []),
    status: saved.status,
    startMs: saved.startMs,
    endMs: saved.endMs,
    slotMs: saved.slotMs,
    rowsRead: saved.recordsRead,
    rowsWritten: saved.recordsWritten,
    shuffledBytes: saved.shuffleOutputBytes,
    spilledBytes: saved.shuffleOutputBytesSpilled,
    workers: saved.parallelInputs,
    isOnBiEngine: saved.computeMode === 'BI_ENGINE',
    phases: {
      wait: { meanMs: saved.waitMsAvg, maxMs: saved.waitMsMax },
      read: { meanMs: saved.readMsAvg, maxMs: saved.readMsMax },
      compute: { meanMs: saved.computeMsAvg, maxMs: saved.computeMsMax },
      write: { meanMs: saved.writeMsAvg, maxMs: saved.writeMsMax },
    },
    steps: saved.steps.map(({ kind, substeps }) => ({ kind: kind ?? 'STEP', lines: substeps })),
  };
}

/** An insight with no stage id is of stage 0. */
function insightsFrom(saved: SavedInsights): Insight[] {
  const nothing = { slotContention: false, insufficientShuffleQuota: false, partitionSkew: false, joins: [] };
  return [
    ...saved.stagePerformanceStandaloneInsights.map(
      ({ stageId = 0, slotContention, insufficientShuffleQuota, partitionSkew, highCardinalityJoins }) => ({
        stageId,
        slotContention,
        insufficientShuffleQuota,
        partitionSkew: (partitionSkew?.skewSources.length ?? 0) > 0,
        joins: highCardinalityJoins,
      }),
    ),
    ...saved.stagePerformanceChangeInsights.map(({ stageId = 0, inputDataChange }) => ({
      ...nothing,
      stageId,
      inputGrowthPercent: inputDataChange?.recordsReadDiffPercentage,
    })),
  ];
}
