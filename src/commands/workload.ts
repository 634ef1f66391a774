import { existsSync } from 'node:fs';
import { withoutKeys } from '../format/collections';
import { InputError } from '../format/input-error';
import type { Spend, WorkloadReport } from '../workload/report';

/** A mistyped folder is found before the jobs are read, which can take minutes. */
export function requireFolders(folders: string[]): void {
  const missing = folders.find((folder) => !existsSync(folder));
  if (missing !== undefined) throw new InputError(`Cannot read ${missing}: no such file or directory.`);
}

/** Includes the documented keys even if their values are unknown, and leaves out what only the HTML page needs. */
export function workloadAsJson(report: WorkloadReport): { totals: object; groups: object[] } {
  const figuresOf = ({ bytesBilled, slotMs, dollars }: Spend): Spend => ({ bytesBilled, slotMs, dollars });
  const { totals, groups, ...rest } = report;
  return {
    totals: { ...totals, ...figuresOf(totals) },
    groups: groups.map((group) => {
      const { sql, file, line, worstRun } = group;
      return {
        ...withoutKeys(group, 'trend'),
        ...figuresOf(group),
        sql,
        file,
        line,
        worstRun: worstRun && withoutKeys(worstRun, 'plan'),
      };
    }),
    ...rest,
  };
}
