import { memoized } from '../format/collections';
import type { Stage } from './job';
import { partsOfStep } from './step-sql';

/** What can be read from a stage's steps. They are display text, and BigQuery may cut them short. */

export interface Read {
  table?: string;
  stageId?: number;
  /** Each as `$1:name`, `$1`, or in legacy SQL `name`. */
  columns: string[];
  filter?: string;
}

export interface JoinStep {
  /** `INNER`, `LEFT`, `CROSS` and so on. */
  type: string;
  isBroadcast: boolean;
  /** The two sides of each equality. */
  keys: [string, string][];
  /** True for a hash join whose step is truncated before the condition. */
  mayHideKeys: boolean;
  /** The variables that it passes on. */
  passed: string[];
}

export const readsOf = memoized((stage: Stage): Read[] =>
  stage.steps.flatMap(({ kind, lines }) => {
    const from = kind === 'READ' ? lines.findIndex((line) => line.startsWith('FROM ')) : -1;
    if (from < 0) return [];
    const source = (lines[from] ?? '').slice('FROM '.length).replace(/ AS \S+$| \(\d+ similar .*/, '');
    const stageId = /^__stage([\dA-F]+)_output/.exec(source)?.[1];
    const columns = lines.slice(0, from).flatMap((line) => line.split(/,\s*/));
    const filter = lines.find((line) => line.startsWith('WHERE '));
    return {
      table: source.startsWith('__') ? undefined : source.replace(/:(?=[^.:]+\.[^.]+$)/, '.'),
      stageId: stageId ? parseInt(stageId, 16) : undefined,
      columns,
      filter,
    };
  }),
);

export function tablesOf(stage: Stage): string[] {
  return [...new Set(readsOf(stage).flatMap(({ table }) => table ?? []))];
}

export const joinsOf = memoized((stage: Stage): JoinStep[] =>
  linesOf(stage, 'JOIN').flatMap((line, index, lines) => {
    const type = /^(?:(?:LEFT|RIGHT) (?=SEMI|ANTI))?(INNER|LEFT|RIGHT|FULL|CROSS|SEMI|ANTI)\b/.exec(line)?.[1];
    const condition = /\bON (.*)/.exec(line)?.[1];
    return type
      ? {
          type,
          isBroadcast: /\bWITH\s+ALL\b/.test(line),
          keys: equalitiesIn(condition ?? ''),
          mayHideKeys: type !== 'CROSS' && condition === undefined && line.includes('HASH JOIN'),
          passed: lines[index - 1]?.match(/(?<=:= )\$\d+/g) ?? [],
        }
      : [];
  }),
);

function equalitiesIn(condition: string): [string, string][] {
  return partsOfStep(condition, /^(,|AND)$/).flatMap((term): [string, string][] => {
    const [, name, operands = ''] = /^(and|logical_and|equal|)\((.*)\)$/i.exec(term) ?? [];
    if (name !== undefined && !/equal/i.test(name)) return equalitiesIn(operands);
    const [left, right, more] = name ? partsOfStep(operands, /^,$/) : partsOfStep(term, /^=$/);
    return left && right && !more ? [[left, right]] : [];
  });
}

const ARGUMENT = String.raw`(?:[^(),]|\([^()]*\))+`;
const SPATIAL_TEST = new RegExp(
  [
    String.raw`\bst_(intersects|contains|within|covers|coveredby|equals|touches)\(`,
    String.raw`\bst_dwithin\(${ARGUMENT},${ARGUMENT},[^$()]+\)`,
    String.raw`\bless(_or_equal)?\(st_distance\(${ARGUMENT},${ARGUMENT}\),[^$()]+\)`,
    String.raw`\bgreater(_or_equal)?\([^$(),]+, st_distance\(${ARGUMENT},${ARGUMENT}\)\)`,
  ].join('|'),
  'i',
);

/** Whether a stage's only keyless join is a spatial join that BigQuery optimizes. Its step still says `CROSS`. */
export function joinsSpatially(stage: Stage): boolean {
  const [join, another] = joinsOf(stage).filter(({ keys }) => keys.length === 0);
  const conditions = [...linesOf(stage, 'JOIN'), ...linesOf(stage, 'FILTER')];
  return (
    !another &&
    (join?.type === 'CROSS' || join?.type === 'INNER') &&
    conditions.some((line) => SPATIAL_TEST.test(line) && !/\b(not|or)\b/i.test(line))
  );
}

export function hasStep({ steps }: Stage, kind: string): boolean {
  return steps.some((step) => step.kind === kind);
}

export function linesOf({ steps }: Stage, kind: string): string[] {
  return steps.flatMap((step) => (step.kind === kind ? step.lines : []));
}

/** Matches `$12 := value`, and captures the variable and the value. */
export const DEFINITION = /(\$\d+) := (.*?)(?=, \$\d+ := |$)/g;

export function variablesIn(text: string): string[] {
  return text.match(/\$\d+/g) ?? [];
}
