import type { Definition } from './definition';

/** A template expression, or a placeholder of a shell, Python or a script that substitutes text. */
const VARIABLE = /\{\{.*?\}\}|\$?\{[^{}]*\}|\$\w+|%\(\w+\)s|<\w+>|@\w+/g;
const PART = new RegExp(String.raw`(?:${VARIABLE.source}|[^.])+`, 'g');
const MENTION = /\b(?:FROM|JOIN|INTO|UPDATE|MERGE|USING|TABLE)\s+((?:`[^`\n]+`|\{\{[^{}]*\}\}|\$\{[^{}]*\}|[\w.-])+)/gi;

/** The parts of a table's name as it is written. A dot or a space in a template expression does not count. */
export function partsOf(written: string): string[] {
  const bare = written.replaceAll('`', '').replace(VARIABLE, (variable) => variable.replace(/\s+/g, '').replaceAll('"', "'"));
  return (bare.match(PART) ?? []).map((part) => part.trim());
}

/** Finds table names by scanning the text, so some results are CTEs, columns or words of a comment. */
export function mentionsIn(sql: string): string[][] {
  return [...sql.matchAll(MENTION)].map(([, written = '']) => partsOf(written));
}

export function isVariable(part: string): boolean {
  return part.search(VARIABLE) >= 0;
}

/** A name that is only a variable may be a different table in each file, and a wildcard is many tables. */
export function isTableName(part: string): boolean {
  return /\p{L}/u.test(part.replace(VARIABLE, '')) && !part.endsWith('*');
}

/** Picks the candidates that a name refers to. Returns none if it may refer to two tables, or if they disagree. */
export function definitionsMeant(name: string[], candidates: Definition[]): Definition[] {
  const datasetOf = (path: string[]): string | undefined => path.at(-2);
  const projectOf = (path: string[]): string | undefined => {
    const project = path.slice(0, -2).join('.');
    return project === '' || isVariable(project) ? undefined : project;
  };
  const [dataset, project] = [datasetOf(name), projectOf(name)];
  const possible = candidates.filter(
    ({ path }) =>
      (dataset === undefined || datasetOf(path) === dataset) && (!project || (projectOf(path) ?? project) === project),
  );
  const differ = (valueOf: (definition: Definition) => string | undefined): boolean =>
    new Set(possible.flatMap((each) => valueOf(each) ?? [])).size > 1;
  const isUnclear =
    differ(({ path }) => datasetOf(path) ?? '') ||
    differ(({ path }) => projectOf(path)) ||
    differ(({ type }) => type) ||
    differ(({ layout }) => layout && JSON.stringify([layout.partitioning?.column, layout.clustering]).toLowerCase()) ||
    differ(
      ({ layout }) => layout?.partitioning && `${layout.partitioning.unit} ${String(layout.partitioning.isFilterRequired)}`,
    ) ||
    differ(({ type, sql }) => (type === 'VIEW' && possible.length > 1 ? sql?.()?.replace(/\s+/g, ' ') : undefined));
  return isUnclear ? [] : possible;
}
