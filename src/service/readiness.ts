import { sum } from '../format/collections';
import { counted, formatBytes, listed } from '../format/figures';
import { positionCounter } from '../format/lines';
import type { Semantics } from '../semantics/semantics';
import { biEngineDepth, likelyDepth } from '../rules/bi-engine/depth';
import { biEngineJoin } from '../rules/bi-engine/join';
import { biEngineMemory, memoryOf } from '../rules/bi-engine/memory';
import { biEngineOutput } from '../rules/bi-engine/output';
import { biEngineUnsupported } from '../rules/bi-engine/unsupported';
import { smallPartitions } from '../rules/layout/small-partitions';
import type { Rule } from '../rules/rule';
import { joinsArray } from '../rewrites/split/sites';
import type { Range } from '../syntax/range';
import type { Script } from '../semantics/script';
import { checked } from './findings';
import { queryAt } from './query-at';

export interface Readiness {
  verdict: string;
  /** Of the statement, from 1. */
  line: number;
  checks: { title: string; state: 'passed' | 'failed' | 'unknown'; notes: { message: string; line?: number }[] }[];
}

/** How well BI Engine would serve a query. A check that needs table metadata, and lacks them, is unknown and not passed. */
export function readinessAt(script: Script, range: Range | undefined): Readiness {
  const semantics = queryAt(script, range);
  const positionOf = positionCounter(script.text);
  const tables = memoryOf(semantics);
  // A view hides its joins and its size.
  const unseen = tables.filter(({ input }) => input.metadata?.bytes === undefined).map(({ input }) => semantics.describe(input));
  const doubt =
    unseen.length > 0
      ? `No size is known for ${listed(unseen)}. Connect, or supply table metadata. For a view, check its own query.`
      : undefined;
  const doubtInShort = doubt && `It lacks the size of ${counted(unseen.length, 'table')}: see Memory.`;
  const joins = semantics.resolution.scopes.flatMap((scope) => scope.joins).filter((join) => !joinsArray(join)).length;

  const check = (title: string, rule: Rule, passed: string[], unsure?: string): Readiness['checks'][number] => {
    const faults = checked(semantics, [rule]).map(({ message, start }) => ({ message, line: positionOf(start).line }));
    const state = faults.length > 0 ? 'failed' : unsure ? 'unknown' : 'passed';
    const more = rule === biEngineMemory || state !== 'failed' ? [...passed, unsure ?? []].flat() : [];
    return { title, state, notes: [...faults, ...more.map((message) => ({ message }))] };
  };
  const checks = [
    check('Supported features', biEngineUnsupported, [
      'The SQL uses nothing that rules BI Engine out. Row-level security and change data capture would, and do not show in it.',
    ]),
    check(
      'Joins and dimensions',
      biEngineJoin,
      [joins === 0 ? 'There is no join.' : `${counted(joins, 'join')}, of a kind and number that BI Engine takes.`],
      joins > 0 ? doubtInShort : undefined,
    ),
    check('Output', biEngineOutput, ['The result is aggregated, limited or small.']),
    check('Depth', biEngineDepth, [
      `Likely ${counted(likelyDepth(semantics), 'stage')} deep. BI Engine speeds up mostly the first.`,
    ]),
    check('Partitions', smallPartitions, doubt ? [] : ['No table has too many small partitions.'], doubtInShort),
    check('Memory', biEngineMemory, describeMemory(semantics), doubt),
  ];
  const count = (state: string): number => checks.filter((each) => each.state === state).length;
  const verdict =
    count('failed') > 0
      ? `${counted(count('failed'), 'obstacle')} to BI Engine`
      : count('unknown') > 0
        ? 'Ready for BI Engine, as far as the SQL shows'
        : 'Ready for BI Engine';
  return { verdict, line: positionOf(semantics.node.start).line, checks };
}

function describeMemory(semantics: Semantics): string[] {
  const sized = memoryOf(semantics).filter(({ bytes }) => bytes !== undefined);
  const each = sized.map(({ input, columns, bytes = 0 }) => {
    const share = input.metadata?.partitioning ? ', for all its partitions' : '';
    return `${semantics.describe(input)}: about ${formatBytes(bytes)} in ${counted(columns.length, 'column')}${share}.`;
  });
  const total = `The columns in use need about ${formatBytes(sum(sized.map(({ bytes = 0 }) => bytes)))}. BI Engine may hold them in less.`;
  return sized.length > 0 ? [total, ...each] : [];
}
