import { memoized } from '../../format/collections';
import { HOURS } from '../../semantics/constants';
import { INGESTION_TIME } from '../../semantics/filters/pruning';
import type { Semantics } from '../../semantics/semantics';
import { isTarget } from '../../semantics/targets';
import { hasFirstDay } from './day-range';
import { widened } from './days';
import { keysOf, partitionedReadsOf, testsOfColumn, type PartitionedRead } from './hidden-filters';
import { ANY_TIME, isRowDay, rowDaysOf, type RowDays } from './row-time';

/** A partitioned table that is filtered by a time of its rows, but not by the one that it is partitioned on. */
export type OtherTimeFilter = PartitionedRead & RowDays;

export const otherTimeFiltersOf = memoized((semantics: Semantics): OtherTimeFilter[] =>
  partitionedReadsOf(semantics).flatMap((read) => {
    const { unit = 'DAY' } = read.input.metadata?.partitioning ?? {};
    const tests = testsOfColumn(semantics, read.input, (key) => keysOf(read).includes(key));
    if (unit === 'RANGE' || tests?.length !== 0 || isTarget(read.input)) return [];
    // Ingestion time is truncated to its partition, and a row can be loaded any time after its own timestamp.
    const isIngestion = INGESTION_TIME.includes(read.column);
    const marginDays = 1 + (isIngestion && /MONTH|YEAR/.test(unit) ? Math.ceil((HOURS[unit] ?? 0) / 24) : 0);
    const days = rowDaysOf(
      semantics,
      read.input,
      (_, day, end) => (isIngestion && end === 'high' ? undefined : widened(day, end, marginDays)),
      // The column that an incremental model filters on is probably the rows' own time, whatever its name.
      semantics.context.model === 'incremental' && isRowDay(read.column) ? [ANY_TIME] : [],
    );
    return days?.ranges.some(({ range }) => hasFirstDay(range)) ? { ...read, ...days } : [];
  }),
);
