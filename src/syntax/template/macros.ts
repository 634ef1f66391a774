import type { Lexed } from '../lexer';
import { contains, startingIn, textOf, type Range } from '../range';
import type { Query, Statement } from '../tree';
import { blocksIn, forOtherWarehouses } from './branches';

/** dbt calls `snowflake__name` only on Snowflake. */
const FOR_OTHER_WAREHOUSE =
  /\bmacro\s+(athena|clickhouse|databricks|duckdb|exasol|fabric|mysql|oracle|postgres|presto|redshift|snowflake|spark|sqlite|sqlserver|synapse|teradata|trino|vertica)__/;

/** Whether some Jinja writes different SQL for different warehouses. */
export function choosesWarehouse(text: string): boolean {
  return (
    /\b(target\.type\b|adapter\.(dispatch|type)\s*\(|macro\s+(default|bigquery)__)/.test(text) || FOR_OTHER_WAREHOUSE.test(text)
  );
}

/** Returns the body of each `{% macro %}` that may be a query, as if it were the only text in the file. */
export function macroBodiesIn({ text, tokens, comments, tags }: Lexed): (Lexed & Range)[] {
  if (!text.includes('endmacro')) return [];
  const forWholeFile = comments.filter((comment) => textOf(text, comment).includes('bqopt-ignore-file'));
  const { closed } = blocksIn(text, tags);
  const skipped = forOtherWarehouses(text, closed);
  return closed.flatMap(({ word, blockTags }) => {
    const [opening] = blockTags;
    if (word !== 'macro' || !opening || skipped.some((branch) => contains(branch, opening))) return [];
    if (isNeverCalled(text, textOf(text, opening))) return [];
    const body = { start: opening.end, end: blockTags.at(-1)?.start ?? 0 };
    const inBody = <Piece extends Range>(pieces: Piece[]): Piece[] => startingIn(pieces, body, ({ start }) => start);
    const own = inBody(tokens);
    if (!own.some(({ key }) => key === 'FROM') || !own.some(({ key }) => key === 'SELECT')) return [];
    const outside = forWholeFile.filter((comment) => !contains(body, comment));
    return {
      ...body,
      text,
      tokens: [...own, { kind: 'end', key: '', start: body.end, end: body.end }],
      comments: [...outside, ...inBody(comments)].sort((first, second) => first.start - second.start),
      tags: inBody(tags),
    };
  });
}

/** On BigQuery, dbt calls `default__name` only if there is no `bigquery__name`. */
function isNeverCalled(text: string, opening: string): boolean {
  const name = /\bmacro\s+default__(\w+)/.exec(opening)?.[1];
  return name ? new RegExp(`\\bmacro\\s+bigquery__${name}\\b`).test(text) : FOR_OTHER_WAREHOUSE.test(opening);
}

/** Returns the query if a macro's body is one whole query, apart from calls such as `config()`. */
export function wholeQueryOf(text: string, statements: Statement[]): Query | undefined {
  const [statement, another] = statements.filter((each) => each.kind !== 'opaque' || each.verb !== 'TEMPLATE');
  const query = statement?.kind === 'query-statement' && !another ? statement.query : undefined;
  // A subquery in parentheses is used as a value, and a `WITH` clause alone is a part of the caller's query.
  return query && text[query.start] !== '(' && query.body.start < query.body.end ? query : undefined;
}
