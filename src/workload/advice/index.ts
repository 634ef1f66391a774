import type { Catalog } from '../../catalog/metadata';
import { rankedBy } from '../../format/collections';
import type { History } from '../history';
import type { TableAdvice, WorkloadReport } from '../report';
import { isReplaced } from '../sources/fix-first';
import { biEngineAdvice } from './bi-engine';
import type { Advice, Context } from './context';
import { layoutAdvice } from './layout';
import { viewAdvice } from './materialized-view';
import { tablesNamedInSql } from './named-tables';
import { pricingOf } from './pricing';
import { queuesOf } from './queues';
import { parsedGroups, readsByTable } from './reads';
import { unreadAdvice } from './unread';
import { Usage } from './usage';

/** Returns the advice on a report's tables, pricing model and queues. */
export function adviceFor(
  history: History,
  report: WorkloadReport,
  catalog: Catalog,
): Pick<WorkloadReport, 'tables' | 'tableAdvice' | 'pricing' | 'queues'> {
  const usage = new Usage(history, report);
  const parsed = parsedGroups(report.groups, catalog);
  // Leave out the old versions of edited queries, because they no longer run.
  const context = { report, catalog, usage, parsed: parsed.filter(({ group }) => !isReplaced(group, report.groups)) };
  const forReaders = [...readsByTable(context)].flatMap(([table, reads]) => [
    layoutAdvice(table, reads, context),
    viewAdvice(table, reads, context) ?? biEngineAdvice(table, reads, context),
  ]);
  const tableAdvice = [...forReaders.flatMap((advice) => (advice ? withSpend(advice, context) : [])), ...unreadAdvice(context)];
  return {
    tables: report.tables.length > 0 ? report.tables : tablesNamedInSql({ ...context, parsed }),
    tableAdvice: rankedBy(tableAdvice, ({ spend }) => spend.dollars),
    pricing: pricingOf(usage, report.prices),
    queues: queuesOf(context),
  };
}

function withSpend(advice: Advice, { usage }: Context): TableAdvice {
  const groups = rankedBy([...new Set(advice.groups)], ({ dollars }) => dollars);
  return {
    ...advice,
    groups: groups.map(({ key }) => key),
    spend: usage.spendOf(groups.flatMap((group) => [...usage.rowsOf(group)])),
  };
}
