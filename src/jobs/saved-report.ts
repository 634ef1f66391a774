import type { Catalog } from '../catalog/metadata';
import { groupedBy } from '../format/collections';
import { StageGraph } from './graph';
import type { Stage, Step } from './job';
import { placesOf } from './places';
import { NO_PLACES } from './places/place';
import type { JobReport, ReportedFinding, ReportedStage } from './report';
import { rewriteAdviceFor } from './rewrite-advice';
import { readsOf } from './steps';
import type { TableColumn } from './variables';

/** As version 0.2.0 saved it: with no places, and with names in its steps where the plan had variables. */
interface SavedStage extends ReportedStage {
  clues?: { joins: { keys: TableColumn[] }[] };
}

interface ReadColumn extends TableColumn {
  variable: string;
}

const ABOUT_A_JOIN = ['join-fan-out', 'expensive-join', 'skew'];
/** Matches a name that is not a function name. Strings are matched only so that they can be skipped. */
const NAME = /'(?:[^'\\]|\\.)*'|(?<![\w.$])[A-Za-z_][\w.$]*(?![\w.$(])/g;
const NO_COLUMN = /^(?:[A-Z_\d]+|true|false)$/;
/** Above the plan's own numbers, which computed values have kept. */
const FIRST_VARIABLE = 1_000_000;

/** Adds the missing places to a report that version 0.2.0 saved in a panel. */
export function withPlaces(report: JobReport, catalog: Catalog): JobReport {
  const graph = new StageGraph({
    ...report,
    isSqlCut: report.hasUnreadSql,
    error: report.state === 'failed' || report.state === 'cancelled' ? { message: '' } : undefined,
    stages: withVariables(report.stages),
    timeline: [],
    insights: [],
    materializedViews: [],
    children: [],
  });
  const places = new Map([...placesOf(graph, catalog)].map(([{ id }, found]) => [id, found]));
  const withRewrite = (finding: ReportedFinding): ReportedFinding => {
    const { rule, split, culprit, child } = finding;
    const id = split ?? (ABOUT_A_JOIN.includes(rule) ? culprit : undefined);
    const joins = id === undefined || child !== undefined ? undefined : places.get(id)?.suspects;
    return joins ? { ...finding, rewrite: rewriteAdviceFor(graph, joins, rule === 'skew') } : finding;
  };
  return {
    ...report,
    findings: report.findings.map(withRewrite),
    stages: report.stages.map((stage) => ({ ...stage, ...(places.get(stage.id) ?? NO_PLACES) })),
    children: report.children.map((child) => withPlaces(child, catalog)),
  };
}

/** Turns names back into variables. An ambiguous name gets an undefined variable, which matches any column. */
function withVariables(stages: SavedStage[]): Stage[] {
  let count = FIRST_VARIABLE;
  const fresh = (): string => `$${count++}`;
  const upstream = new Map<number, ReadColumn[]>();
  return stages.map((stage) => {
    const own: ReadColumn[] = [];
    const tableRead = (step: Step): Step | undefined => {
      const [{ table, columns } = { columns: [] }] = readsOf({ ...stage, steps: [step] });
      if (!table) return undefined;
      const read = columns.map((column) => ({ table, column, variable: fresh() }));
      own.push(...read);
      // All reads begin with one variable, since their order in the plan is lost.
      const list = ['$0', ...read.map(({ variable, column }) => `${variable}:${column}`)].join(', ');
      return { ...step, lines: [list, ...step.lines.slice(step.lines.findIndex((line) => line.startsWith('FROM ')))] };
    };
    const tableReads = stage.steps.map(tableRead);
    const all = [...new Set([...own, ...stage.inputs.flatMap((id) => upstream.get(id) ?? [])])];
    upstream.set(stage.id, all);

    const keys = stage.clues?.joins.flatMap((join) => join.keys) ?? [];
    const isKey = (each: TableColumn): boolean =>
      keys.some(({ table, column }) => table === each.table && column === each.column);
    const byName = groupedBy(all, ({ column }) => column);
    const steps = stage.steps.map((step, index) => {
      const read = tableReads[index];
      const [{ stageId } = {}] = readsOf({ ...stage, steps: [step] });
      const from = stageId === undefined ? undefined : new Set(upstream.get(stageId));
      const variableOf = (name: string): string => {
        const named = byName.get(name)?.filter((each) => from?.has(each) ?? true) ?? [];
        const number = named.length === 0 ? /^[a-z_]\w*_(\d+)$/.exec(name)?.[1] : undefined;
        if (number) return `$${number}`;
        if (name.startsWith("'") || (named.length === 0 && NO_COLUMN.test(name))) return name;
        const [only, another] = step.kind === 'JOIN' && named.length > 1 ? named.filter(isKey) : named;
        return only && !another ? only.variable : fresh();
      };
      const lines = (read ?? step).lines.map((line, at) =>
        (read && at === 0) || /^(FROM|TO) /.test(line) ? line : line.replace(NAME, variableOf),
      );
      return { ...step, lines };
    });
    return { ...stage, steps };
  });
}
