/** Explains why a job's stages cannot be linked to lines of SQL, if its SQL is the cause, and says what to do. */
export function unreadSqlNote({ sql, hasUnreadSql }: { sql?: string; hasUnreadSql?: boolean }): string | undefined {
  if (!hasUnreadSql) return undefined;
  return sql
    ? "The job's SQL is legacy SQL, or is not a whole GoogleSQL query, so its stages cannot be linked to lines of SQL. Find a stage by the tables and keys in its steps."
    : 'This record has no SQL, so its stages cannot be linked to lines of SQL. Save the job again with its query text.';
}
