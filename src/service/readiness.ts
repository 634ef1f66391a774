import { counted, formatBytes, formatShare, listed } from '../format/figures';
import { positionCounter } from '../format/lines';
import { biEngineDepth, likelyDepth } from '../rules/bi-engine/depth';
import { biEngineJoin, joinDoubts } from '../rules/bi-engine/join';
import { biEngineMemory, bytesRead, memoryDoubts, memoryOf, type TableMemory } from '../rules/bi-engine/memory';
import { biEngineOutput, outputDoubts } from '../rules/bi-engine/output';
import { biEngineUnsupported, unsupportedDoubts } from '../rules/bi-engine/unsupported';
import { partitionFaultOf } from '../rules/layout/small-partitions';
import { reportAt, type Report, type Rule } from '../rules/rule';
import { joinsArray } from '../semantics/joins/sites';
import type { Script } from '../semantics/script';
import type { Semantics } from '../semantics/semantics';
import type { Range } from '../syntax/range';
import { queryAt } from '../semantics/query-at';

export interface Readiness {
  verdict: string;
  /** The statement's first line, starting at 1. */
  line: number;
  checks: { title: string; state: 'passed' | 'failed' | 'unknown'; notes: { message: string; line?: number }[] }[];
}

/** Says how well BI Engine would serve a query. Rules are also silent when unsure, so a check passes only without doubts. */
export function readinessAt(script: Script, range: Range | undefined): Readiness {
  const semantics = queryAt(script, range);
  const positionOf = positionCounter(script.text);
  const tables = memoryOf(semantics);
  const unseen = unseenParts(semantics, tables);
  const hidden = unseen.length > 0 ? ['Some table metadata or SQL is missing. See Memory, below.'] : [];
  const joins = semantics.resolution.scopes.flatMap((scope) => scope.joins).filter((join) => !joinsArray(join)).length;

  const faultsOf = (rule: Rule): Report[] => rule.check(semantics).filter((report) => !semantics.isUnused(report));
  const check = (title: string, faults: Report[], doubts: string[], passed: string[]): Readiness['checks'][number] => {
    const state = faults.length > 0 ? 'failed' : doubts.length > 0 ? 'unknown' : 'passed';
    const notes = { failed: [], unknown: doubts, passed }[state].map((message) => ({ message }));
    return {
      title,
      state,
      notes: [...faults.map(({ message, start }) => ({ message, line: positionOf(start).line })), ...notes],
    };
  };
  const memory = check('Memory', faultsOf(biEngineMemory), [...memoryDoubts(semantics), ...unseen], []);
  const figures = [...describeMemory(semantics, tables), ...(memory.state === 'failed' ? unseen : [])];
  memory.notes.push(...figures.map((message) => ({ message })));
  const checks = [
    check(
      'Supported features',
      faultsOf(biEngineUnsupported),
      [...unsupportedDoubts(semantics), ...hidden],
      [
        'BI Engine supports everything in this SQL. It does not support row-level security or change data capture, which the SQL cannot show.',
      ],
    ),
    check(
      'Joins and dimensions',
      faultsOf(biEngineJoin),
      [...joinDoubts(semantics), ...hidden],
      [joins === 0 ? 'There is no join.' : `${counted(joins, 'join')}, of a kind, number and size that BI Engine supports.`],
    ),
    check('Output', faultsOf(biEngineOutput), outputDoubts(semantics), ['The result has at most 100,000 rows.']),
    check('Depth', faultsOf(biEngineDepth), hidden, [
      `Likely ${counted(likelyDepth(semantics), 'stage')} deep. BI Engine mostly speeds up the first stage.`,
    ]),
    // The rule reports only a table's first mention in a file, which may be in another statement. So check the tables here.
    check(
      'Partitions',
      tables.flatMap(partitionFaults),
      [...uncountedPartitions(semantics, tables), ...hidden],
      ['No table has too many small partitions.'],
    ),
    memory,
  ];
  return { verdict: verdictOf(checks), line: positionOf(semantics.node.start).line, checks };
}

function verdictOf(checks: Readiness['checks']): string {
  const count = (state: string): number => checks.filter((each) => each.state === state).length;
  if (count('failed') > 0) return `${counted(count('failed'), 'obstacle')} to BI Engine`;
  return count('unknown') > 0
    ? `No obstacle to BI Engine found, but ${counted(count('unknown'), 'check')} could not be completed`
    : 'Ready for BI Engine';
}

/**
 * Lists what cannot be seen. A view, a template or a table function can hide features, joins and depth. Any table without a size
 * may be a view.
 */
function unseenParts(semantics: Semantics, tables: TableMemory[]): string[] {
  const unsized = tables.flatMap(({ input, bytes }) =>
    bytes === undefined || input.metadata?.rows === undefined || input.metadata.lacksColumns ? semantics.describe(input) : [],
  );
  const functions = semantics.all('table-function').map(({ call }) => semantics.quote(call.nameRange));
  const hasTemplate = semantics.isObscured(semantics.node) || semantics.all('template').length > 0;
  return [
    unsized.length > 0
      ? `No size is known for ${listed(unsized)}. Connect to BigQuery, or supply table metadata. For a view, check its own query.`
      : [],
    functions.length > 0 ? `The tables that ${listed(functions)} reads are not known. Check the function's own query.` : [],
    hasTemplate ? 'A template hides part of the SQL. Check the compiled SQL.' : [],
  ].flat();
}

function partitionFaults({ input }: TableMemory): Report[] {
  const fault = partitionFaultOf(input.metadata);
  return fault ? [reportAt(input.node, fault)] : [];
}

function uncountedPartitions(semantics: Semantics, tables: TableMemory[]): string[] {
  return tables
    .filter(({ input: { metadata } }) => metadata?.partitioning && metadata.partitioning.count === undefined)
    .map(({ input }) => `The metadata of ${semantics.describe(input)} does not say how many partitions it has.`);
}

function describeMemory(semantics: Semantics, tables: TableMemory[]): string[] {
  const sized = tables.filter(({ bytes }) => bytes !== undefined);
  const each = sized.map((table) => {
    const { input, columns, share } = table;
    const part = input.metadata?.partitioning
      ? `, for ${share.most < 1 ? `${formatShare(share.most)} of` : 'all'} its partitions`
      : '';
    return `${semantics.describe(input)}: about ${formatBytes(bytesRead([table], 'most'))} in ${counted(columns.length, 'column')}${part}.`;
  });
  const total = `The columns in use need about ${formatBytes(bytesRead(sized, 'most'))}. BI Engine may need less memory than that.`;
  return sized.length > 0 ? [total, ...each] : [];
}
