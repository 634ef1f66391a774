import { formatBytes, formatRows } from '../../format/figures';
import type { Job, Stage } from '../job';
import { hasStep } from '../steps';
import { isCostly, type Check } from './finding';

const MANY_ROWS = 10_000_000;
const MANY_BYTES = 1024 ** 3;

/** A job that writes a table is expected to have a large result. It gets only an info, and only if writing is expensive. */
export const largeOutput: Check = ({ graph }) => {
  const { job } = graph;
  const stage = graph.stages.findLast(({ name }) => name.includes(': Output'));
  const { rowsWritten = 0, shuffledBytes = 0 } = stage ?? {};
  if (!stage || (rowsWritten < MANY_ROWS && shuffledBytes < MANY_BYTES)) return [];
  const isStored = job.destination !== undefined || (job.statementType ?? 'SELECT') !== 'SELECT';
  if (isStored && !isCostly(graph, stage, 0.3)) return [];
  return [
    {
      rule: 'large-output',
      severity: isStored || !isCostly(graph, stage) ? 'info' : 'warning',
      title: `The result has ${formatRows(rowsWritten)}`,
      message: `${stage.name} wrote ${formatRows(rowsWritten)}${shuffledBytes > 0 ? ` (${formatBytes(shuffledBytes)})` : ''}${job.statementType === 'EXPORT_DATA' ? ' to files' : isStored ? ' to its table' : ' as a query result'}.`,
      nextStep: isStored ? storedAdvice(job) : resultAdvice(stage),
      magnitude: rowsWritten,
      stages: [stage],
    },
  ];
};

function storedAdvice({ statementType = '' }: Job): string {
  if (statementType === 'EXPORT_DATA') return 'Export only the rows and the columns that are used.';
  return /^(INSERT|MERGE|UPDATE|DELETE)$/.test(statementType)
    ? 'Check that the statement writes only rows that are new or have changed.'
    : 'Write only the columns that are used. If the table is rebuilt often, replace only the partitions that changed.';
}

function resultAdvice(stage: Stage): string {
  const reduce = hasStep(stage, 'LIMIT')
    ? 'Lower the LIMIT'
    : hasStep(stage, 'AGGREGATE')
      ? 'Filter, or group by fewer columns'
      : 'Filter or aggregate the result';
  return `${reduce}, or write the rows to a table.`;
}
