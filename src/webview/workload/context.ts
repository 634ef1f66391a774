import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { WorkloadMessage } from '../../protocol/panel';
import type { QueryGroup, WorkloadReport } from '../../workload/report';

/** What every part of the report may need. */
export interface Workload {
  report: WorkloadReport;
  /** The listed groups by key. Other keys belong to groups that the report does not list. */
  groups: Map<string, QueryGroup>;
  openGroup: (key: string) => void;
  /** Sends a request to the extension. Undefined outside the editor. */
  ask?: (message: WorkloadMessage) => void;
}

export const WorkloadContext = createContext<Workload | undefined>(undefined);

export function useWorkload(): Workload {
  const workload = useContext(WorkloadContext);
  if (!workload) throw new Error('A part of the workload report was drawn outside it.');
  return workload;
}
