const TABLE_PATH = /^(?:(?:[a-z][\w.-]*:)?[a-z][\w-]*\.)?\w+\.[\p{L}\p{M}\p{N}_][\p{L}\p{M}\p{N}_ -]*$/iu;

/** The path without backticks, or nothing if the text is not the name of a table. */
export function tablePath(text: string): string | undefined {
  // `bq` writes `project:dataset.table`.
  const path = text
    .trim()
    .replaceAll('`', '')
    .replace(/^([^.:]+):(?=[^.]+\.[^.]+$)/, '$1.');
  return TABLE_PATH.test(path) && !path.includes('--') ? path : undefined;
}

export function tablePathProblem(text: string): string | undefined {
  return tablePath(text) ? undefined : 'Name a table as dataset.table or project.dataset.table.';
}
