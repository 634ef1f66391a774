import { wordSet } from '../syntax/keywords';
import type { Call, Node } from '../syntax/tree';

const AGGREGATES = wordSet(`
  AGG AI.AGG ANY_VALUE APPROX_COUNT_DISTINCT APPROX_QUANTILES APPROX_TOP_COUNT APPROX_TOP_SUM ARRAY_AGG
  ARRAY_CONCAT_AGG AVG BIT_AND BIT_OR BIT_XOR CORR COUNT COUNTIF COVAR_POP COVAR_SAMP GROUPING HLL_COUNT.INIT
  HLL_COUNT.MERGE HLL_COUNT.MERGE_PARTIAL LOGICAL_AND LOGICAL_OR MAX MAX_BY MIN MIN_BY PERCENTILE_CONT
  PERCENTILE_DISC ST_CENTROID_AGG ST_EXTENT ST_UNION_AGG STDDEV STDDEV_POP STDDEV_SAMP STRING_AGG SUM VAR_POP
  VAR_SAMP VARIANCE`);
const BUILT_IN_NAMESPACES = wordSet('AEAD AI HLL_COUNT KEYS KLL_QUANTILES ML NET OBJ');

/** Each function that reads the clock, and the one that gives the same from a timestamp. */
export const CLOCK_FUNCTIONS: ReadonlyMap<string, string> = new Map([
  ['CURRENT_TIMESTAMP', 'TIMESTAMP'],
  ['CURRENT_DATE', 'DATE'],
  ['CURRENT_DATETIME', 'DATETIME'],
  ['CURRENT_TIME', 'TIME'],
]);

/** Whether a call folds rows into one. With `OVER` it is a window function instead. */
export function isAggregate(call: Call): boolean {
  if (call.over) return false;
  return call.modifiers.length > 0 || AGGREGATES.has(call.name) || /^KLL_QUANTILES\.(INIT|MERGE)/.test(call.name);
}

/** Whether a call names a function stored in a dataset, whose body is out of sight. */
export function isStoredFunction(call: Call): boolean {
  const dot = call.name.indexOf('.');
  return dot >= 0 && !BUILT_IN_NAMESPACES.has(call.name.slice(0, dot));
}

/** Whether a node gives something else each time it is evaluated. */
export function isRandom(node: Node): boolean {
  if (node.kind === 'call') return /^(RAND|GENERATE_UUID|AEAD\.ENCRYPT|KEYS\.(NEW|ROTATE)_\w+|AI\..*)$/.test(node.name);
  return 'sample' in node && node.sample !== undefined;
}
