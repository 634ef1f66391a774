import { lazily } from '../../format/collections';
import { movesRows, type StageGraph } from '../graph';
import { hidesJoin } from '../growth';
import type { Stage } from '../job';
import { joinsOf, linesOf, readsOf, type JoinStep, DEFINITION, variablesIn } from '../steps';
import { plannedConstants } from './constants';
import type { PlanStep, TableRead, Traced } from './model';

/** A table or an earlier stage that a stage takes rows from. */
interface Source {
  reads: TableRead[];
  variables: string[];
}

/**
 * In such a stage, BigQuery summarizes one side of a join so that it can read less of the other. The SQL has no such aggregate.
 */
const JOIN_FILTER = /BLOOM_FILTER_CREATE\(|DISTINCT_ARRAY_AGG\(\$\d+ LIMIT 1001\)/;

/** A plan's reads of tables and its steps, with each variable followed back to the columns that it comes from. */
export class TracedPlan {
  readonly reads: TableRead[] = [];
  readonly steps: PlanStep[] = [];
  private readonly upstream = new Map<Stage, TableRead[]>();
  private readonly traces = new Map<string, Traced>();
  private readonly consumed = new Set<Stage>();
  private visits = 0;

  constructor(private readonly graph: StageGraph) {
    for (const stage of graph.stages) {
      if (!movesRows(stage) && !linesOf(stage, 'AGGREGATE').some((line) => JOIN_FILTER.test(line))) this.addStage(stage);
    }
  }

  /**
   * Merges lists of reads without duplicates. A long chain of stages has thousands of reads, so this avoids the cost of a
   * `Set`.
   */
  private union(lists: TableRead[][]): TableRead[] {
    const [first = [], second] = lists;
    if (!second) return first;
    const visit = ++this.visits;
    const all: TableRead[] = [];
    for (const list of lists)
      for (const read of list) {
        if (read.lastVisit !== visit) all.push(read);
        read.lastVisit = visit;
      }
    return all;
  }

  private sourcesOf(stage: Stage): Source[] {
    const { graph } = this;
    const taken = new Set<Stage>();
    const take = (producers: Stage[], variables: string[]): Source => {
      const reads = this.union(producers.map((producer) => this.upstream.get(producer) ?? []));
      if (producers.some((producer) => this.consumed.has(producer))) for (const read of reads) read.isShared = true;
      for (const producer of producers) taken.add(producer);
      if (variables.length > 0) for (const producer of producers) this.consumed.add(producer);
      return { reads, variables };
    };
    const listed = readsOf(stage);
    const sources = listed.flatMap(({ table, stageId, columns, filter = '' }): Source | [] => {
      const variables = columns.flatMap((column) => /^\$\d+/.exec(column) ?? []);
      const producer = stageId !== undefined && stageId < stage.id ? graph.stage(stageId) : undefined;
      if (!table) return producer ? take(movesRows(producer) ? graph.producersOf(producer) : [producer], variables) : [];
      const constants = plannedConstants([filter, ...(listed.length === 1 ? linesOf(stage, 'FILTER') : [])].join('\n'));
      const order = Number(variables[0]?.slice(1));
      const read: TableRead = { stage, table: table.toLowerCase(), columns: [], constants, order, isShared: false, lastVisit: 0 };
      for (const [, variable, name] of columns.map((text) => /^(\$\d+):(.+?)(?:\.\$\w+)?$/.exec(text) ?? [])) {
        if (!variable || !name) continue;
        read.columns.push(name.toLowerCase());
        // A variable number that two reads use identifies neither of them.
        this.traces.set(variable, this.traces.has(variable) ? [] : [{ read, column: name.toLowerCase() }]);
      }
      this.reads.push(read);
      return { reads: [read], variables };
    });
    // A long list of steps is cut short, and then only the stage's inputs tell what else it reads.
    const covered = lazily(() => new Set(sources.flatMap(({ reads }) => reads)));
    const unlisted = graph
      .producersOf(stage)
      .filter((each) => !taken.has(each) && this.upstream.get(each)?.some((read) => !covered().has(read)));
    return [...sources, ...unlisted.map((producer) => take([producer], []))];
  }

  private addStage(stage: Stage): void {
    const sources = this.sourcesOf(stage);
    const readsIn = (some: Source[]): TableRead[] => this.union(some.map(({ reads }) => reads));
    const all = readsIn(sources);
    this.upstream.set(stage, all);

    const sourceOf = new Map(sources.flatMap((source) => source.variables.map((variable) => [variable, source])));
    const definitions = new Map<string, string[]>();
    /** Maps each output variable of a join or an aggregate to all the input variables of that step. */
    const companions = new Map<string, string[]>();
    for (const { kind, lines } of stage.steps) {
      const taken = kind === 'JOIN' || kind === 'AGGREGATE' ? variablesIn(lines.join(' ').replace(/\$\d+ :=/g, '')) : [];
      for (const [, variable = '', value = ''] of lines.flatMap((line) => [...line.matchAll(DEFINITION)])) {
        definitions.set(variable, variablesIn(value));
        companions.set(variable, taken);
      }
    }
    const reachedFrom = (variables: string[], isWholeRow: boolean): Set<string> => {
      const reached = new Set(variables);
      const seen = new Set<string[] | undefined>();
      for (const variable of reached)
        for (const list of [definitions.get(variable), isWholeRow ? companions.get(variable) : undefined]) {
          if (!seen.has(list)) for (const earlier of list ?? []) reached.add(earlier);
          seen.add(list);
        }
      return reached;
    };
    const trace = (variables: string[]): Traced => [
      ...new Set(
        [...reachedFrom(variables, false)].flatMap((each) => (definitions.has(each) ? [] : (this.traces.get(each) ?? []))),
      ),
    ];
    const sourcesUnder = (variables: string[]): Source[] => [
      ...new Set([...reachedFrom(variables, true)].flatMap((each) => sourceOf.get(each) ?? [])),
    ];
    for (const variable of definitions.keys()) this.traces.set(variable, trace([variable]));

    const joins = joinsAtLeast(this.graph, stage);
    const hasUnion = sources.length > joins.length + 1;
    const joined = reachedFrom(
      variablesIn(
        linesOf(stage, 'JOIN')
          .join(' ')
          .replace(/\$\d+ :=/g, ''),
      ),
      false,
    );
    const add = (kind: PlanStep['kind'], text: string, keys: string[], more: Partial<PlanStep> = {}): void => {
      const variables = variablesIn(text);
      const feedsJoin = [...text.matchAll(DEFINITION)].some(([, variable = '']) => joined.has(variable));
      const under = sourcesUnder(variables);
      const isLast = hasUnion ? under.length === 0 && joins.length === 0 && variables.length > 1 : !feedsJoin;
      const calls = [...text.matchAll(/:= ([A-Z_][A-Z_.\d]*)\(/g)].map(([, name = '']) => writtenName(name));
      const operands = trace(variablesIn(text.replace(/GROUP BY .*|PARTITION BY (\$\d+,? ?)*|\$\d+ :=/g, '')));
      const reads = isLast ? all : readsIn(under);
      const traced = keys.map((key) => trace([key]));
      this.steps.push({ kind, stage, reads, possibleReads: all, keys: traced, functions: calls, operands, ...more });
    };

    for (const { type, keys: equalities, mayHideKeys, passed, isBroadcast } of joins) {
      const keys = equalities.map((pair) => pair.map(variablesIn));
      const [left = [], right = []] = [0, 1].map((side) => sourcesUnder(keys.flatMap((pair) => pair[side] ?? [])));
      const isOnly = joins.length === 1 && sources.length === 2;
      const [first, second] = sources.toSorted((one, other) => rank(one, left, right) - rank(other, left, right));
      const sides = isOnly && first && second ? [[first], [second]] : [left, right];
      const [one = [], other = []] = sides.map(readsIn);
      const hasSides = sides.every(({ length }) => length > 0) && !sides[0]?.some((source) => sides[1]?.includes(source));
      const pairs = keys.map(([near = [], far = []]): [Traced, Traced] => [trace(near), trace(far)]);
      const reads = isOnly ? all : readsIn(sourcesUnder([...keys.flat(2), ...passed]));
      add('join', '', [], { reads, join: { type, isBroadcast, mayHideKeys, pairs, sides: hasSides ? [one, other] : undefined } });
    }
    const hasWindows = linesOf(stage, 'ANALYTIC_FUNCTION').length > 0;
    for (const { kind, lines } of stage.steps) {
      const text = lines.join('\n');
      const limit = (kind === 'LIMIT' ? /^\d+/ : /(?<=^LIMIT )\d+/m).exec(text)?.[0];
      if (kind === 'AGGREGATE') add('aggregate', text, keysAfter(/^GROUP BY (.*)/m, text));
      if (kind === 'LIMIT' || (kind === 'SORT' && (limit ?? !hasWindows))) add('sort', text, variablesIn(text), { limit });
      if (kind === 'ANALYTIC_FUNCTION')
        for (const call of text.split(/(?=\$\d+ := )/)) {
          const partition = /PARTITION BY ((?:\$\d+,? ?)*)/;
          if (call.includes('(')) add('window', call, keysAfter(partition, /\bOVER\b/.test(call) ? call : text));
        }
    }
  }
}

/** A join that appears only in the stage's name can have any type and any keys. */
function joinsAtLeast(graph: StageGraph, stage: Stage): JoinStep[] {
  return hidesJoin(graph, stage)
    ? [{ type: 'UNKNOWN', isBroadcast: false, keys: [], mayHideKeys: true, passed: [] }]
    : joinsOf(stage);
}

/** Puts the source of a join's left keys first. */
function rank(source: Source, left: Source[], right: Source[]): number {
  return Number(right.includes(source)) - Number(left.includes(source));
}

function keysAfter(clause: RegExp, text: string): string[] {
  return variablesIn(clause.exec(text)?.[1]?.replace(/\$\d+ :=/g, '') ?? '');
}

/** An aggregate runs in two halves, each under a name of its own. */
function writtenName(name: string): string {
  return name.replace(/^(SHARD_|ROOT_|MIXER_|DISTINCT_)+/, '').replace(/^(SUM_OF_COUNTS|COUNT_STAR)$/, 'COUNT');
}
