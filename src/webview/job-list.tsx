import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { counted, formatBytes, formatDollars, formatDuration } from '../format/figures';
import { totalOfJobs } from '../format/job-total';
import { qualifierOf } from '../format/prices';
import type { JobReport } from '../jobs/report';
import type { Choices } from './host';
import { useLimit } from './parts';
import { SortableTable, type Column } from './table';

const COLUMNS: Column<JobReport>[] = [
  {
    title: 'Cost',
    value: ({ totals }) => totals.cost?.dollars,
    format: formatDollars,
    prefix: ({ totals }) => qualifierOf(totals.cost?.accuracy),
  },
  { title: 'Slot time', value: ({ totals }) => totals.slotMs, format: formatDuration },
  { title: 'Time', value: ({ totals }) => totals.elapsedMs, format: formatDuration },
  { title: 'Billed', value: ({ totals }) => totals.bytesBilled, format: formatBytes },
  { title: 'Spilled', value: ({ totals }) => totals.spilledBytes, format: formatBytes },
];

interface Props {
  jobs: JobReport[];
  /** The job that the user has come back from. */
  visited?: JobReport;
  sort: Choices['sort'];
  onSort: (sort: Choices['sort']) => void;
  onOpen: (index: number) => void;
}

export function JobList({ jobs, visited, sort, onSort, onOpen }: Props): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const [limit, more] = useLimit(jobs.length);
  useLayoutEffect(() => {
    const row = list.current?.querySelector<HTMLElement>('tr.selected button');
    row?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: 'center' });
  }, []);
  const nameOf = ({ id, findings, state, statementType, type }: JobReport): JSX.Element => (
    <>
      <span title={id}>{id ?? 'A job without an id'}</span>
      <small>{[statementType ?? type, state, findings[0]?.title].filter(Boolean).join(' · ')}</small>
    </>
  );
  return (
    <div class="job-list" ref={list}>
      <h1>{counted(jobs.length, 'job')}</h1>
      <p class="total">{totalOfJobs(jobs)}</p>
      <SortableTable
        rows={jobs}
        limit={limit}
        title="Job"
        nameOf={nameOf}
        columns={COLUMNS}
        sort={sort}
        onSort={onSort}
        isSelected={(job) => job === visited}
        onPick={(job) => {
          onOpen(jobs.indexOf(job));
        }}
      />
      {more}
    </div>
  );
}
