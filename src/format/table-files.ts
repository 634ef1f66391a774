/** The default folder for saved table metadata. */
export const PULLED_TABLES_FOLDER = 'bqopt-tables';

export const TABLE_FILE_EXTENSIONS = ['.json', '.jsonl', '.ndjson', '.csv'];
