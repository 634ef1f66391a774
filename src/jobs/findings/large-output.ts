import { formatBytes, formatCount } from '../../format/figures';
import { isCostly, type Check } from './finding';

const MANY_ROWS = 10_000_000;
const MANY_BYTES = 1024 ** 3;

/** A large result is the point of a job that writes a table, so there it is only a note, and only where it is expensive. */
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
      title: `The result has ${formatCount(rowsWritten)} rows`,
      message: `${stage.name} wrote ${formatCount(rowsWritten)} rows${shuffledBytes > 0 ? ` (${formatBytes(shuffledBytes)})` : ''}${isStored ? ' to its table' : ' as a query result'}.`,
      nextStep: isStored
        ? 'Write only the partitions that changed, and only the columns that are used.'
        : 'Filter or aggregate to what a reader needs, or write the rows to a table.',
      magnitude: rowsWritten,
      stages: [stage],
    },
  ];
};
