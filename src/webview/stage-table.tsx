import type { JSX } from 'preact';
import { formatBytes, formatCount, formatDuration } from '../format/figures';
import { elapsedOf } from '../jobs/job';
import type { ReportedStage } from '../jobs/report';
import type { Choices } from './host';
import type { Selection } from './job';
import { Section, useLimit } from './parts';
import { SortableTable, type Column } from './table';

const COLUMNS: Column<ReportedStage>[] = [
  { title: 'Slot time', value: ({ slotMs }) => slotMs, format: formatDuration },
  { title: 'Time', value: elapsedOf, format: formatDuration },
  { title: 'Spilled', value: ({ spilledBytes }) => spilledBytes, format: formatBytes },
  { title: 'Rows in', value: ({ rowsRead }) => rowsRead, format: formatCount },
  { title: 'Rows out', value: ({ rowsWritten }) => rowsWritten, format: formatCount },
  { title: 'Shuffled', value: ({ shuffledBytes }) => shuffledBytes, format: formatBytes },
  { title: 'Slowest worker', value: ({ phases }) => phases.compute.maxMs, format: formatDuration },
];

interface Props {
  stages: ReportedStage[];
  selection: Selection;
  sort: Choices['sort'];
  onSort: (sort: Choices['sort']) => void;
}

export function StageTable({ stages, selection, sort, onSort }: Props): JSX.Element {
  const [limit, more] = useLimit(stages.length);
  return (
    <Section title="All stages" name="stage-table">
      <SortableTable
        rows={stages}
        limit={limit}
        title="Stage"
        nameOf={({ name }) => name}
        columns={COLUMNS}
        sort={sort}
        onSort={onSort}
        isSelected={({ id }) => id === selection.stage}
        onPick={({ id }) => {
          selection.select(id);
        }}
      />
      {more}
    </Section>
  );
}
