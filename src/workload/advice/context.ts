import type { Catalog } from '../../catalog/metadata';
import type { QueryGroup, TableAdvice, WorkloadReport } from '../report';
import type { ParsedGroup } from './reads';
import type { Usage } from './usage';

const LEAST_DOLLARS = 1;
const LEAST_SHARE = 0.001;

export interface Context {
  report: WorkloadReport;
  catalog: Catalog;
  parsed: ParsedGroup[];
  usage: Usage;
}

/** A piece of advice, before its groups are added up. */
export type Advice = Omit<TableAdvice, 'groups' | 'spend'> & { groups: QueryGroup[] };

/** Whether this cost is large enough to justify changing a table. */
export function isWorthwhile(dollars: number, { report }: Context): boolean {
  return dollars >= Math.max(LEAST_DOLLARS, (report.totals.dollars ?? 0) * LEAST_SHARE);
}
