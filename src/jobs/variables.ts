import type { StageGraph } from './graph';
import type { Stage, Step } from './job';
import { readsOf } from './steps';

export interface TableColumn {
  table: string;
  column: string;
}

/** What the `$12` in a plan's steps stand for. A variable keeps its number from stage to stage. */
export class Variables {
  private readonly columns = new Map<string, TableColumn>();
  private readonly definitions = new Map<string, string>();

  constructor(private readonly graph: StageGraph) {
    for (const stage of graph.stages) {
      for (const { table, columns } of readsOf(stage)) {
        for (const [, variable = '', column = ''] of columns.map((text) => /^(\$\d+):(.+)/.exec(text) ?? []))
          if (table) this.columns.set(variable, { table, column });
      }
      for (const line of stage.steps.flatMap(({ lines }) => lines)) {
        for (const [, variable = '', value = ''] of line.matchAll(/(\$\d+) := (.*?)(?=, \$\d+ := |$)/g))
          this.definitions.set(variable, value);
      }
    }
  }

  /** The table's column that a key passes on unchanged. Legacy SQL names its keys, and only a name read from one table is traced. */
  sourceOf(key: string, stage: Stage): TableColumn | undefined {
    if (key.startsWith('$')) return this.columns.get(this.originalOf(key));
    const column = key.split('.').at(-1) ?? key;
    const reads = this.graph.upstreamOf(stage).flatMap(readsOf);
    const [table, another] = new Set(reads.flatMap((read) => (read.table && read.columns.includes(column) ? read.table : [])));
    return table && !another ? { table, column } : undefined;
  }

  /** The steps with names in place of variables. */
  readable(steps: Step[]): Step[] {
    const withNames = (line: string): string =>
      line
        .replace(/\$\d+:(?!=)/g, '')
        .replace(/(\$\d+) := \$\d+(?=,|$)/g, '$1')
        .replace(/(?<![\w.])\$\d+/g, (variable) => this.nameOf(variable))
        .replace(/ {2,}/g, ' ');
    return steps.map(({ kind, lines }) => ({ kind, lines: lines.map(withNames) }));
  }

  /** A computed value is named for its function, with its number to tell it from others. */
  nameOf(variable: string): string {
    const original = this.originalOf(variable);
    const operation = /^([A-Za-z_]\w*)\(/.exec(this.definitions.get(original) ?? '')?.[1];
    return (
      this.columns.get(original)?.column ??
      (original.startsWith('$') ? `${operation?.toLowerCase() ?? 'value'}_${original.slice(1)}` : original)
    );
  }

  private originalOf(variable: string): string {
    const seen = new Set([variable]);
    let original = variable;
    for (const current of seen) {
      original = current;
      const value = this.definitions.get(current) ?? '';
      if (/^\$\d+$/.test(value)) seen.add(value);
    }
    return original;
  }
}
