import { readScript, type Script } from '../semantics/script';
import { maxOf, once, sumOf } from '../format/collections';
import type { Job, Stage } from './job';
import { readsOf } from './steps';

/** A job's stages and the links between them. Stage ids have gaps, so an id is never used as an index. */
export class StageGraph {
  /** In the order of their ids, which puts every stage after its inputs. */
  readonly stages: Stage[];
  /** A failed job can report 0 for the rows, bytes and slot time of every stage. */
  readonly hasLostCounters: boolean;
  private readonly byId: Map<number, Stage>;
  private readonly inputs = new Map<Stage, Stage[]>();
  private readonly consumers = new Map<Stage, Stage[]>();
  /**
   * Maps a stage whose only input is a Repartition or Coalesce to the first stage of that chain, which has the same producers.
   */
  private readonly runStarts = new Map<Stage, Stage>();
  private readonly producers = new Map<Stage, Stage[]>();
  private readonly totalSlotMs: number;
  private read?: Script;

  constructor(
    readonly job: Job,
    private readonly readSql: (sql: string) => Script = readScript,
  ) {
    this.hasLostCounters =
      job.stages.length > 0 &&
      job.error !== undefined &&
      job.stages.every(
        ({ slotMs, rowsRead, rowsWritten, shuffledBytes }) => ![slotMs, rowsRead, rowsWritten, shuffledBytes].some(Boolean),
      );
    const lost = {
      slotMs: undefined,
      rowsRead: undefined,
      rowsWritten: undefined,
      shuffledBytes: undefined,
      spilledBytes: undefined,
    };
    this.stages = job.stages
      .map((stage) => (this.hasLostCounters ? { ...stage, ...lost } : stage))
      .sort((first, second) => first.id - second.id);
    this.byId = new Map(this.stages.map((stage) => [stage.id, stage]));
    for (const stage of this.stages) {
      // An input that is missing or later is dropped, so a damaged file cannot make a cycle.
      this.inputs.set(
        stage,
        [...new Set(stage.inputs)].flatMap((id) => (id < stage.id ? (this.byId.get(id) ?? []) : [])),
      );
      this.consumers.set(stage, []);
      const [input, another] = this.inputsOf(stage);
      if (input && !another && movesRows(input)) this.runStarts.set(stage, this.runStarts.get(input) ?? input);
    }
    for (const stage of this.stages) for (const input of this.inputsOf(stage)) this.consumers.get(input)?.push(stage);
    this.totalSlotMs = sumOf(this.stages.map(({ slotMs }) => slotMs)) ?? 0;
  }

  /** The job's SQL, read when first asked for. */
  get script(): Script {
    return (this.read ??= this.readSql(this.job.sql ?? ''));
  }

  stage(id: number | undefined): Stage | undefined {
    return id === undefined ? undefined : this.byId.get(id);
  }

  inputsOf(stage: Stage): readonly Stage[] {
    return this.inputs.get(stage) ?? [];
  }

  consumersOf(stage: Stage): Stage[] {
    return this.consumers.get(stage) ?? [];
  }

  /** Returns the stages that send rows to this stage, skipping any Repartition and Coalesce stages in between. */
  producersOf(stage: Stage): Stage[] {
    const start = this.runStarts.get(stage) ?? stage;
    return once(this.producers, start, () => {
      const reached = new Set(this.inputsOf(start));
      for (const input of reached) if (movesRows(input)) for (const earlier of this.inputsOf(input)) reached.add(earlier);
      return [...reached].filter((input) => !movesRows(input));
    });
  }

  /** Returns the stage and every stage that it depends on. */
  upstreamOf(stage: Stage): Stage[] {
    const reached = new Set([stage]);
    for (const current of reached) for (const input of this.inputsOf(current)) reached.add(input);
    return [...reached];
  }

  /** Returns these stages' share of the slot time of all stages. */
  shareOf(stages: Stage[]): number | undefined {
    const slotMs = sumOf(stages.map((stage) => stage.slotMs));
    return slotMs === undefined || this.totalSlotMs === 0 ? undefined : slotMs / this.totalSlotMs;
  }

  /** Returns the path from a leaf with the largest total `weight`, without the stages whose weight is 0. */
  heaviestPath(weight: (stage: Stage) => number): Stage[] {
    const paths = new Map<Stage | undefined, { total: number; previous?: Stage }>();
    const heaviestOf = (stages: readonly Stage[]): Stage | undefined => {
      const most = maxOf(stages.map((stage) => paths.get(stage)?.total));
      return stages.find((stage) => paths.get(stage)?.total === most);
    };
    for (const stage of this.stages) {
      const previous = heaviestOf(this.inputsOf(stage));
      paths.set(stage, { total: (paths.get(previous)?.total ?? 0) + weight(stage), previous });
    }
    const path: Stage[] = [];
    for (let stage = heaviestOf(this.stages); stage; stage = paths.get(stage)?.previous) path.push(stage);
    return path.reverse().filter((stage) => weight(stage) > 0);
  }

  /**
   * Returns the longest chain of dependent stages. Repartition and Coalesce stages do not count, because they would inflate it.
   */
  deepestPath(): Stage[] {
    return this.heaviestPath((stage) => (movesRows(stage) ? 0 : 1));
  }

  /** Returns the chains of two or more Repartition stages in which each stage reads the output of the previous one. */
  repartitionChains(): Stage[][] {
    const sources = new Map<Stage, Stage | undefined>();
    for (const stage of this.stages.filter(isRepartition)) {
      const source = this.stage(readsOf(stage)[0]?.stageId ?? stage.inputs[0]);
      sources.set(stage, source && sources.has(source) ? source : undefined);
    }
    const continued = new Set(sources.values());
    return [...sources.keys()].flatMap((last) => {
      if (continued.has(last) || !sources.get(last)) return [];
      const chain: Stage[] = [];
      for (let stage: Stage | undefined = last; stage; stage = sources.get(stage)) chain.push(stage);
      return [chain.reverse()];
    });
  }
}

/** BigQuery adds Repartition and Coalesce stages while a job runs. They can be recognized only by their names. */
export function movesRows({ name }: Pick<Stage, 'name'>): boolean {
  return /: (Repartition|Coalesce)\b/.test(name);
}

function isRepartition({ name }: Stage): boolean {
  return name.includes(': Repartition');
}
