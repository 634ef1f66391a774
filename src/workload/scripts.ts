import { addTo, sumOf } from '../format/collections';
import type { Steps } from '../format/steps';
import type { Rows } from './store/rows';

const CHILD_ID = /^(script_job_.*)_\d+$/;
/** Scripts nest a few levels at most. */
const DEEPEST = 100;

/** Returns the row of each job's script, or 0 for none. Old audit logs and some exports omit the parent, so it is inferred. */
export function* parentsOf(rows: Rows): Steps<Int32Array> {
  const { size } = rows.ids;
  const parents = new Int32Array(size + 1);
  const hasChildren = new Uint8Array(size + 1);
  for (let row = 1; row <= size; row++) {
    let top = rows.integers.parent.get(row);
    hasChildren[top] = 1;
    // A damaged export could make a job its own ancestor.
    for (let steps = 0; top !== row && parents[top] && steps < DEEPEST; steps++) top = parents[top] ?? 0;
    if (top !== row) parents[row] = rows.integers.parent.get(row);
  }
  cutDeepChains(parents);
  const childless: number[] = [];
  for (let row = 1; row <= size; row++)
    if (!hasChildren[row] && rows.traitsOf(row).statementType === 'SCRIPT' && !rows.integers.runs.get(row)) childless.push(row);
  yield;
  if (childless.length > 0) adoptOrphans(rows, parents, childless);
  yield;
  return parents;
}

/** A family is added up by recursion, which a damaged export must not overflow. */
function cutDeepChains(parents: Int32Array): void {
  for (let row = 1; row < parents.length; row++) {
    let depth = 0;
    for (let above = parents[row]; above && depth < DEEPEST; above = parents[above]) depth++;
    if (depth === DEEPEST) parents[row] = 0;
  }
}

/**
 * The child jobs of one script share an id prefix. They are given to a script that billed their sum, or else to one that ran at
 * that time.
 */
function adoptOrphans(rows: Rows, parents: Int32Array, scripts: number[]): void {
  const { bytesBilled, endMs } = rows.figures;
  const families = new Map<string, number[]>();
  for (let row = 1; row < parents.length; row++) {
    if (parents[row] || rows.integers.runs.get(row) || rows.traitsOf(row).statementType === 'SCRIPT') continue;
    const family = CHILD_ID.exec(rows.ids.get(row))?.[1];
    if (family) addTo(families, family, row);
  }
  const timeOf = (row: number): number => rows.timeOf(row) || 0;
  const waiting = scripts.toSorted((one, other) => timeOf(other) - timeOf(one));
  // By user, the scripts that have begun and have no children yet, the latest last.
  const begun = new Map<string | undefined, number[]>();
  const starts = [...families.values()].map((children) => ({
    children,
    time: children.reduce((first, row) => Math.min(first, timeOf(row)), Infinity),
  }));
  for (const { children, time } of starts.sort((one, other) => one.time - other.time)) {
    for (let next = waiting.at(-1); next && timeOf(next) <= time; next = waiting.at(-1))
      addTo(begun, rows.traitsOf(next).user, waiting.pop() ?? next);
    const own = begun.get(rows.traitsOf(children[0] ?? 0).user) ?? [];
    const billed = sumOf(children.map((row) => bytesBilled.get(row)));
    const recent = own.slice(-200);
    const script =
      recent.findLast((row) => bytesBilled.get(row) === billed && !(endMs.at(row) < time)) ??
      recent.findLast((row) => endMs.at(row) >= time);
    if (!script) continue;
    own.splice(own.lastIndexOf(script), 1);
    for (const row of children) parents[row] = script;
  }
}
