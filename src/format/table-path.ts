const TABLE_PATH = /^(?:(?:[a-z][\w.-]*:)?[a-z][\w-]*\.)?\w+\.[\p{L}\p{M}\p{N}_][\p{L}\p{M}\p{N}_ -]*$/iu;

/** Returns the path without backticks, or undefined if the text is not the name of a table. */
export function tablePath(text: string): string | undefined {
  // `bq` writes `project:dataset.table`.
  const path = text
    .trim()
    .replaceAll('`', '')
    .replace(/^([^.:]+):(?=[^.]+\.[^.]+$)/, '$1.');
  return TABLE_PATH.test(path) && !path.includes('--') ? path : undefined;
}

export function tablePathProblem(text: string): string | undefined {
  return tablePath(text) ? undefined : 'Write the name as dataset.table or project.dataset.table.';
}
