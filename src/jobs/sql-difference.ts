import { listedUpTo } from '../format/figures';
import { inputsOf, readScript } from '../semantics/script';
import { fingerprintOf, textHashOf } from './history/fingerprint';
import type { JobReport } from './report';

const MOST_NAMED = 3;

/** Describes how the SQL of two runs differs. Returns undefined if it is the same or unknown. */
export function differenceInSql(before: JobReport, after: JobReport): string | undefined {
  if (!before.sql || !after.sql || textHashOf(before.sql) === textHashOf(after.sql)) return undefined;
  if (fingerprintOf(before.sql) === fingerprintOf(after.sql))
    return 'Both jobs ran the same query with different values, such as dates, so they may have read different amounts of data.';
  const [first, second] = [tableNamesOf(before.sql), tableNamesOf(after.sql)];
  if (first.length > 0 && second.length > 0 && !first.some((name) => second.includes(name)))
    return `The jobs ran different queries, with no table in common: the first reads ${some(first)}, and the second ${some(second)}. Check that you chose the right jobs.`;
  return 'The jobs ran different queries. That is expected if one is a rewrite or a split of the other, but this comparison does not check that they return the same result.';
}

/** Leaves out the datasets, because a rewrite is often tried on a copy of the tables. */
function tableNamesOf(sql: string): string[] {
  const { units } = readScript(sql);
  if (units.some(({ problem }) => problem)) return [];
  const inputs = units.flatMap(inputsOf);
  const names = inputs.flatMap(({ kind, node }) => (kind === 'table' && node.kind === 'table' ? node.name.parts.slice(-1) : []));
  return [...new Set(names)];
}

function some(names: string[]): string {
  return listedUpTo(
    MOST_NAMED,
    names.map((name) => `\`${name}\``),
  );
}
