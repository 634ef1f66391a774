import type { StageGraph } from './graph';
import type { Stage, Step } from './job';
import { hasStep, readsOf, DEFINITION } from './steps';

/** The longest expression that replaces a variable, and the most nested definitions that are followed to build it. */
const LONGEST = 100;
const DEEPEST = 100;
const GIVES_ARRAY = /^(split|generate_\w*array|regexp_extract_all|json_\w+_array)\(/i;

export interface TableColumn {
  table: string;
  column: string;
}

/** What the `$12` in a plan's steps stand for. A variable keeps its number from stage to stage. */
export class Variables {
  private readonly columns = new Map<string, TableColumn>();
  private readonly definitions = new Map<string, string>();
  private readonly origins = new Map<string, string>();
  private readonly expressions = new Map<string, string>();

  constructor(private readonly graph: StageGraph) {
    for (const stage of graph.stages) {
      for (const { table, columns } of readsOf(stage)) {
        for (const [, variable = '', column = ''] of columns.map((text) => /^(\$\d+):(.+)/.exec(text) ?? []))
          if (table) this.columns.set(variable, { table, column });
      }
      for (const line of stage.steps.flatMap(({ lines }) => lines)) {
        for (const [, variable = '', value = ''] of line.matchAll(DEFINITION)) this.definitions.set(variable, value);
      }
    }
    for (const stage of graph.stages) this.nameUndefined(stage);
  }

  /**
   * Returns the table column that a key is a plain copy of. Legacy SQL uses names, which are traced only if one table has that
   * name.
   */
  sourceOf(key: string, stage: Stage): TableColumn | undefined {
    if (key.startsWith('$')) return this.columns.get(this.originalOf(key));
    const column = key.split('.').at(-1) ?? key;
    const reads = this.graph.upstreamOf(stage).flatMap(readsOf);
    const [table, another] = new Set(reads.flatMap((read) => (read.table && read.columns.includes(column) ? read.table : [])));
    return table && !another ? { table, column } : undefined;
  }

  /** How a value is computed, in the plan's own words. */
  definitionOf(variable: string): string | undefined {
    return this.definitions.get(this.originalOf(variable));
  }

  /** The steps with columns and expressions in place of variables. */
  readable(steps: Step[]): Step[] {
    const shown = (line: string): string => this.withExpressions(line.replace(/\$\d+(:(?!=)| := )/g, '')).replace(/ {2,}/g, ' ');
    return steps.map(({ kind, lines }) => ({ kind, lines: lines.map(shown) }));
  }

  withExpressions(text: string): string {
    return replacingVariables(text, (variable) => this.expressionOf(variable, 0));
  }

  /** Shortens a long expression by dropping nested arguments first, and then its own. Results are cached. */
  private expressionOf(variable: string, depth: number): string {
    const known = this.expressions.get(variable);
    if (known !== undefined || depth > DEEPEST) return known ?? '…';
    // A damaged file may define a value by itself.
    this.expressions.set(variable, '…');
    const original = this.originalOf(variable);
    const definition = this.definitions.get(original);
    const inner = (name: string): string => this.expressionOf(name, depth + 1);
    const forms = definition && [
      replacingVariables(definition, inner),
      replacingVariables(definition, (name) => outlineOf(inner(name))),
    ];
    const expression =
      this.columns.get(original)?.column ??
      (forms
        ? (forms.find(({ length }) => length <= LONGEST) ?? outlineOf(definition))
        : (this.origins.get(original) ?? original));
    this.expressions.set(variable, expression);
    return expression;
  }

  /** A plan may not define the output of a join or an `UNNEST`. Such a value is named after the stage where it first appears. */
  private nameUndefined(stage: Stage): void {
    const text = stage.steps.flatMap(({ lines }) => lines).join('\n');
    const counts = new Map<string, number>();
    replacingVariables(text, (variable) => (counts.set(variable, (counts.get(variable) ?? 0) + 1), ''));
    const unknown = [...counts.keys()].filter(
      (each) => ![this.columns, this.definitions, this.origins].some((map) => map.has(each)),
    );
    // An array that is computed, and then neither used nor written, is the one that was unnested.
    const [array, another] = [...counts].filter(
      ([each, count]) => count === 1 && GIVES_ARRAY.test(this.definitions.get(each) ?? ''),
    );
    const [only] = unknown;
    const hasJoin = hasStep(stage, 'JOIN');
    if (only && unknown.length === 1 && array && !another && !hasJoin) this.definitions.set(only, `UNNEST(${array[0]})`);
    else
      unknown
        .sort((first, second) => Number(first.slice(1)) - Number(second.slice(1)))
        .forEach((each, index) =>
          this.origins.set(each, `‹${hasJoin ? 'joined ' : ''}column ${index + 1} of ${stage.name.split(':')[0] ?? ''}›`),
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

/** A string, such as a regular expression's replacement, may hold a `$1` of its own. */
function replacingVariables(text: string, replace: (variable: string) => string): string {
  return text.replace(/'(?:[^'\\\n]|\\.)*'|(?<![\w.])\$\d+/g, (found) => (found.startsWith('$') ? replace(found) : found));
}

function outlineOf(expression: string): string {
  const name = /^[\w.]+(?=\((?!\)))/.exec(expression)?.[0];
  return name ? `${name}(…)` : expression.length > LONGEST ? `${expression.slice(0, LONGEST)}…` : expression;
}
