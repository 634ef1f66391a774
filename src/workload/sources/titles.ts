import { addTo, maxOf } from '../../format/collections';
import { formatDay } from '../../format/dates';
import type { QueryGroup, WorkloadReport } from '../report';

/**
 * Makes titles fit a chart's legend. A file name replaces the start of the SQL, and the old version of an edited query gets a
 * date.
 */
export function withShortTitles(report: WorkloadReport): WorkloadReport {
  const groupsByName = new Map<string, QueryGroup[]>();
  for (const group of report.groups) addTo(groupsByName, nameOf(group), group);
  const titles = new Map<string, string>();
  for (const [name, groups] of groupsByName) {
    const newestMs = maxOf(groups.map(({ firstMs }) => firstMs)) ?? -Infinity;
    const hasSeveralLines = new Set(groups.map(({ line }) => line)).size > 1;
    for (const { key, title, line, lastMs = Infinity } of groups) {
      if (name !== title && hasSeveralLines) titles.set(key, `${name}, line ${line ?? 1}`);
      else titles.set(key, lastMs < newestMs ? `${name} (until ${formatDay(lastMs)})` : name);
    }
  }
  const { groups, changes, queues } = report;
  return {
    ...report,
    groups: groups.map((group) => ({ ...group, title: titles.get(group.key) ?? group.title })),
    changes: changes && {
      ...changes,
      statements: changes.statements.map((change) => ({ ...change, title: titles.get(change.groups[0] ?? '') ?? change.title })),
    },
    queues: queues.map((queue) => ({
      ...queue,
      holders: queue.holders.map((holder) => ({ ...holder, title: titles.get(holder.group) ?? holder.title })),
    })),
  };
}

function nameOf({ title, file, model, destination }: QueryGroup): string {
  return file === undefined || (model ?? destination) !== undefined ? title : file.replace(/^.*[\\/]/, '');
}
