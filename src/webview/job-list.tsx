import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { counted, formatBytes, formatDollars, formatDuration } from '../format/figures';
import { qualifierOf } from '../format/prices';
import type { JobReport } from '../jobs/report';
import type { Choices } from './host';
import { SortableTable, type Column } from './table';

const COLUMNS: Column<JobReport>[] = [
  { title: 'Slot time', value: ({ totals }) => totals.slotMs, format: formatDuration },
  { title: 'Time', value: ({ totals }) => totals.elapsedMs, format: formatDuration },
  { title: 'Billed', value: ({ totals }) => totals.bytesBilled, format: formatBytes },
  {
    title: 'Cost',
    value: ({ totals }) => totals.cost?.dollars,
    format: formatDollars,
    prefix: ({ totals }) => qualifierOf(totals.cost?.accuracy),
  },
  { title: 'Spilled', value: ({ totals }) => totals.spilledBytes, format: formatBytes },
];

export function JobList({ jobs, onOpen }: { jobs: JobReport[]; onOpen: (index: number) => void }): JSX.Element {
  const [sort, setSort] = useState<Choices['sort']>();
  const nameOf = ({ id, findings, state, statementType, type }: JobReport): JSX.Element => (
    <>
      <span title={id}>{id ?? 'A job without an id'}</span>
      <small>{[statementType ?? type, state, findings[0]?.title].filter(Boolean).join(' · ')}</small>
    </>
  );
  return (
    <div class="job-list">
      <h1>{counted(jobs.length, 'job')}</h1>
      <SortableTable
        rows={jobs}
        title="Job"
        nameOf={nameOf}
        columns={COLUMNS}
        sort={sort}
        onSort={setSort}
        onPick={(job) => {
          onOpen(jobs.indexOf(job));
        }}
      />
    </div>
  );
}
