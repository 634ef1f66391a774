import { formatBytes } from '../../format/figures';
import { Semantics } from '../../semantics/semantics';
import { wholeTableReads } from '../../rules/reading/select-star';
import { tablesOf } from '../steps';
import { placeAt, type Check } from './finding';

const WORTH_A_WARNING = 100 * 1024 ** 3;

/** Checks the job's SQL, because a plan lists at most 16 of the columns that a stage reads. */
export const selectStarInJob: Check = (plan) => {
  const { graph } = plan;
  const { sql, bytesProcessed, isCacheHit, children } = graph.job;
  if (!sql?.includes('*') || isCacheHit || children.length > 0) return [];
  const { script } = graph;
  const [read] = script.units.flatMap((unit) => (unit.problem ? [] : wholeTableReads(new Semantics(script, unit))));
  if (!read) return [];
  const names = read.tables.map(({ node }) => (node.kind === 'table' ? node.name.parts.at(-1) : undefined));
  return [
    {
      rule: 'select-star',
      severity: (bytesProcessed ?? 0) >= WORTH_A_WARNING ? 'warning' : 'info',
      title: 'SELECT * reads every column',
      message: bytesProcessed === undefined ? read.harm : `${read.harm} The job reads ${formatBytes(bytesProcessed)} in total.`,
      nextStep: 'List only the columns that you need.',
      place: placeAt(plan, 'scan', read.star),
      stages: graph.stages.filter((stage) => tablesOf(stage).some((table) => names.includes(table.split('.').at(-1)))),
    },
  ];
};
